import pytest

from framewake.datasets.descriptions import class_texts
from framewake.datasets.labels import near_twins, several_labels
from framewake.params import DatasetParams
from support.scanning import scanned, told, write_classes, write_manifest


@pytest.mark.parametrize(
    "labels",
    [
        ["rust", "scab", "rust scab"],
        ["rust scab", "scab rust", "healthy"],
        ["No Finding", "Pleural Thickening|Mass", "Mass", "Pleural Thickening"],
        ["['cat']", "['dog']", "['cat', 'dog']"],
        ["0", "1", "0;1"],
        ["clear primary", "haze primary", "clear primary water", "haze primary water", "clear primary road water"],
    ],
)
def test_lists_of_labels_get_a_warning(labels):
    assert "several labels" in next(several_labels(set(labels)))


@pytest.mark.parametrize(
    "labels",
    [
        ["retriever", "golden retriever", "labrador retriever"],
        ["Audi TT Coupe 2012", "Audi TT RS Coupe 2012", "Audi A5 Coupe 2012"],
        ["tench, Tinca tinca", "crane", "crane, bird"],
        ["brush", "hair", "brush_hair"],
    ],
)
def test_names_of_several_words_get_none(labels):
    assert not list(several_labels(set(labels)))


@pytest.mark.parametrize("twin", ["Toy Dog", "toy\xa0dog", "toy  dog", "toy_dog", "toy dog.", "ｔｏｙ dog"])
def test_one_label_typed_in_two_ways_gets_a_warning(twin):
    (warning,) = near_twins({"toy dog", twin, "A+", "A-"})
    assert warning.endswith(f": '{' / '.join(sorted(['toy dog', twin]))}'.")


def test_scan_warns_of_several_labels(tmp_path):
    path = write_manifest(tmp_path, "path,label\n1.jpg,rust\n2.jpg,scab\n3.jpg,rust scab\n")
    assert "several labels: 'rust scab'" in told(scanned(path))


@pytest.mark.parametrize(("task", "ending"), [("images", ".jpg"), ("videos", ".mp4")])
def test_test_split_that_says_little_gets_warnings(tmp_path, task, ending):
    assert not scanned(write_classes(tmp_path, ["cat", "dog"], 10, ending), task).warnings
    manifest = scanned(write_classes(write_classes(tmp_path, ["cat"], 90, ending), ["fox"], 1, ending), task)
    assert "says nothing about them: 'fox'" in told(manifest)
    assert "'cat' has 18 of the 20 test items, so always answering it scores 90.0%" in told(manifest)


def test_prompts_suit_the_medium(tmp_path):
    names = {"n02085620-Maltese_dog": "maltese dog", "001.Sooty_Albatross": "sooty albatross", "747": "747"}
    photos = scanned(write_classes(tmp_path / "photos", names, 1))
    texts = class_texts("mine", DatasetParams(task="images"), photos, tmp_path)
    assert texts == {label: [f"a photo of a {name}."] for label, name in names.items()}
    clips = scanned(write_classes(tmp_path / "clips", ["brush_hair", "wave"], 1, ".mp4"), "videos")
    assert class_texts("mine", DatasetParams(task="videos"), clips, tmp_path)["brush_hair"] == ["a video of brush hair"]
