import pytest

from framewake.datasets import Manifest
from framewake.datasets.checks import check_manifest
from framewake.datasets.medium import detect_medium
from framewake.errors import FramewakeError
from framewake.params import DatasetParams
from framewake.tasks import rules_of
from support.scanning import scanned, table, told, write, write_classes, write_manifest


def frames(*folders):
    return [f"{folder}/{number:03d}.jpg" for folder in folders for number in range(4)]


def photos(*folders):
    return [f"{folder}/{number}.jpg" for folder in folders for number in (3, 14, 159, 2653)]


@pytest.mark.parametrize(
    ("task", "files", "medium"),
    [
        ("anomaly", frames("."), "image"),
        ("anomaly", frames("archive/parts"), "image"),
        ("anomaly", frames("good", "scratch"), "image"),
        ("anomaly", frames("train", "test/ok", "test/cut", "ground_truth/cut"), "image"),
        ("anomaly", photos("good/monday", "good/friday"), "image"),
        ("anomaly", frames("Train/Train001", "Test/Test001", "Test/Test001_gt"), "video"),
        ("anomaly", frames("normal/a", "fire/b"), "video"),
        ("anomaly", ["normal/a.mp4", "normal/a.jpg", "fire/b.mp4", "overview.png", *frames("fire/c")], "video"),
        ("anomaly", frames("a", "b"), None),
        ("anomaly", frames("normal/a", "normal/b"), None),
        ("anomaly", photos("normal/a", "fire/b"), None),
        ("none", photos("train/cat", "train/dog"), "image"),
        ("none", frames("train", "test"), "image"),
        ("none", ["IMG_1.JPG", "IMG_1.MOV", "IMG_2.JPG"], "image"),
        ("none", ["a.mp4", "b/c.avi"], "video"),
        ("none", frames("a", "b"), None),
        ("none", ["a.mp4", "b.jpg"], None),
        ("none", ["a.gif"], None),
        ("videos", frames("."), "video"),
    ],
)
def test_medium_of_a_folder(tmp_path, task, files, medium):
    write(tmp_path, *files)
    if medium:
        assert detect_medium(rules_of(DatasetParams(task=task)), tmp_path) == medium
    else:
        with pytest.raises(FramewakeError, match="--medium image or --medium video"):
            detect_medium(rules_of(DatasetParams(task=task)), tmp_path)


def test_medium_of_a_csv_or_a_layout(tmp_path):
    write(tmp_path, "clip/1.jpg")
    for rows, medium in (("1.jpg\n2.png", "image"), ("1.mp4\nclip", "video")):
        assert detect_medium(rules_of(DatasetParams(task="none")), write_manifest(tmp_path, f"path\n{rows}")) == medium
    assert detect_medium(rules_of(DatasetParams(task="anomaly", layout="mvtec")), tmp_path) == "image"
    with pytest.raises(FramewakeError, match=r"'1\.jpg'.*'clip'.*--medium"):
        detect_medium(rules_of(DatasetParams(task="none")), write_manifest(tmp_path, "path\n1.jpg\nclip"))


@pytest.mark.parametrize(
    ("ending", "task", "keys", "remedy"),
    [
        (".mp4", "images", {}, "--task videos"),
        (".jpg", "videos", {}, "--task images"),
        (".jpg", "actions", {}, "--task images"),
        (".mp4", "anomaly", {"medium": "image"}, "--medium video"),
        (".jpg", "none", {}, "--medium image"),
    ],
)
def test_csv_of_the_other_medium_is_refused(tmp_path, ending, task, keys, remedy):
    with pytest.raises(FramewakeError, match=remedy):
        scanned(write_manifest(tmp_path, f"path,label\n1{ending},a\n2{ending},b\n", ending), task, **keys)


def test_one_video_among_pictures_is_a_warning(tmp_path):
    path = write_manifest(write(tmp_path, "3.mp4"), "path,label\n1.jpg,a\n2.jpg,b\n3.mp4,b\n")
    assert "lists 1 video, such as '3.mp4'" in told(scanned(path))


def test_videos_are_split_within_each_class_by_group(tmp_path):
    rows = [f"{label}{number}.mp4,{label},person {number % 5}" for label in "abcd" for number in range(10)]
    manifest = scanned(write_manifest(tmp_path, "\n".join(["path,label,group", *rows]), ".mp4"), "videos")
    check_manifest("mine", manifest, rules_of(DatasetParams(task="videos")))
    assert [manifest.classes(split) for split in ("train", "val", "test")] == [list("abcd")] * 3
    assert len({(item.group, item.split) for item in manifest.items}) == 5 and manifest.medium == "video"


@pytest.mark.parametrize(
    ("medium", "ids"), [("image", ["1.jpg", "test/a/2.jpg", "test/a/3.jpg"]), (None, ["test/a", "x/4.mp4"])]
)
def test_unlabelled_files(tmp_path, medium, ids):
    root = write(tmp_path / "data", "1.jpg", "test/a/2.jpg", "test/a/3.jpg", "x/4.mp4")
    (root / "hollow").mkdir()
    (root / "list.csv").write_text("\n".join(["path", *ids]))
    for source in (root, root / "list.csv"):
        manifest = scanned(source, "none", medium=medium)
        check_manifest("mine", manifest, rules_of(DatasetParams(task="none")))
        assert table(manifest) == dict.fromkeys(ids, ("", "train")) and manifest.medium == (medium or "video")
        manifest.save(tmp_path / "saved.json")
        assert Manifest.load(tmp_path / "saved.json") == manifest


def test_another_medium_does_not_inherit_the_scan(tmp_path):
    write_classes(tmp_path, ["normal/a", "normal/b", "fire/c", "fire/d"], 3)
    as_videos = scanned(tmp_path, "anomaly")
    assert scanned(tmp_path, "anomaly", medium="image", previous=as_videos) == scanned(
        tmp_path, "anomaly", medium="image"
    )
