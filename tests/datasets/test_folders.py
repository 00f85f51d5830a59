import os
import unicodedata

import pytest

from framewake.datasets import tree
from framewake.errors import FramewakeError
from support.scanning import scanned, table, told, write, write_classes


@pytest.mark.parametrize("wrapper", ["", "archive/data/", "train/"])
def test_class_folders_give_labels(tmp_path, wrapper):
    names = ["cat/a.JPG", "cat/indoors/b.png", "007/-c &;#!()[]*.jpeg"]
    junk = ["cat/.DS_Store", "cat/._a.JPG", "cat/Thumbs.db", "cat/.ipynb_checkpoints/a.jpg", "__MACOSX/cat/a.jpg"]
    manifest = scanned(write(tmp_path, *(wrapper + name for name in names + junk)))
    labels = {item.id.removeprefix(wrapper): item.label for item in manifest.items}
    assert labels == dict(zip(names, ["cat", "cat", "007"], strict=True))
    assert (manifest.layout, manifest.skipped) == ("class-folders", {}) and "Ignored" not in told(manifest)


@pytest.mark.parametrize(
    "folders",
    [
        ("train", "val", "test"),
        ("Training", "Valid", "Testing"),
        ("train_set", "validation", "test set"),
        ("seg_train/seg_train", "seg_val/seg_val", "seg_test/seg_test"),
    ],
)
def test_split_folders_give_splits(tmp_path, folders):
    expected = {
        f"{folder}/{label}/1.jpg": (label, split)
        for folder, split in zip(folders, ("train", "val", "test"), strict=True)
        for label in ("cat", "train")
    }
    manifest = scanned(write(tmp_path, *expected))
    assert table(manifest) == expected
    assert manifest.notes[1] == "6 items in 2 classes: 2 train, 2 val, 2 test."
    assert not manifest.drawn


def test_splits_inside_class_folders(tmp_path):
    expected = {f"{label}/{split}/1.jpg": (label, split) for label in "ab" for split in ("train", "val", "test")}
    assert table(scanned(write(tmp_path, *expected))) == expected


def test_train_may_be_a_class(tmp_path):
    assert scanned(write_classes(tmp_path, ["bus", "train"], 3)).classes() == ["bus", "train"]


def test_unlabelled_test_folder_is_reported_and_a_split_drawn(tmp_path):
    write_classes(tmp_path, ["train/a", "train/b", "test"], 5)
    manifest = scanned(tmp_path)
    assert "test labels are missing" in told(manifest)
    assert [item.id.split("/")[0] for item in manifest.split("test")] == ["train", "train"]


def test_ambiguous_folder_names_the_choices_and_layout_settles_it(tmp_path):
    write_classes(tmp_path, ["train/a", "train/b", "test/a", "extra"], 1)
    with pytest.raises(FramewakeError, match=r"--layout.*split-folders.* or class-folders"):
        scanned(tmp_path)
    by_split = scanned(tmp_path, layout="split-folders")
    assert by_split.classes() == ["a", "b"] and table(by_split)["extra/0.jpg"] == ("", "unlabelled")
    assert scanned(tmp_path, layout="class-folders").classes() == ["extra", "test", "train"]
    with pytest.raises(FramewakeError, match="Did you mean 'split-folders'"):
        scanned(tmp_path, layout="split_folder")


def test_classes_one_level_too_deep_get_a_warning(tmp_path):
    write_classes(tmp_path, ["north/cat", "north/dog", "south/cat", "south/dog"], 2)
    assert "Every class folder holds the folders 'cat', 'dog'" in told(scanned(tmp_path))


def test_merged_folders_draw_whole_classes(tmp_path):
    write_classes(tmp_path, [f"{split}/{label}" for split in ("train", "test") for label in "abcdefg"], 1, ".mp4")
    manifest = scanned(tmp_path, "actions", layout="merged-folders")
    assert (len(manifest.classes("test")), len(manifest.classes("train")), len(manifest.items)) == (5, 2, 14)


def test_videos_are_files_or_folders_of_frames(tmp_path):
    write(tmp_path, "Normal/a.MP4", "Normal/a.jpg", "Normal/b/1.png", "Normal/b/2.png", "fire/day/c/1.jpg")
    labels = {item.id: item.label for item in scanned(tmp_path, "anomaly").items}
    assert labels == {"Normal/a.MP4": "normal", "Normal/b": "normal", "fire/day/c": "fire"}


def test_other_files_and_folders_are_reported(tmp_path):
    write(write_classes(tmp_path, "ab", 3), "a/x.NEF", "boxes/1.xml")
    manifest = scanned(tmp_path)
    assert manifest.classes() == ["a", "b"] and not manifest.empty_classes
    assert "'.nef'" in told(manifest) and "not classes: 'boxes'" in told(manifest)


def test_both_forms_of_an_accent_are_one_class(tmp_path):
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    manifest = scanned(write(tmp_path, f"train/{composed}/1.jpg", f"test/{decomposed}/1.jpg"))
    assert manifest.classes() == [composed]
    assert all((tmp_path / item.id).is_file() for item in manifest.items)


def test_name_that_is_not_utf8_is_skipped_under_a_printable_one(tmp_path):
    manifest = scanned(write(write_classes(tmp_path, "ab", 2), os.fsdecode(b"a/caf\xe9.jpg")))
    assert manifest.skipped == {"a/caf\\xe9.jpg": "its name is not UTF-8; rename it"}
    assert len(manifest.items) == 4 and told(manifest).encode()


def test_links_are_followed_but_not_in_loops(tmp_path):
    root = write_classes(tmp_path / "data", "a", 2)
    (root / "b").symlink_to(write_classes(tmp_path / "elsewhere", "b", 2) / "b")
    (root / "a/up").symlink_to("..")
    (root / "a/above").symlink_to("../..")
    (root / "a/gone.jpg").symlink_to("nowhere.jpg")
    (root / "a/itself.jpg").symlink_to("itself.jpg")
    os.mkfifo(root / "a/pipe.jpg")
    manifest = scanned(root)
    assert list(table(manifest)) == ["a/0.jpg", "a/1.jpg", "b/0.jpg", "b/1.jpg"]
    assert manifest.skipped.keys() == {"a/gone.jpg", "a/itself.jpg", "a/pipe.jpg"}
    assert "'a/up' makes a loop" in told(manifest) and "'a/above' makes a loop" in told(manifest)


def test_workspace_inside_the_dataset_is_not_data(tmp_path):
    write(write_classes(tmp_path, "ab", 2), "work/results/figure.png")
    assert scanned(tmp_path, workspace=tmp_path / "work").classes() == ["a", "b"]


@pytest.mark.parametrize(
    ("files", "task", "message"),
    [
        (["a/1.mp4"], "images", "holds videos: use the task videos"),
        (["1.jpg"], "actions", "holds images: use the task images"),
        (["a/1.jpg", "b/1.jpg"], "actions", "A folder of images counts as one video"),
        (["images.tar"], "images", "Unpack"),
        (["a/1.svg"], "images", r"'\.svg'"),
        (["a/1.CR2"], "images", "camera raw files: export"),
        (["clips/1.mp4"], "actions", "not in two or more class folders"),
        ([], "images", "no file or folder"),
    ],
)
def test_wrong_folder_names_the_cause(tmp_path, files, task, message):
    with pytest.raises(FramewakeError, match=message):
        scanned(write(tmp_path / "data", *files), task)


def test_lists_are_refused_where_they_would_be_ignored(tmp_path):
    with pytest.raises(FramewakeError, match="No list in"):
        scanned(write_classes(tmp_path, "ab", 2), splits=tmp_path)


@pytest.mark.parametrize("limit", ["MAX_NAMES", "MAX_ITEMS"])
def test_limits_on_files(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tree, limit, 3)
    with pytest.raises(FramewakeError, match="limit of 3"):
        scanned(write_classes(tmp_path, "ab", 2))


@pytest.mark.parametrize(
    "folders",
    [
        ["freight_train", "passenger_train"],
        ["blood test", "freight train"],
        ["train", "toy_train"],
        ["freight_train/day", "passenger_train/night"],
        ["freight_train/train", "freight_train/test", "toy_train/train", "toy_train/test"],
        ["bus/train", "bus/test", "train/train", "train/test"],
    ],
)
def test_classes_with_a_splits_word_are_classes(tmp_path, folders):
    manifest = scanned(write_classes(tmp_path, folders, 3))
    assert manifest.classes() == sorted({folder.partition("/")[0] for folder in folders})


def test_parts_of_one_split_are_not_classes(tmp_path):
    manifest = scanned(write_classes(tmp_path, [f"train_{part}/{label}" for part in "12" for label in "ab"], 3))
    assert manifest.classes() == ["a", "b"]


@pytest.mark.parametrize("place", ["{leaf}", "archive/{split}/{leaf}", "{split}/{split}/{leaf}"])
def test_nested_classes(tmp_path, place):
    leaves = {"Fruit/Apple/Gala": "Gala", "Fruit/Kiwi": "Kiwi", "Fruit/Apple/Red": "Fruit/Apple/Red"}
    leaves |= {"Veg/Pepper/Red": "Veg/Pepper/Red", "Veg": "Veg", "Milk": "Milk"}
    expected = {
        f"{place.format(leaf=leaf, split=split)}/{split}.jpg": (label, split)
        for leaf, label in leaves.items()
        for split in ("train", "val", "test")
    }
    shallow = scanned(write(tmp_path, *expected))
    assert shallow.classes() == ["Fruit", "Milk", "Veg"]
    assert any("--layout leaf-folders takes them: 6 classes in place of 3" in text for text in shallow.warnings)
    deep = scanned(tmp_path, layout="leaf-folders")
    assert {item.id: item.label for item in deep.items} == {path: label for path, (label, _) in expected.items()}
    assert "split" not in place or table(deep) == expected
    assert "deeper" not in told(deep) and not deep.empty_classes


def test_one_folder_in_each_class_is_not_nesting(tmp_path):
    assert "deeper" not in told(scanned(write_classes(tmp_path, ["a/images", "b/images"], 3)))


@pytest.mark.parametrize("folder", ["val/images", "test/Images", "test/test_images", "test/unknown", "val/val/images"])
def test_split_whose_only_folder_names_no_class_is_unlabelled(tmp_path, folder):
    manifest = scanned(write_classes(tmp_path, ["train/a/images", "train/b/images", folder], 5))
    assert manifest.classes() == ["a", "b"] and all(
        item.id.startswith("train/") == bool(item.label) for item in manifest.items
    )
    assert f"The {folder.partition('/')[0]} labels are missing" in told(manifest)


def test_images_may_be_a_class(tmp_path):
    assert scanned(write_classes(tmp_path, ["train/images", "train/text", "test/images"], 3)).classes("test") == [
        "images"
    ]


def test_png_with_a_photos_name_gets_a_warning(tmp_path):
    assert "mask" not in "".join(scanned(write_classes(tmp_path, ["a", "mask"], 5)).warnings)
    assert "whose names they have: 'a/0.png'" in told(scanned(write(tmp_path, "a/0.png")))


def test_classes_are_named_with_their_sizes(tmp_path):
    assert "Labels: b (3), a (2)." in scanned(write_classes(write_classes(tmp_path, "a", 2), "b", 3)).notes
    many = told(scanned(write_classes(tmp_path, [f"c{number:02}" for number in range(30)], 1)))
    assert "Labels: b (3), a (2), c00 (1), " in many and "c05 (1), ... 20 more ..., c26 (1), " in many


def test_films_beside_photos_are_named_and_left_out(tmp_path):
    manifest = scanned(write(tmp_path, "a/IMG_1.JPG", "a/IMG_1.MOV", "b/IMG_2.JPG", "b/party.mp4"))
    assert list(table(manifest)) == ["a/IMG_1.JPG", "b/IMG_2.JPG"]
    assert "1 Live Photo film: 'a/IMG_1.MOV'" in told(manifest) and "1 video: 'b/party.mp4'" in told(manifest)


def test_folder_with_labels_in_a_csv_names_it(tmp_path):
    write(tmp_path, "train/1.jpg", "labels.csv")
    assert "holds 'labels.csv'" in told(scanned(tmp_path, "anomaly", medium="image"))
