import pytest

from framewake.datasets.descriptions import class_texts, corpus_path, match_entries, read_corpus
from framewake.datasets.manifest import Item, Manifest
from framewake.errors import FramewakeError
from framewake.params import DatasetParams


@pytest.fixture
def texts(tmp_path):
    def texts(labels, file=None, **settings):
        if file is not None:
            (tmp_path / "corpus").mkdir(exist_ok=True)
            (tmp_path / "corpus" / "clips.yaml").write_bytes(file if isinstance(file, bytes) else file.encode())
        manifest = Manifest("actions", ".", tuple(Item(label, label, label, "train") for label in labels))
        return class_texts("clips", DatasetParams(task="actions", **settings), manifest, tmp_path)

    return texts


@pytest.mark.parametrize("file", [None, "", "# nothing yet\n", "brush_hair:\nBrushHair: []\nNA: null\n'007': ~\n"])
def test_a_class_with_no_description_gets_a_prompt_from_its_name(texts, file):
    names = {"brush_hair": "brush hair", "BrushHair": "brush hair", "NA": "NA", "007": "007", "_": "_"}
    assert texts(names, file) == {label: [f"a video of {name}"] for label, name in names.items()}


@pytest.mark.parametrize("header", ["", "format_version: 1\nmodel: any\nclasses:\n"])
def test_names_and_descriptions_stay_text(texts, capsys, header):
    labels = ["007", "7", "no", "NA", "null", "1e3", "2024-01-01", "model", "classes"]
    file = header + "".join(f"  {label}: [no, 1.50, about {label}]\n" for label in labels)
    assert texts(labels, file) == {label: ["no", "1.50", f"about {label}"] for label in labels}
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("descriptions", "ending"), [(None, "."), ("builtin:flowers102", ", a type of flower.")])
def test_numbered_flowers_are_described_by_their_names(tmp_path, capsys, descriptions, ending):
    manifest = Manifest("images", ".", tuple(Item(n, n, n, "train") for n in ("1", "102")), benchmark="flowers102")
    found = class_texts("d", DatasetParams(task="images", descriptions=descriptions), manifest, tmp_path)
    assert found == {"1": [f"a photo of a pink primrose{ending}"], "102": [f"a photo of a blackberry lily{ending}"]}
    assert not capsys.readouterr().err


def test_single_texts_are_lists_of_one_and_joining_is_an_option(texts):
    file = "\ufeffwave: >\r\n  A hand\r\n  waves.\r\nclap:\r\n- One.\r\n- Two.\r\n"
    assert texts(["wave", "clap"], file) == {"wave": ["A hand waves."], "clap": ["One.", "Two."]}
    assert texts(["clap"], tsam={"concatenate_descriptions": True}) == {"clap": ["One. Two."]}


def test_spelling_is_forgiven_unless_it_tells_classes_apart():
    for entry in ["BrushHair", "brush hair", "Brush-Hair"]:
        assert match_entries(["brush_hair"], [entry]) == {"brush_hair": entry}
    assert match_entries(["cafe\u0301", "Holding [something]"], ["café", "holding something"]).keys() == {
        "cafe\u0301",
        "Holding [something]",
    }
    assert match_entries(["Wave", "wave", "C++", "1.5"], ["wave", "C#", "15"]) == {"wave": "wave"}


def test_an_unknown_class_gets_a_warning_with_the_nearest_name(texts, capsys):
    assert texts(["brush_hair", "wave"], "BrushHiar: x\nwave: y\n")["brush_hair"] == ["a video of brush hair"]
    assert "'BrushHiar' (did you mean 'brush_hair'?)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("- wave\n", "must map each class"),
        ("wave:\n- A greeting: a hand moves\n", "'wave'.*quotes"),
        ("wave: a\nwave: b\n", "not valid YAML"),
        ("wave: café".encode("cp1252"), "UTF-8"),
        ("format_version: 2\nclasses:\n", "Upgrade framewake"),
        ("format_version: 1\nclasses:\nwave: x\n", "indent it under"),
    ],
)
def test_a_bad_file_is_refused_with_its_remedy(texts, file, message):
    with pytest.raises(FramewakeError, match=message):
        texts(["wave"], file)


def test_a_named_file_is_relative_to_the_workspace_and_must_exist(texts, tmp_path):
    with pytest.raises(FramewakeError, match=r"mine\.yaml does not exist"):
        texts(["wave"], descriptions="mine.yaml")
    (tmp_path / "mine.yaml").write_text("wave: mine")
    assert texts(["wave"], "wave: default", descriptions="mine.yaml") == {"wave": ["mine"]}


def test_a_shipped_corpus_warns_only_of_classes_that_it_lacks(texts, capsys):
    assert len(texts(["BrushHair"], descriptions="builtin:hmdb51")["BrushHair"]) == 3
    assert not capsys.readouterr().err
    assert texts(["knit"], descriptions="builtin:hmdb51") == {"knit": ["a video of knit"]}
    assert "does not describe 'knit'" in capsys.readouterr().err
    with pytest.raises(FramewakeError, match="builtin:hmdb51"):
        texts(["wave"], descriptions="builtin:hmdb")


@pytest.mark.parametrize(("name", "classes"), [("hmdb51", 51), ("ucf101", 101), ("kinetics100", 100), ("ssv2", 174)])
def test_shipped_corpora_are_complete_short_and_marked_model_written(tmp_path, name, classes):
    path = corpus_path("clips", DatasetParams(task="actions", descriptions=f"builtin:{name}"), tmp_path)
    corpus = read_corpus(path)
    descriptions = [text for texts in corpus.classes.values() for text in texts]
    assert len(corpus.classes) == classes and len(set(descriptions)) == len(descriptions) == 3 * classes
    assert max(len(text.split()) for text in descriptions) <= 25
    assert path.read_text().startswith("# Model-written") and corpus.model and corpus.prompt
