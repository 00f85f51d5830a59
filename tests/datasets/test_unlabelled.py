"""Files with no label, and the workspace's own file of labels."""

import pytest

from framewake.datasets.checks import check_manifest
from framewake.datasets.scan import relabelled
from framewake.errors import FramewakeError
from framewake.params import DatasetParams
from framewake.tasks import rules_of
from support.scanning import scanned, table, told, write, write_classes, write_manifest

NO_LABEL = ("", "unlabelled")
IMAGES = DatasetParams(task="images")


def own_labels(root, *rows, header="path,label,status"):
    (root / "mine.csv").write_text("\n".join([header, *rows]))
    return root / "mine.csv"


@pytest.mark.parametrize(("task", "ending"), [("images", ".jpg"), ("videos", ".mp4")])
@pytest.mark.parametrize(
    ("home", "place"),
    [("", "."), ("", "no_label"), ("", "Unlabeled/monday"), ("labelled/", "unlabelled images"), ("train/", "to-label")],
)
def test_loose_files_have_no_label_and_move_no_other(tmp_path, task, ending, home, place):
    before = scanned(write_classes(tmp_path, [f"{home}a", f"{home}b"], 5, ending), task)
    after = scanned(write_classes(tmp_path, [place], 2, ending), task)
    new = {f"{place}/{number}{ending}".removeprefix("./"): NO_LABEL for number in "01"}
    assert table(after) == table(before) | new and after.classes() == ["a", "b"]
    assert "2 unlabelled" in told(after) and not (after.warnings or after.awaits_labels or after.empty_classes)


@pytest.mark.parametrize(
    ("folders", "classes"), [(["."], []), (["images"], []), (["train", "test"], []), (["cat", "unsorted"], ["cat"])]
)
def test_dataset_with_too_few_labels_waits(tmp_path, folders, classes):
    manifest = scanned(write_classes(tmp_path, folders, 3))
    check_manifest("mine", manifest, rules_of(IMAGES))
    assert manifest.awaits_labels and manifest.classes() == classes and len(manifest.items) == 3 * len(folders)
    manifest.save(tmp_path / "saved.json")
    assert manifest.load(tmp_path / "saved.json") == manifest


def test_blank_cell_and_unlisted_file_have_no_label(tmp_path):
    assert table(scanned(write_manifest(tmp_path, "path,label\n1.jpg,a\n2.jpg,\n")))["2.jpg"] == NO_LABEL
    write(tmp_path, "3.jpg", "masks/1.png")
    (tmp_path / "manifest.csv").rename(tmp_path / "train.csv")
    assert table(scanned(tmp_path)) == {"1.jpg": ("a", "train"), "2.jpg": NO_LABEL, "3.jpg": NO_LABEL}


def test_unlabelled_folder_is_no_type_of_anomaly(tmp_path):
    manifest = scanned(write_classes(tmp_path, ["good", "cut", "unlabelled"], 3), "anomaly", medium="image")
    assert manifest.classes() == ["cut", "normal"] and len(manifest.items) == 6 and "no label" in told(manifest)


def test_own_labels_override_and_exclude(tmp_path):
    root = write(write_classes(tmp_path / "data", "abc", 2), "x.jpg", "-y.jpg")
    rows = [
        "X.JPG,a,random",
        "'-y.jpg,b",
        "a\\0.jpg,b",
        "a/1.jpg,",
        "c/0.jpg,c,excluded",
        "c/1.jpg,,Excluded",
        "z.jpg,a",
    ]
    manifest = scanned(root, labels=own_labels(tmp_path, *rows))
    labels = {"x.jpg": "a", "-y.jpg": "b", "a/0.jpg": "b", "a/1.jpg": "", "b/0.jpg": "b", "b/1.jpg": "b"}
    assert {item.id: item.label for item in manifest.items} == labels
    assert not manifest.empty_classes and "the dataset lacks: 'z.jpg'" in told(manifest)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a/0.jpg,b,done"], "line 2: the status is 'done'"),
        (["a/0.jpg,b", "a/0.jpg,a"], "line 3: .*another label or status in line 2"),
        (["data/a/0.jpg,b"], r"names no file of the dataset.*such as 'a/0\.jpg'"),
    ],
)
def test_faults_in_own_labels(tmp_path, rows, message):
    with pytest.raises(FramewakeError, match=message):
        scanned(write_classes(tmp_path / "data", "ab", 2), labels=own_labels(tmp_path, *rows))


def test_own_labels_apply_without_the_media(tmp_path):
    saved = scanned(root := write_classes(tmp_path / "data", ["."], 12))
    file = own_labels(tmp_path, *(f"{number}.jpg,{'ab'[number % 2]}" for number in range(10)))
    labelled = relabelled(saved, rules_of(IMAGES), file)
    assert labelled.items == scanned(root, labels=file).items and not labelled.awaits_labels
    assert relabelled(labelled, rules_of(IMAGES), file) == labelled
    file.unlink()
    assert relabelled(labelled, rules_of(IMAGES), file).items == saved.items


def test_a_label_that_looks_like_a_formula_is_read_as_it_was_meant(tmp_path):
    manifest = scanned(write_classes(tmp_path / "data", ["."], 2), labels=own_labels(tmp_path, "0.jpg,'=a", "1.jpg,'b"))
    assert manifest.classes() == ["'b", "=a"]
