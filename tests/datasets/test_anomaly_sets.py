from collections import Counter

import pytest

from framewake.datasets import Manifest
from framewake.datasets.checks import check_manifest
from framewake.errors import FramewakeError
from framewake.params import DatasetParams
from framewake.tasks import rules_of
from support.scanning import scanned, table, told, write, write_classes, write_manifest


def stills(source, **keys):
    manifest = scanned(source, "anomaly", medium="image", count_frames=pytest.fail, **keys)
    check_manifest("mine", manifest, rules_of(DatasetParams(task="anomaly", medium="image")))
    return manifest


def masks(manifest):
    return {item.id: item.mask for item in manifest.items if item.mask}


def sizes(manifest):
    counts = Counter(item.split for item in manifest.items)
    return counts["train"], counts["val"], counts["test"]


def write_product(root, home=""):
    write_classes(
        root, [f"{home}{folder}" for folder in ("train/good", "test/good", "test/cut", "test/hole")], 2, ".png"
    )
    return write_classes(root, [f"{home}ground_truth/cut", f"{home}ground_truth/hole"], 2, "_mask.png")


def write_scene(root, home="", start=1, ending=".tif"):
    write_classes(
        root, [f"{home}{name}" for name in ("Train/Train001", "Test/Test001", "Test/Test002")], 9, ending, start
    )
    write_classes(root, [f"{home}Test/Test002_gt"], 9, ".bmp", 1)
    lines = (
        "TestVideoFile = {};\r\nTestVideoFile{end+1}.gt_frame = [2:9];\r\nTestVideoFile{end+1}.gt_frame = [1:3, 5 : 6];"
    )
    (root / home / "Test/UCSDped1.m").write_text(lines)
    return root


def nine_frames(paths):
    return [9] * len(paths)


@pytest.mark.parametrize("home", ["", "archive/bottle/"])
@pytest.mark.parametrize("validation", ["val", "validation"])
def test_mvtec(tmp_path, home, validation):
    write(write_product(tmp_path, home), f"{home}{validation}/good/0.png", f"{home}license.txt")
    manifest = stills(tmp_path)
    assert (manifest.layout, manifest.medium, manifest.warnings) == ("mvtec", "image", ())
    assert sizes(manifest) == (2, 1, 6) and manifest.classes() == ["cut", "hole", "normal"]
    assert masks(manifest) == {
        f"{home}test/{fault}/{n}.png": f"{home}ground_truth/{fault}/{n}_mask.png"
        for fault in ("cut", "hole")
        for n in "01"
    }
    assert {(item.label == "normal", item.frames, item.intervals) for item in manifest.items} == {
        (True, 1, ()),
        (False, 1, ((1, 1),)),
    }
    manifest.save(tmp_path / "saved.json")
    assert Manifest.load(tmp_path / "saved.json") == manifest


@pytest.mark.parametrize(
    ("picture", "mask"),
    [
        ("test/ko/7.bmp", "ground_truth/ko/7.png"),
        ("test/bad/7.png", "ground_truth/bad/7/000.png"),
        ("test_public/bad/7.png", "test_public/ground_truth/bad/7_mask.png"),
        ("test/bad/7.jpg", "masks/7.png"),
        ("test/bad/7.png", "test/bad/7_mask.png"),
        ("test/bad/7.jpg", "test/bad/7.png"),
    ],
)
def test_masks_are_never_items(tmp_path, picture, mask):
    good = [f"{split}/OK/7.png" for split in ("train", picture.partition("/")[0])]
    manifest = stills(write(tmp_path, *good, picture, mask))
    assert table(manifest).keys() == {*good, picture} and masks(manifest) == {picture: mask}


def test_mask_of_a_name_in_two_splits_is_the_test_splits(tmp_path):
    assert "val/cut/0.png" not in masks(manifest := stills(write(write_product(tmp_path), "val/cut/0.png")))
    assert masks(manifest)["test/cut/0.png"] == "ground_truth/cut/0_mask.png"


def test_mask_may_be_a_class(tmp_path):
    assert stills(write_classes(tmp_path, ["normal", "mask"], 5, ".png")).classes() == ["mask", "normal"]


def test_changed_mask_changes_the_items(tmp_path):
    before = stills(write_product(tmp_path))
    (tmp_path / "ground_truth/cut/0_mask.png").write_text("redrawn")
    after = stills(tmp_path)
    assert before.items_hash != after.items_hash
    assert [item.hash for item in before.items] == [item.hash for item in after.items]


def test_several_products_or_scenes_need_a_dataset_each(tmp_path):
    with pytest.raises(FramewakeError, match=r"2 products: 'bottle', 'nut'.*of its own.*/bottle\."):
        stills(write_product(write_product(tmp_path / "mvtec", "bottle/"), "nut/"))
    with pytest.raises(FramewakeError, match="2 scenes: 'ped1', 'ped2'"):
        scanned(write_scene(write_scene(tmp_path / "ucsd", "ped1/"), "ped2/"), "anomaly")


def test_photos_with_no_medium_get_the_remedy(tmp_path):
    for root in (write_product(tmp_path / "a"), write_classes(tmp_path / "b", ["good", "bad"], 3)):
        with pytest.raises(FramewakeError, match="--medium image"):
            check_manifest("mine", scanned(root, "anomaly"), rules_of(DatasetParams(task="anomaly")))


@pytest.mark.parametrize(("start", "ending"), [(1, ".tif"), (0, ".jpg")])
def test_ucsd(tmp_path, start, ending):
    manifest = scanned(write_scene(tmp_path, "", start, ending), "anomaly", count_frames=nine_frames)
    assert [(item.id, item.label, item.split, item.intervals, item.mask) for item in manifest.items] == [
        ("Test/Test001", "abnormal", "test", ((2, 9),), ""),
        ("Test/Test002", "abnormal", "test", ((1, 3), (5, 6)), "Test/Test002_gt"),
        ("Train/Train001", "normal", "train", (), ""),
    ]
    assert (manifest.layout, manifest.warnings) == ("ucsd", ())


def test_ucsd_lines_follow_the_numbers_of_a_partial_copy(tmp_path):
    for frame in (write_scene(tmp_path) / "Test/Test001").iterdir():
        frame.unlink()
    (tmp_path / "Test/Test002_gt/9.bmp").unlink()
    manifest = scanned(tmp_path, "anomaly", count_frames=nine_frames)
    assert (manifest.items[0].intervals, manifest.items[0].mask) == (((1, 3), (5, 6)), "")
    assert "8 masks for 9 frames" in told(manifest)
    (tmp_path / "Test/UCSDped1.m").write_text("TestVideoFile{end+1}.gt_frame = [9:2];")
    with pytest.raises(FramewakeError, match="line 1: '9:2'"):
        scanned(tmp_path, "anomaly")


def test_class_folders_with_ucsds_names_are_class_folders(tmp_path):
    write(tmp_path, *(f"{label}/{split}/{split}001.mp4" for label in ("normal", "fire") for split in ("train", "test")))
    assert scanned(tmp_path, "anomaly").layout == "class-folders"


def test_mask_column(tmp_path):
    rows = "1.jpg,ok,train,\n2.jpg,ok,test,NA\n3.jpg,cut,test,M\\3.png\n4.jpg,cut,test,m/4.png\nm/3.png,cut,test,\n"
    manifest = stills(write_manifest(write(tmp_path, "m/3.png"), "path,label,split,mask\n" + rows))
    assert masks(manifest) == {"3.jpg": "m/3.png"} and len(manifest.items) == 4
    assert "Left out 1 mask: 'm/4.png: no such file" in told(manifest)


@pytest.mark.parametrize("folders", [["."], ["photos"], ["train"], ["train/good"], ["good/monday", "good/friday"]])
def test_folder_of_good_examples_all_trains(tmp_path, folders):
    manifest = stills(write_classes(tmp_path, folders, 16))
    assert set(table(manifest).values()) == {("normal", "train")} and len(manifest.items) == 16 * len(folders)


def test_folders_that_name_no_normal_class_are_not_guessed(tmp_path):
    with pytest.raises(FramewakeError, match=r"nothing normal.*--layout normal-only"):
        stills(write_classes(tmp_path, ["monday", "friday"], 5))
    assert stills(tmp_path, layout="normal-only").classes() == ["normal"]


def test_training_folder_with_no_classes_is_normal(tmp_path):
    manifest = stills(write_classes(tmp_path, ["train", "test/good", "test/bad"], 2))
    assert manifest.classes("train") == ["normal"] and sizes(manifest) == (2, 0, 4)


def test_good_is_an_anomaly_beside_normal(tmp_path):
    manifest = stills(write_classes(tmp_path, ["normal", "good"], 5))
    assert manifest.classes() == ["good", "normal"] and "count as anomalies: 'good'" in told(manifest)


def test_many_normal_items_give_validation_which_then_stays(tmp_path):
    write_classes(tmp_path, ["test/good", "test/bad"], 3)
    assert sizes(stills(write_classes(tmp_path, ["train/good"], 199), split={"val": 0.5})) == (199, 0, 6)
    first = stills(write_classes(tmp_path, ["train/good"], 200), split={"val": 0.5})
    assert sizes(first) == (100, 100, 6)
    (tmp_path / "train/good/0.jpg").unlink()
    assert table(stills(tmp_path, previous=first, split={"val": 0.5})).items() < table(first).items()


def test_anomalies_added_later_get_normal_test_items(tmp_path):
    first = stills(write_classes(tmp_path, ["good"], 250), split={"val": 0.4})
    second = stills(write_classes(tmp_path, ["bad"], 10), previous=first, split={"val": 0.4})
    assert sizes(first) == (150, 100, 0) and sizes(second) == (104, 104, 52)


def test_test_rows_of_anomalies_alone_get_normal_ones_drawn(tmp_path):
    rows = "".join(f"{number}.jpg,good,\n" for number in range(10))
    assert sizes(stills(write_manifest(tmp_path, f"path,label,split\n{rows}x.jpg,bad,test\n"))) == (6, 2, 3)
