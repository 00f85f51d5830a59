"""The fixtures are made up, in the structure of the benchmarks' annotation files."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat

from framewake.datasets.published import BENCHMARKS
from framewake.errors import FramewakeError
from support.scanning import scanned, table, told, write

NO_VAL = {"val": 0}
CARS = ["Alpha Coupe 2001", "Beta C/V Van 2012", "Gamma SUV 1999"]
CHIHUAHUA, BEAGLE = "n02085620-Chihuahua/n02085620_", "n02088364-beagle/n02088364_"


def save(path, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, variables)


def structs(fields, rows):
    return np.array([rows], dtype=[(name, object) for name in fields.split()])


def cells(values):
    return np.array(values, dtype=object)


def flowers(root, images="jpg/image_{:05d}.jpg"):
    save(root / "imagelabels.mat", labels=np.array([[2, 2, 2, 1, 1, 1]], np.uint8))
    save(root / "setid.mat", trnid=[[6, 3]], valid=[[2, 5]], tstid=[[1, 4]])
    return write(root, *map(images.format, range(1, 7)))


def test_flowers(tmp_path):
    assert list(table(scanned(flowers(tmp_path))).values()) == [
        (label, split) for label in "21" for split in ("test", "val", "train")
    ]
    (tmp_path / "cat_to_name.json").write_text(json.dumps({"1": "primrose", "2": "orchid"}))
    manifest = scanned(tmp_path)
    assert table(manifest)["jpg/image_00004.jpg"] == ("primrose", "test")
    assert (manifest.benchmark, manifest.official) == ("flowers102", False)
    assert "partial, with 6 of the 8,189" in told(manifest)


def test_official_needs_every_item(tmp_path, monkeypatch):
    smaller = replace(BENCHMARKS["flowers102"], items={"train": 2, "val": 2, "test": 2})
    monkeypatch.setitem(BENCHMARKS, "flowers102", smaller)
    manifest = scanned(flowers(tmp_path))
    assert manifest.official and "complete, in its published split" in told(manifest)
    (tmp_path / "jpg/image_00001.jpg").write_bytes(b"")
    assert not scanned(tmp_path).official


def test_partial_download_leaves_out_classes_that_it_cannot_train(tmp_path):
    (flowers(tmp_path) / "jpg/image_00006.jpg").unlink()
    manifest = scanned(tmp_path)
    assert manifest.classes() == ["2"] and "left out: '1'" in told(manifest) and not manifest.empty_classes


@pytest.mark.parametrize(("content", "message"), [(None, r"lacks .* setid\.mat"), (b"<html>", "Download it again")])
def test_missing_or_damaged_annotation(tmp_path, content, message):
    path = flowers(tmp_path) / "setid.mat"
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(FramewakeError, match=message):
        scanned(tmp_path)


def test_kaggle_flowers_are_another_split(tmp_path):
    names = ["train/2/image_00001", "train/2/image_00003", "valid/1/image_00004", "train/1/image_00006"]
    write(tmp_path, *(f"dataset/{name}.jpg" for name in [*names, "test/image_00002"]))
    (tmp_path / "cat_to_name.json").write_text(json.dumps({"1": "primrose", "2": "orchid"}))
    manifest = scanned(tmp_path)
    assert table(manifest)["dataset/valid/1/image_00004.jpg"] == ("primrose", "val")
    assert [item.label for item in manifest.split("test")] == ["orchid"]
    assert "much easier" in told(manifest) and "test labels are missing" in told(manifest)

    flowers(tmp_path, "dataset/test/image_00002.jpg")
    with pytest.raises(FramewakeError, match=r"flowers102 .* or flowers102-folders"):
        scanned(tmp_path)
    assert table(scanned(tmp_path, layout="flowers102"))["dataset/valid/1/image_00004.jpg"] == ("primrose", "test")


def cars(root, train, test, devkit):
    save(root / devkit / "cars_meta.mat", class_names=cells(CARS))
    rows = [(9, 3, "00001.jpg"), (9, 1, "00002.jpg"), (9, 1, "00003.jpg")]
    save(root / devkit / "cars_train_annos.mat", annotations=structs("bbox_x1 class fname", rows))
    save(root / devkit / "cars_test_annos.mat", annotations=structs("bbox_x1 fname", [(9, "00001.jpg")]))
    return write(root, *(f"{train}/0000{number}.jpg" for number in (1, 2, 3)), f"{test}/00001.jpg")


@pytest.mark.parametrize(
    ("train", "test", "devkit"),
    [("cars_train", "cars_test", "devkit"), ("cars_train/cars_train", "cars_test/cars_test", "car_devkit/devkit")],
)
def test_cars_with_and_without_test_labels(tmp_path, train, test, devkit):
    unlabelled = scanned(cars(tmp_path, train, test, devkit), split=NO_VAL)
    assert "test labels are missing" in told(unlabelled)
    assert [(item.id.startswith(train), item.label) for item in unlabelled.split("test")] == [(True, CARS[0])]

    save(tmp_path / "cars_test_annos_withlabels (1).mat", annotations=structs("class fname", [(1, "00001.jpg")]))
    assert table(scanned(tmp_path, previous=unlabelled, split=NO_VAL)) == {
        f"{train}/00001.jpg": (CARS[2], "train"),
        f"{train}/00002.jpg": (CARS[0], "train"),
        f"{train}/00003.jpg": (CARS[0], "train"),
        f"{test}/00001.jpg": (CARS[0], "test"),
    }


def test_cars_in_one_folder(tmp_path):
    rows = [("car_ims/000001.jpg", 2, 0), ("car_ims/000002.jpg", 2, 1)]
    save(tmp_path / "cars_annos.mat", annotations=structs("relative_im_path class test", rows), class_names=cells(CARS))
    manifest = scanned(write(tmp_path, "car_ims/000001.jpg", "car_ims/000002.jpg"))
    assert list(table(manifest).values()) == [(CARS[1], "train"), (CARS[1], "test")]


def test_cars_in_class_folders(tmp_path):
    expected = {f"car_data/car_data/{split}/{CARS[0]}/00001.jpg": (CARS[0], split) for split in ("train", "test")}
    manifest = scanned(write(tmp_path, *expected, "names.csv", "samples/1.png"))
    assert table(manifest) == expected and (manifest.layout, manifest.benchmark) == ("cars-folders", "cars")


@pytest.mark.parametrize("images", ["Images", "images/Images"])
def test_dogs_with_and_without_lists(tmp_path, images):
    train, test = [f"{CHIHUAHUA}1.jpg", f"{BEAGLE}2.jpg"], [f"{CHIHUAHUA}2.jpg", f"{BEAGLE}1.jpg"]
    write(tmp_path, *(f"{images}/{name}" for name in train + test), f"Annotation/{BEAGLE}1")
    without = scanned(tmp_path)
    assert without.benchmark == "dogs" and "split is drawn" in told(without) and len(without.split("test")) == 2

    save(tmp_path / "lists/train_list.mat", file_list=cells(train)[:, None])
    save(tmp_path / "lists/test_list.mat", file_list=cells(test)[:, None])
    assert table(scanned(tmp_path)) == {
        f"{images}/{name}": (name.split("/")[0], "train" if name in train else "test") for name in train + test
    }


@pytest.mark.parametrize(
    ("folder", "keys", "official"), [("", {}, False), ("cropped/", {}, True), ("cropped/", {"max_per_class": 1}, False)]
)
def test_dogs_in_split_folders(tmp_path, monkeypatch, folder, keys, official):
    monkeypatch.setitem(BENCHMARKS, "dogs", replace(BENCHMARKS["dogs"], items={"train": 1, "test": 2}))
    names = [f"train/{BEAGLE}1.jpg", f"test/{BEAGLE}2.jpg", f"test/{BEAGLE}3.jpg"]
    manifest = scanned(write(tmp_path / "dogs", *(folder + name for name in names)), **keys)
    assert table(manifest)[folder + names[0]] == ("n02088364-beagle", "train")
    assert (manifest.benchmark, manifest.official) == ("dogs", official)


def test_breeds_among_other_classes_are_not_the_benchmark(tmp_path):
    manifest = scanned(write(tmp_path, f"{BEAGLE}1.jpg", f"{CHIHUAHUA}1.jpg", "cat/1.jpg"))
    assert not manifest.benchmark and "cat" in manifest.classes()


def test_soyaging_stages_are_subsets(tmp_path):
    for stage, train, test in [("R1", "a.png 1\r\nb c.png 198\r\n", "d.png 198"), ("R3", "d.png\t7\n\n", "a.png 7")]:
        write(tmp_path, *(f"{stage}/images/{name}.png" for name in ("a", "b c", "d")), f"{stage}/anno/train.txt")
        (tmp_path / stage / "anno/train.txt").write_text(train)
        (tmp_path / stage / "anno/test.txt").write_text(test)
    assert [(item.id, item.subset, item.label, item.split) for item in scanned(tmp_path).items] == [
        ("R1/images/a.png", "R1", "1", "train"),
        ("R1/images/b c.png", "R1", "198", "train"),
        ("R1/images/d.png", "R1", "198", "test"),
        ("R3/images/a.png", "R3", "7", "test"),
        ("R3/images/d.png", "R3", "7", "train"),
    ]
    assert table(scanned(tmp_path / "R3")) == {"images/a.png": ("7", "test"), "images/d.png": ("7", "train")}
    (tmp_path / "R3/anno/test.txt").write_text("a.png")
    with pytest.raises(FramewakeError, match=r"test\.txt, line 1"):
        scanned(tmp_path)
