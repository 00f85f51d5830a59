import shutil
import subprocess
import sys

import pytest

from framewake import files
from framewake.datasets import Manifest
from framewake.errors import FramewakeError, UnreadableFileError
from framewake.files import HashCache
from support.scanning import FRAMES, scanned, table, told, write, write_classes, write_manifest


def counting(seen):
    def count_frames(paths):
        seen.extend(path.name for path in paths)
        return [UnreadableFileError(path, "it is damaged") if "bad" in path.name else FRAMES for path in paths]

    return count_frames


def test_second_scan_reads_nothing_and_saves_the_same_bytes(tmp_path, monkeypatch):
    root = write(write_classes(tmp_path / "data", ["normal", "fire"], 5, ".mp4"), "fire/bad.mp4", "fire/frames/1.jpg")
    saved, decoded, hashed, hash_file = tmp_path / "manifest.json", [], [], files.hash_file
    monkeypatch.setattr(files, "hash_file", lambda path: hashed.append(path) or hash_file(path))

    def scan_and_save():
        decoded.clear(), hashed.clear()
        with HashCache(tmp_path / "hashes.json") as hashes:
            previous = Manifest.load(saved) if saved.exists() else None
            manifest = scanned(root, "anomaly", previous=previous, hashes=hashes, count_frames=counting(decoded))
        manifest.save(saved)
        assert Manifest.load(saved) == manifest
        assert manifest.skipped == {"fire/bad.mp4": "it is damaged"}
        assert {item.frames for item in manifest.items} == {FRAMES}
        return saved.read_bytes()

    first = scan_and_save()
    assert len(decoded) == len(hashed) == 12
    assert scan_and_save() == first and not decoded and not hashed
    (root / "fire/0.mp4").rename(root / "fire/renamed.mp4")
    write(root, "fire/new.mp4")
    scan_and_save()
    assert decoded == ["new.mp4"]


def test_manifest_does_not_depend_on_the_process_or_the_place(tmp_path):
    program = (
        "import sys; from pathlib import Path; sys.path[:] = sys.argv[1:]; from support.scanning import scanned;"
        "scanned(Path('data').absolute(), workspace=Path.cwd()).save(Path('manifest.json'))"
    )
    for seed in "12":
        write(write_classes(tmp_path / seed / "data", "abc", 7), "x.jpg", "y.jpg", "a/1.txt", "b/1.xml", "d/1.txt")
        command = [sys.executable, "-c", program, *sys.path]
        subprocess.run(command, cwd=tmp_path / seed, env={"PYTHONHASHSEED": seed}, check=True)
    assert (tmp_path / "1/manifest.json").read_bytes() == (tmp_path / "2/manifest.json").read_bytes()


def test_root_is_relative_inside_the_workspace_only(tmp_path):
    outside, workspace = write_classes(tmp_path / "outside", "ab", 2), tmp_path / "workspace"
    inside = write_classes(workspace / "data/own", "ab", 2)
    (workspace / "link").symlink_to(outside)
    sources = (inside, workspace / "link", outside, workspace / "../outside")
    assert [scanned(path, workspace=workspace).root for path in sources] == ["data/own", "link", *[str(outside)] * 2]


def test_folder_of_frames_hashes_by_content_in_order(tmp_path):
    folders = {"first": {"2": "x", "10": "y"}, "renamed": {"a": "x", "b": "y"}, "swapped": {"2": "y", "10": "x"}}
    for folder, frames in folders.items():
        for name, content in frames.items():
            (write(tmp_path, f"normal/{folder}/._1.jpg") / f"normal/{folder}/{name}.jpg").write_text(content)
    first, renamed, swapped = scanned(write(tmp_path, "other/1.mp4"), "anomaly").items[:3]
    assert first.hash == renamed.hash != swapped.hash


def test_empty_files_are_skipped_and_are_not_duplicates(tmp_path):
    write(write_classes(tmp_path, ["train/a", "test/a"], 3, ".mp4"), "test/a/frames/1.jpg", "test/a/frames/2.jpg")
    for path in ("train/a/0.mp4", "test/a/0.mp4", "test/a/frames/2.jpg"):
        (tmp_path / path).write_bytes(b"")
    manifest = scanned(tmp_path, "anomaly")
    assert manifest.skipped == {
        "train/a/0.mp4": "it is empty",
        "test/a/0.mp4": "it is empty",
        "test/a/frames": "frame 2.jpg: it is empty",
    }
    assert not manifest.duplicates and "Skipped 3 files" in told(manifest)


def test_mostly_undecodable_videos_are_an_error(tmp_path):
    write(tmp_path, "normal/bad.mp4", "fire/bad.mp4", "fire/good.mp4")
    with pytest.raises(FramewakeError, match=r"2 of the dataset's 3 files.*bad\.mp4: it is damaged"):
        scanned(tmp_path, "anomaly", count_frames=counting([]))


def test_video_that_timed_out_is_tried_again(tmp_path):
    write_classes(tmp_path, ["normal", "fire"], 1, ".mp4")
    hung = UnreadableFileError("", "its decoder hung (raise extract.decode_timeout)")
    first = scanned(tmp_path, "anomaly", count_frames=lambda paths: [hung, FRAMES])
    assert first.skipped and not scanned(tmp_path, "anomaly", previous=first).skipped


def test_duplicates_across_given_splits_are_named_and_kept(tmp_path):
    write_classes(tmp_path, ["train/a", "train/b", "test/a"], 1)
    shutil.copy(tmp_path / "train/b/0.jpg", tmp_path / "test/a/copy.jpg")
    manifest = scanned(tmp_path)
    assert manifest.duplicates == (("test/a/copy.jpg", "train/b/0.jpg"),) and len(manifest.items) == 4
    assert "more than one split: 'test/a/copy.jpg = train/b/0.jpg'" in told(manifest)
    assert "more than one label" in told(manifest)


def test_cap_takes_the_lowest_hashes_of_each_class_and_split(tmp_path):
    whole = scanned(write_classes(tmp_path, "ab", 20))
    capped = scanned(tmp_path, max_per_class=3)
    for split in ("train", "val", "test"):
        for label in "ab":
            kept, every = ([item for item in m.split(split) if item.label == label] for m in (capped, whole))
            assert kept == every[:3]
    assert table(scanned(tmp_path, previous=capped)) == table(whole)
    assert "leaves out 22 items" in told(capped)


def test_scenarios_come_from_a_mapping(tmp_path):
    path = write_manifest(tmp_path, "path,label,scenario\na/1.mp4,x,\nb/1.mp4,x,\nb/2.mp4,x,\nb/3.mp4,x,own\n", ".mp4")
    (tmp_path / "places.csv").write_text("Name;Scenario\na\\1.mp4;mall\nb/1.mp4;park\n2;road\n3.avi;shop\n")
    manifest = scanned(path, "anomaly", scenarios=tmp_path / "places.csv")
    assert [item.scenario for item in manifest.items] == ["mall", "park", "road", "own"]
    (tmp_path / "places.csv").write_text("name,scenario\nother,mall\n")
    with pytest.raises(FramewakeError, match="names none"):
        scanned(path, "anomaly", scenarios=tmp_path / "places.csv")


def test_damaged_manifest_names_the_file_and_the_remedy(tmp_path):
    saved = tmp_path / "manifest.json"
    scanned(write_classes(tmp_path / "data", "ab", 3)).save(saved)
    whole = saved.read_bytes()
    cut = [whole[:size] for size in range(0, len(whole) - 1, 97)]
    for content in (*cut, b"{}", b"[]", b"null", b"\0" * 99, b"\xff" + whole, whole.replace(b'"val"', b'"vql"')):
        saved.write_bytes(content)
        with pytest.raises(FramewakeError, match=r"manifest\.json is damaged.*Restore it"):
            Manifest.load(saved)


def test_manifest_of_the_first_format_keeps_its_hash(tmp_path):
    item = {"id": "a.mp4", "hash": "0a", "label": "fire", "split": "test", "intervals": [[2, 3]], "frames": 9}
    first = {"task": "anomaly", "root": "", "items": [item], "layout": "", "benchmark": "", "official": False}
    first |= {key: [] for key in ("notes", "warnings", "duplicates", "empty_classes")}
    first |= {"skipped": {}, "drawn": {}, "undecodable": {}, "format_version": 1}
    for task, medium in (("anomaly", "video"), ("images", "image")):
        files.write_json(tmp_path / "first.json", first | {"task": task})
        manifest = Manifest.load(tmp_path / "first.json")
        assert manifest.medium == medium
        assert manifest.items_hash == files.hash_value([item | {"group": "", "scenario": "", "subset": ""}])


def test_changed_split_is_announced(tmp_path, capsys):
    first = scanned(write_classes(tmp_path, "ab", 10))
    scanned(write_classes(tmp_path, "ab", 12), previous=first)
    assert "another split" not in capsys.readouterr().err
    second = scanned(tmp_path, previous=first, split={"seed": 1})
    assert "in another split than at the last scan" in " ".join(capsys.readouterr().err.split())
    assert scanned(tmp_path, previous=second, split={"seed": 1}) == second
