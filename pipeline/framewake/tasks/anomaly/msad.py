"""MSAD: videos named by their type of anomaly, a CSV of intervals, and the lists of Protocol ii."""

import re
from pathlib import Path

from framewake.datasets.filenames import is_junk
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import NORMAL, Split
from framewake.datasets.names import composed, printable, video_stem
from framewake.datasets.sheets import read_lines, read_sheet
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError

_NAME = re.compile(r"(?:^|/)MSAD_(?:anomaly|normal)", re.IGNORECASE)
_NORMAL = re.compile(r"MSAD_normal_(.*?)_?\d+", re.IGNORECASE)  # holds the scenario, or `testing`
_ABNORMAL = re.compile(r"([A-Za-z_]+)_\d+")
_START, _END = "starting_frame_of_anomaly", "ending_frame_of_anomaly"


def is_msad(tree: Tree) -> bool:
    return any(map(_NAME.search, tree.media))


def read_msad(tree: Tree, lists: Path | None) -> Listing:
    listing = Listing(tree.root, [], "msad")
    videos: dict[str, Entry] = {}
    for path in tree.media:
        name = _video_name(path)
        if normal := _NORMAL.fullmatch(name):
            testing = normal[1].lower() == "testing"
            entry = Entry(path, NORMAL, "test" if testing else "train", scenario="" if testing else normal[1])
            videos.setdefault(name, entry)
        elif abnormal := _ABNORMAL.fullmatch(name):
            videos.setdefault(name, Entry(path, abnormal[1]))

    if splits := _read_lists(tree, lists):
        videos = {name: entry for name, entry in videos.items() if name in splits}
        for name, entry in videos.items():
            entry.split = splits[name]
        listing.published = True
    else:
        listing.warnings.append(
            "The abnormal videos' split is drawn. For Protocol ii, give the folder of its two lists with --splits."
        )
    listing.entries = list(videos.values())
    if strays := set(tree.media) - {entry.id for entry in listing.entries}:
        listing.notes.append(f"Left out as unlisted, or as second copies: {examples(map(printable, strays))}.")

    if annotation := [*tree.find(r"anomaly_annotation\.csv"), *(lists.glob("anomaly_annotation.csv") if lists else ())]:
        _annotate(videos, annotation[0])
        if count := sum(bool(entry.intervals) for entry in listing.entries if entry.split == "train"):
            listing.notes.append(
                f"The annotation gives intervals for {counted(count, 'training video')}. Protocol ii trains on "
                "video-level labels: to compare with published figures, set seq.supervision to video or mil."
            )
    else:
        listing.published = False
        listing.warnings.append("Frames cannot be scored without anomaly_annotation.csv. Put it in the folder.")
    return listing


def _video_name(path: str) -> str:
    """The name that the lists, the annotation and the blurred release share."""
    return re.sub(r"(?:_blur|_i3d|\.npy)+$", "", video_stem(path))


def _read_lists(tree: Tree, folder: Path | None) -> dict[str, Split]:
    if folder is None:
        files = tree.find(r"msad[^/]*\.list")
    elif folder.is_dir():
        files = sorted(
            path for path in folder.iterdir() if path.suffix.lower() in (".list", ".txt") and not is_junk(path.name)
        )
    else:
        raise FramewakeError(f"There is no folder {folder}. --splits (the key `splits`) takes a folder of lists.")
    if folder is None and not files:
        return {}
    if sorted("test" in path.name.lower() for path in files) != [False, True]:
        raise FramewakeError(
            f"{folder or tree.root} should hold two lists, one with 'test' in its name, such as msad-i3d.list and "
            "msad-i3d-test.list. Put those two in a folder of their own, and give it with --splits."
        )
    splits: dict[str, Split] = {}
    for path in files:
        split: Split = "test" if "test" in path.name.lower() else "train"
        for number, line in read_lines(path):
            if splits.setdefault(_video_name(line), split) != split:
                raise FramewakeError(f"{path}, line {number}: this video is in both lists. Remove it from one.")
    return splits


def _annotate(videos: dict[str, Entry], path: Path) -> None:
    for row in read_sheet(path, ("name", _START, _END)):
        if entry := videos.get(_video_name(row["name"].replace("\\", "/"))):
            entry.scenario = composed(row["scenario"]) or entry.scenario
            entry.frames = row.frame_number("total_frames") or 0
            if entry.label != NORMAL and (interval := row.interval(_START, _END)):
                entry.intervals += (interval,)
