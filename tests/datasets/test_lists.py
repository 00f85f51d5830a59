"""Folders that hold their labels, split or groups in lists, laid out as well-known downloads are."""

import json

import pytest
from PIL import Image

from framewake.datasets.medium import detect_medium
from framewake.errors import FramewakeError
from framewake.params import DatasetParams
from framewake.tasks import rules_of
from support.scanning import scanned, table, told, write, write_classes

# A file's class, number and split.
FILES = [
    (label, n, "test" if n % 2 else "train")
    for label, start in (("cat", 10), ("sea_lion", 20))
    for n in range(start, start + 4)
]
NUMBERS = {"cat": 1, "sea_lion": 2}
NO_VAL = {"split": {"val": 0}}


def spelled(pattern, splits="train test"):
    return [
        pattern.format(
            label=label,
            n=n,
            split=split,
            id=NUMBERS[label],
            cat=int(label == "cat"),
            lion=int(label != "cat"),
            is_train=int(split == "train"),
            half=n // 2 % 2,
        )
        for label, n, split in FILES
        if split in splits
    ]


def put(root, name, *lines):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text("".join(f"{line}\n" for line in lines))


def put_both(root, name, row, header=(), **names):
    for split in ("train", "test"):
        put(root, name.format(names.get(split, split)), *header, *spelled(row, split))


def expected(pattern):
    return {path: (label, split) for path, (label, _, split) in zip(spelled(pattern), FILES, strict=True)}


def labels(manifest):
    return {item.id: item.label for item in manifest.items}


@pytest.mark.parametrize(
    ("files", "name", "header", "row", "names"),
    [
        ("food/images/{label}/{n}.jpg", "food/meta/{}.txt", (), "{label}/{n}", {}),
        ("Images/{label}/a {n}.jpg", "{}Images.txt", (), "{label}/a {n}.jpg", {"train": "Train", "test": "Test"}),
        ("{label}/{n}.jpg", "{}.txt", (), "/home/me/data/{label}/{n}.png {id}", {}),
        ("images/{label}_{n}.jpg", "annotations/{}.txt", ("#Image ID",), "{label}_{n} {id} 1 7", {"train": "trainval"}),
        ("data/images/00{n}.jpg", "data/images_variant_{}.txt", (), "00{n} {label}", {}),
        ("Images/n{id}/{n}.jpg", "lists/{}.csv", ("class_id,dir",), "{id},{label}/{n}.jpg", {"train": "train_val"}),
        ("{split}/part{half}/{n}.jpg", "{}/metadata.csv", ("file_name,label",), "part{half}/{n}.jpg,{label}", {}),
        ("data/{split}/{n}.jpg", "data/{}/metadata.jsonl", (), '{{"file_name": "{n}.jpg", "label": "{label}"}}', {}),
        ("{split}/{n}.jpg", "{}/_classes.csv", ("filename, cat, sea_lion",), "{n}.jpg, {cat}, {lion}", {}),
        (
            "I_{split}_Input/I_{n}.jpg",
            "I_{0}_Truth/I_{0}_Truth.csv",
            ("image,cat,sea_lion",),
            "I_{n},{cat}.0,{lion}.0",
            {},
        ),
    ],
)
def test_a_list_for_each_split(tmp_path, files, name, header, row, names):
    put_both(write(tmp_path, *spelled(files)), name, row, header, **names)
    put(tmp_path, "meta/classes.txt", *NUMBERS)
    manifest = scanned(tmp_path, **NO_VAL)
    assert (table(manifest), manifest.warnings) == (expected(files), ())


def test_one_list_of_both_splits(tmp_path):
    put(write(tmp_path, *spelled(files := "{label}/{n}.jpg")), "split.txt", *spelled(files + " {split}"))
    assert table(scanned(tmp_path, **NO_VAL)) == expected(files)


def test_list_labels_the_flat_folder_beside_class_folders(tmp_path):
    right = dict(
        zip([f"train/{c}/{n}.jpg" if s == "train" else f"test/{n}.jpg" for c, n, s in FILES], FILES, strict=True)
    )
    put(write(tmp_path, *right), "test/test_annotations.txt", *spelled("{n}.jpg\t{label}\t0\t3\t44\t62", "test"))
    assert table(scanned(tmp_path, **NO_VAL)) == {path: (label, split) for path, (label, _, split) in right.items()}


def test_isic_with_its_lesion_groupings(tmp_path):
    put(write(tmp_path, *spelled("Input/I_{n}.jpg")), "Truth.csv", "image,cat,sea_lion", *spelled("I_{n},{cat},{lion}"))
    put(tmp_path, "Groupings.csv", "image,lesion_id,confirmed_by", *spelled("I_{n},{id}{half},way{half}"))
    manifest = scanned(tmp_path)
    assert manifest.classes() == list(NUMBERS) and len({item.group for item in manifest.items}) == 4


def test_clips_that_are_listed_as_frames_and_as_videos_count_once(tmp_path):
    write(write_classes(tmp_path, spelled(files := "rawframes/{label}/v{n}"), 3), *spelled("videos/{label}/v{n}.avi"))
    put_both(tmp_path, "{}_split_1_rawframes.txt", "{label}/v{n} 3 {id}")
    put_both(tmp_path, "{}_split_1_videos.txt", "{label}/v{n}.avi {id}")
    manifest = scanned(tmp_path, "videos", **NO_VAL)
    assert (table(manifest), manifest.warnings) == (expected(files), ())


def test_oxford_pets(tmp_path):
    files = "images/{label}_{n}.jpg"
    write(tmp_path, *spelled(files), *spelled("annotations/trimaps/{label}_{n}.png"), "images/cat_99.jpg")
    put_both(tmp_path, "annotations/{}.txt", "{label}_{n} {id} 1 7", train="trainval")
    put(tmp_path, "annotations/list.txt", "#Image CLASS-ID SPECIES BREED ID", *spelled("{label}_{n} {id} 1 7"))
    manifest = scanned(tmp_path, **NO_VAL)
    assert table(manifest) == expected(files) and "1 file that the lists do not name: 'images/cat_99.jpg'" in told(
        manifest
    )
    assert labels(scanned(tmp_path / "annotations/list.txt")) == labels(manifest)


def test_cub_with_its_segmentations(tmp_path):
    write(tmp_path, *spelled(files := "CUB/images/{label}/b_{n}.jpg"), *spelled("segmentations/{label}/b_{n}.png"))
    for name, row in [
        ("images", "{label}/b_{n}.jpg"),
        ("train_test_split", "{is_train}"),
        ("image_class_labels", "{id}"),
    ]:
        put(tmp_path, f"CUB/{name}.txt", *spelled("{n} " + row))
    manifest = scanned(tmp_path, **NO_VAL)
    assert (table(manifest), manifest.warnings) == (expected(files), ())


def test_first_of_several_folds_unless_another_is_chosen(tmp_path):
    write(tmp_path, *spelled(files := "UCF/{label}/v_{n}.mp4"))
    put(tmp_path, "lists/trainlist01.txt", *spelled("{label}/v_{n}.avi {id}", "train"))
    put(tmp_path, "lists/testlist01.txt", *spelled("{label}/v_{n}.avi", "test"))
    put_both(tmp_path, "lists/{}list02.txt", "{label}/v_{n}.avi", train="test", test="train")
    first = scanned(tmp_path, "videos", **NO_VAL)
    assert table(first) == expected(files) and "The first is used" in told(first)
    second = scanned(tmp_path / "UCF", "videos", splits=tmp_path / "lists/trainlist02.txt", **NO_VAL)
    assert {f"UCF/{item.id}" for item in second.split("test")} == set(spelled(files, "train"))


def test_hmdb51_has_a_list_for_each_class(tmp_path):
    write(tmp_path, *spelled(files := "{label}/a;{n}.avi"), "cat/unused.avi")
    for label in NUMBERS:
        rows = [f"a;{n}.avi {1 + n % 2} " for own, n, _ in FILES if own == label]
        put(tmp_path, f"splits/{label}_test_split1.txt", *rows, "unused.avi 0")
    assert table(scanned(tmp_path, "videos", **NO_VAL)) == expected(files)


def test_trainval_is_not_read_beside_train_and_val(tmp_path):
    put_both(write(tmp_path, *spelled("{label}/{n}.jpg")), "{}.txt", "{n}", test="val")
    put(tmp_path, "trainval.txt", *spelled("{n}"))
    assert {item.id for item in scanned(tmp_path).split("val")} == set(spelled("{label}/{n}.jpg", "test"))


def test_all_that_a_lone_test_list_omits_trains(tmp_path):
    put(write(tmp_path, *spelled(files := "{label}/{n}.jpg")), "test.txt", *spelled(files, "test"))
    assert table(scanned(tmp_path, **NO_VAL)) == expected(files)
    assert scanned(tmp_path, layout="merged-folders").drawn


@pytest.mark.parametrize("column", ["label", "animal"])
def test_metadata_gives_the_labels_above_folders_that_are_no_classes(tmp_path, column):
    write(tmp_path, *spelled(files := "part{half}/{n}.jpg"))
    rows = [{"file_name": path, column: label, "text": "a photo"} for path, (label, _) in expected(files).items()]
    put(tmp_path, "metadata.jsonl", *map(json.dumps, rows))
    for source in (tmp_path, tmp_path / "metadata.jsonl"):
        assert labels(scanned(source)) == {path: label for path, (label, _) in expected(files).items()}


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("metadata.csv", "file_name,text", "{label}/{n}.jpg,photo {half}"),
        ("metadata.csv", "file_name,label", "{label}/{n}.jpg,{id}"),
        ("predictions.csv", "path,label", "{label}/{n}.jpg,cat"),
        ("about.csv", "file,light", "{n}.jpg,lamp{half}"),
        ("notes.csv", "name,city", "Ann,Oslo"),
    ],
)
def test_tables_that_leave_the_folders_as_the_classes(tmp_path, name, header, row):
    put(write(tmp_path, *spelled("{label}/{n}.jpg")), name, header, *spelled(row))
    assert scanned(tmp_path).classes() == list(NUMBERS)


def test_folders_and_a_table_that_disagree_need_a_choice(tmp_path):
    put(write(tmp_path, *spelled("{label}/{n}.jpg")), "about.csv", "file,category", *spelled("{n}.jpg,lamp{half}"))
    with pytest.raises(FramewakeError, match=r"--layout.*lists .* or class-folders"):
        scanned(tmp_path)
    assert scanned(tmp_path, layout="lists").classes() == ["lamp0", "lamp1"]
    by_folders = scanned(tmp_path, layout="class-folders")
    assert by_folders.classes() == list(NUMBERS) and "about.csv" not in told(by_folders)


def test_lists_that_disagree_need_a_choice(tmp_path):
    put_both(write(tmp_path, *spelled("images/{n}.jpg")), "variant_{}.txt", "{n} {label}")
    put_both(tmp_path, "family_{}.txt", "{n} kind {half}")
    put_both(tmp_path, "maker_{}.txt", "{n} firm{half}")
    with pytest.raises(FramewakeError, match=r"contradicts another list.*--splits"):
        scanned(tmp_path)
    assert table(scanned(tmp_path, splits=tmp_path / "variant_train.txt", **NO_VAL)) == expected("images/{n}.jpg")


@pytest.mark.parametrize("name", ["test.txt", "train.txt"])
def test_split_list_that_cannot_be_read_is_not_passed_over(tmp_path, name):
    put_both(write(tmp_path, *spelled("{label}/{n}.jpg")), "{}.txt", "{label}/{n}")
    (tmp_path / name).write_text((tmp_path / name).read_text(), encoding="utf-16")
    with pytest.raises(FramewakeError, match="not UTF-8"):
        scanned(tmp_path)


@pytest.mark.parametrize("row", ["v{n} 3 {id}", "v{n} {id}0 3"])
def test_rawframes_list(tmp_path, row):
    write_classes(tmp_path, spelled("rawframes/v{n}"), 3)
    put(tmp_path, "list.txt", *spelled(row))
    right = dict(zip(spelled("rawframes/v{n}"), spelled("{id}0" if "}0" in row else "{id}"), strict=True))
    assert labels(scanned(tmp_path, "videos")) == labels(scanned(tmp_path / "list.txt", "videos")) == right


@pytest.mark.parametrize(
    ("row", "message"), [("x,1,1,0", "line 3: it marks several classes"), ("x,0,0,0", "line 3: it marks no class")]
)
def test_one_hot_row_must_mark_one_class(tmp_path, row, message):
    put(write(tmp_path, "a.jpg", "x.jpg"), "truth.csv", "image,MEL,NV,mask", "a,0,0,1", row)
    for source in (tmp_path, tmp_path / "truth.csv"):
        with pytest.raises(FramewakeError, match=message):
            scanned(source)


def groups(root, header, row, **keys):
    rows = [row.format(n=n, label="ab"[n % 2], patient=n // 8, lesion=n // 4, other=n % 3) for n in range(40)]
    put(write(root, *(f"{n}.jpg" for n in range(40))), "labels.csv", header, *rows)
    return scanned(root / "labels.csv", **keys)


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        ("path,label,patient_id", "{n}.jpg,{label},{patient}", "patient_id"),
        ("lesion_id,image_id,dx,dx_type,PatientID", "{lesion},{n},{label},histo,{patient}", "patientid"),
        ("video,frame,class", "v{patient}.mp4,{n}.jpg,{label}", "video"),
        ("image_id,video,kind", "{n},v{patient},{label}", "video"),
    ],
)
def test_column_that_names_a_source_is_the_group(tmp_path, header, row, column):
    manifest = groups(tmp_path, header, row)
    assert f"The column '{column}' is the group (5 groups)" in told(manifest) and manifest.classes() == ["a", "b"]
    assert len({(int(item.id[:-4]) // 8, item.split) for item in manifest.items}) == 5


@pytest.mark.parametrize(("columns", "cells"), [("camera_id", "{patient}"), ("subject,session", "{patient},{other}")])
def test_unclear_group_is_asked_for_and_both_remedies_work(tmp_path, columns, cells):
    row = "{n}.jpg,{label}," + cells
    with pytest.raises(FramewakeError, match=r"rename that column to group.*add an empty column named group"):
        groups(tmp_path, f"path,label,{columns}", row)
    assert {item.group for item in groups(tmp_path, f"path,label,{columns},group", row).items} == {""}
    renamed = columns.replace(columns.partition(",")[0], "group")
    assert {item.group for item in groups(tmp_path, f"path,label,{renamed}", row).items} == set("01234")


@pytest.mark.parametrize(("column", "cell"), [("class_id", "{label}"), ("patient_id", "{n}")])
def test_column_that_names_the_class_or_the_file_is_no_group(tmp_path, column, cell):
    assert not any(item.group for item in groups(tmp_path, f"path,label,{column}", "{n}.jpg,{label}," + cell).items)


def test_groups_from_a_table_beside_class_folders(tmp_path):
    put(write(tmp_path, *spelled("{label}/{n}.jpg")), "groupings.csv", "image,lesion_id", *spelled("{n},{id}{half}"))
    assert len({item.group for item in scanned(tmp_path).items}) == 4


@pytest.mark.parametrize(
    ("photos", "masks"),
    [
        ("images/{label}/{n}.jpg", "masks/{label}/{n}.jpg"),
        ("{label}/images/{n}.png", "{label}/masks/{n}.png"),
        ("set/images/{label}/{n}.jpg", "set/drawn/{label}/{n}.png"),
        ("{label}/{n}.jpg", "SegmentationClass/{n}.png"),
        ("{label}/{n}.png", "mask/{label}/{n}.png"),
        ("{label}/{n}.png", "{label}/{n}_mask.png"),
    ],
)
def test_masks_are_neither_a_class_nor_items(tmp_path, photos, masks):
    manifest = scanned(write(tmp_path, *spelled(photos), *spelled(masks)))
    assert labels(manifest) == {path: label for path, (label, _) in expected(photos).items()}
    assert "Left out 8 masks" in told(manifest)


def test_masked_faces_are_a_class(tmp_path):
    write_classes(write_classes(tmp_path, ["mask"], 3, ".png"), ["no_mask"], 3)
    assert scanned(tmp_path).classes() == ["mask", "no_mask"]


@pytest.mark.parametrize("folder", ["mask", "Masks", "defect_masks", "GT", "label"])
def test_masks_of_anomalies_may_be_jpegs(tmp_path, folder):
    write_classes(tmp_path, ["good", "NG/chip", "NG/stain", f"{folder}/chip", f"{folder}/stain"], 3)
    items = scanned(tmp_path, "anomaly", medium=detect_medium(rules_of(DatasetParams(task="anomaly")), tmp_path)).items
    assert [item.mask for item in items] == [item.id.replace("NG", folder) * (item.label == "NG") for item in items]
    assert [item.label for item in items] == ["NG"] * 6 + ["normal"] * 3


@pytest.mark.parametrize("ending", [".webp", ".avif", ".png"])
def test_animations_are_videos_and_stills_are_frames(tmp_path, ending):
    clips = {f"{label}/{n}{ending}": label for label in "ab" for n in range(2)}
    for shade, path in enumerate([*clips, f"b/frames/1{ending}"]):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        frames = [Image.new("RGB", (16, 16), (50 * shade, green, 0)) for green in (0, 200)]
        frames[0].save(tmp_path / path, **({"save_all": True, "append_images": frames[1:]} if path in clips else {}))
    assert labels(scanned(tmp_path, "videos")) == clips | {"b/frames": "b"}
    put(tmp_path, "manifest.csv", "path,label", *map(",".join, clips.items()))
    assert labels(scanned(tmp_path, "videos")) == clips
