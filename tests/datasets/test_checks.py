import pytest

from framewake.datasets.checks import check_manifest
from framewake.errors import FramewakeError
from framewake.methods.seq.spec import unsupported_supervision
from framewake.params import DatasetParams
from framewake.tasks import rules_of
from support.scanning import scanned, told, write_classes, write_manifest


def check(source, task="images", **keys):
    manifest = scanned(source, task, **keys)
    check_manifest("mine", manifest, rules_of(DatasetParams(task=task, **keys)))
    return manifest


def check_videos(root, rows, **keys):
    lines = [f"{number}.mp4,{row}" for number, row in enumerate(rows)]
    text = "\n".join(["path,label,split,anomaly_start,anomaly_end", *lines])
    return check(write_manifest(root, text, ".mp4"), "anomaly", **keys)


def few_shot(root, train="ab", test="vwxyz"):
    return write_classes(root, [f"train/{label}" for label in train] + [f"test/{label}" for label in test], 6, ".mp4")


@pytest.mark.parametrize("filled", ["a", "ab"])
def test_empty_class(tmp_path, filled):
    (write_classes(tmp_path, filled, 5) / "hollow").mkdir()
    with pytest.raises(FramewakeError, match=r"^Dataset 'mine': .*no usable file: 'hollow'"):
        check(tmp_path)


def test_class_may_be_empty_in_one_split(tmp_path):
    (write_classes(tmp_path, ["train/a", "train/b", "test/a"], 5) / "test/b").mkdir()
    assert check(tmp_path).classes("test") == ["a"]


@pytest.mark.parametrize(
    ("folders", "size", "message"),
    [
        (["train/a", "test/a"], 5, "has 1 class"),
        (["train/a", "train/b", "test/c"], 5, "test split has classes that the train split lacks: 'c'"),
        (["train/a", "train/b", "test/a", "val/c"], 5, "val split has classes that the train split lacks: 'c'"),
        (["val/a", "test/a"], 5, "train split is empty"),
        (["a", "b"], 1, "test split is empty"),
    ],
)
def test_images_that_cannot_train_or_test(tmp_path, folders, size, message):
    with pytest.raises(FramewakeError, match=message):
        check(write_classes(tmp_path, folders, size))


def test_too_few_clips_names_the_class(tmp_path):
    check(few_shot(tmp_path), "actions")
    with pytest.raises(FramewakeError, match="Raise max_per_class"):
        check(tmp_path, "actions", max_per_class=5)
    (tmp_path / "test/x/0.mp4").unlink()
    with pytest.raises(FramewakeError, match="test class 'x' has 5 clips, but a 5-shot episode needs 6"):
        check(tmp_path, "actions")
    check(tmp_path, "actions", tsam={"shots": [1]})


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        ("abv", "vwxyz", "must not share classes.*'v'.*merged-folders"),
        ("ab", "wxyz", "need 5 test classes, but the test split has 4"),
        ("a", "vwxyz", "train split has 1 class"),
    ],
)
def test_few_shot_classes(tmp_path, train, test, message):
    with pytest.raises(FramewakeError, match=message):
        check(few_shot(tmp_path, train, test), "actions")


def test_shared_classes_are_named_before_the_missing_test_split(tmp_path):
    with pytest.raises(FramewakeError, match="must not share"):
        check(write_classes(tmp_path, ["train/a", "val/a"], 6, ".mp4"), "actions")


def test_intervals_supply_normal_frames(tmp_path):
    manifest = check_videos(tmp_path, ["fire,train,2,100", "fire,test,1,99"])
    assert "0 normal and 2 abnormal videos, of which 2 with intervals" in told(manifest)


@pytest.mark.parametrize(
    "rows",
    [
        ["normal,train"],
        ["normal,train", "normal,val", "fire,test,1,9"],
        ["fire,train,1,9", "normal,test"],
        ["fire,train,1,9", "fire,train", "fire,test,1,9"],
    ],
)
def test_anomaly_data_that_only_some_methods_can_use_passes(tmp_path, rows):
    manifest = check_videos(tmp_path, rows, split={"val": 0})
    assert [item.split for item in manifest.items] == [row.split(",")[1] for row in rows]


def test_empty_type_of_anomaly_is_only_a_warning(tmp_path):
    (write_classes(tmp_path, ["normal", "fire"], 5, ".mp4") / "flood").mkdir()
    manifest = check(tmp_path, "anomaly")
    assert "left out: 'flood'" in told(manifest) and "5 with a video-level label only" in told(manifest)


@pytest.mark.parametrize(
    ("rows", "supervision", "message"),
    [
        (["fire,train,5,101", "fire,test,1,9"], "auto", r"5 to 101 lies outside '0\.mp4', which has 100 frames"),
        (["normal,train", "fire,test,1,9"], "frames", "train split has no abnormal video"),
        (["normal,train", "fire,test"], "auto", "test split has nothing normal"),
        (["fire,train,1,100", "fire,test,1,9"], "auto", "train split has nothing normal"),
        (
            ["fight,train", "calm,train", "calm,val", "fight,test"],
            "auto",
            "nothing normal: its labels are 'calm', 'fight'",
        ),
        (["fire,train,1,9", "fire,test,1,9"], "mil", "video-level labels needs videos labelled 'normal'"),
        (["fire,train", "normal,train", "fire,test,1,9"], "frames", r"no interval: '0\.mp4'"),
    ],
)
def test_anomalies_that_cannot_train_or_test(tmp_path, rows, supervision, message):
    with pytest.raises(FramewakeError, match=message):
        unsupported_supervision(check_videos(tmp_path, rows).split("train"), supervision, "video")
