import pytest

from framewake.corpus import write_corpus
from framewake.corpus.replies import descriptions_in
from framewake.datasets.descriptions import BUILTIN_FOLDER, read_corpus
from framewake.errors import FramewakeError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corpus.yaml"


@pytest.fixture
def write(server, path):
    return lambda labels, **options: write_corpus(path, labels, **{"model": "chatty", "endpoint": server.url} | options)


def test_the_file_records_its_model_and_prompt_and_keeps_text_as_text(server, write, path):
    labels = ["007", "no", "null", "1e3", "a: b", "#tag", "[x]", "café", "classes", "format_version", "long" * 40]
    tricky = 'He says: "go" # now, {twice}'
    server.script.append(tricky)
    assert write(labels, count=1, prompt='Give {count}:\n"{name}"') == labels
    corpus = read_corpus(path)
    assert (corpus.model, corpus.prompt) == ("chatty", 'Give 1:\n"{name}"')
    assert list(corpus.classes) == labels and corpus.classes["007"] == [tricky]
    assert path.read_text().startswith("# Model-written") and "127.0.0.1" not in path.read_text()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# mine\nBrushHair:   my own words   # keep\nclap:\n", ""),
        ("\ufeffbrush hair: [ 'one' ]\r\nclap: []", ""),
        ("---\n  brush_hair: |\n    two\n    lines\n  clap: x\n# the end\n", ""),
        ("format_version: 1\nclasses:\n     brush_hair:\n     - mine\n     clap: x\n\n", "model: other  # old\n"),
        ("\ufeffclasses:\r\n  brush_hair: é\r\n  clap: x\r\n", "format_version: 1\r\n"),
    ],
)
def test_every_byte_of_the_users_file_stays(server, write, path, before, after):
    path.write_bytes((before + after).encode())
    mine = read_corpus(path).classes
    assert write(["brush_hair", "wave", "clap", "run"], count=1) == ["wave", "run"]
    assert read_corpus(path).classes == mine | {"wave": ["View 1 of wave."], "run": ["View 1 of run."]}
    text = path.read_bytes().decode()
    assert text.startswith(before) and text.endswith(after) and text.count("# model: chatty") == 1
    assert text.count("\r\n") in (0, text.count("\n")) and len(server.requests) == 2


@pytest.mark.parametrize("start", ["", "# to do", "format_version: 1\n", "classes:\nformat_version: 1\n"])
def test_a_file_with_no_classes_yet_is_filled(write, path, start):
    path.write_text(start)
    write(["wave", "run"])
    assert list(read_corpus(path).classes) == ["wave", "run"]
    assert all(line in path.read_text() for line in [*start.splitlines(), "chatty"])


def test_edits_made_during_the_run_are_kept(server, write, path):
    def edit_then_answer(handler):
        path.write_text(path.read_text().replace("View 1 of clap.", "Edited.") + "  run: Mine.  # by hand\n")
        handler.describe()

    server.script += ["View 1 of clap.", edit_then_answer]
    assert write(["clap", "run", "wave"], count=1) == ["clap", "wave"]
    assert read_corpus(path).classes == {"clap": ["Edited."], "run": ["Mine."], "wave": ["View 1 of wave."]}
    assert "# by hand" in path.read_text()


def test_a_link_stays_a_link(write, path, tmp_path):
    (tmp_path / "real.yaml").write_text("clap: mine\n")
    path.symlink_to("real.yaml")
    write(["wave"])
    assert path.is_symlink() and list(read_corpus(tmp_path / "real.yaml").classes) == ["clap", "wave"]


def test_a_complete_file_needs_no_model(path):
    path.write_text("wave: mine\n")
    assert write_corpus(path, ["wave"], model=str(path.parent)) == []


@pytest.mark.parametrize("text", ['{"clap": "x"}', "clap: x\n...\n", "format_version: 1\nclasses: {}\n", "clap: [x"])
def test_a_file_that_cannot_be_added_to_is_refused_before_any_request(server, write, path, text):
    path.write_text(text)
    with pytest.raises(FramewakeError, match=r"corpus\.yaml"):
        write(["wave"])
    assert path.read_text() == text and not server.requests


def test_a_class_with_no_description_does_not_hold_up_the_others(server, write, path, capsys):
    server.script += [""] * 3 + ["Always the same words."] * 4
    with pytest.raises(FramewakeError, match=r"no usable description for 'clap'\. 2 of 3"):
        write(["clap", "run", "wave"])
    assert {label: len(texts) for label, texts in read_corpus(path).classes.items()} == {"run": 1, "wave": 3}
    assert "only 1 of 3 descriptions for 'run'" in capsys.readouterr().err
    assert write(["clap", "run", "wave"]) == ["clap"]


def test_a_model_that_never_answers_is_given_up_early(server, write):
    server.script += [""] * 100
    with pytest.raises(FramewakeError, match="0 of 26"):
        write("abcdefghijklmnopqrstuvwxyz")
    assert len(server.requests) == 9


@pytest.mark.parametrize("bad", [{"count": 0}, {"count": 21}, {"prompt": "Describe."}, {"timeout": 0}, {"model": ""}])
def test_bad_options_are_refused(server, write, bad):
    with pytest.raises(FramewakeError):
        write(["wave"], **bad)
    assert not server.requests


def test_a_shipped_corpus_is_not_written_to(server):
    with pytest.raises(FramewakeError, match="ships with framewake"):
        write_corpus(BUILTIN_FOLDER / "hmdb51.yaml", ["wave"], model="chatty", endpoint=server.url)


@pytest.mark.parametrize(
    "reply",
    [
        "Sure! Here are two sentences:\n\n1. A hand goes up.\n2) It moves 2.5 times.",
        '## Waving a hand\n- **A hand goes up.**\n* "It moves 2.5 times."\n```',
        "<think>What is a wave?\nLet me see now.</think>A hand goes up. It moves 2.5 times.",
        "The user wants two sentences.\nLet me see now.\n</think>\n\nA hand goes up.\nIt moves 2.5 times.",
        "[THINK]The user wants two sentences.[/THINK]A hand goes up.\nIt moves 2.5 times.",
        "A hand goes up.\nIt moves 2.5 times.\n<thinking>Should there be a third?",
        "Sentence 1: A hand\x00 goes\tup.\r\nIt moves 2.5 times.\n" + "and on " * 30,
    ],
)
def test_a_reply_is_reduced_to_its_descriptions(reply):
    assert descriptions_in(reply, finished=True) == ["A hand goes up.", "It moves 2.5 times."]


def test_a_language_without_spaces_is_kept():
    assert descriptions_in("1. 一个人在挥手。", finished=True) == ["一个人在挥手。"]
