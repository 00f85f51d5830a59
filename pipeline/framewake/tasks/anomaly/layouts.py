"""Anomaly sets as people download or collect them: MVTec AD, UCSD, and a folder of normal examples."""

import re
from pathlib import Path

from framewake.datasets.layouts.folders import csv_hint, read_split_folders
from framewake.datasets.listing import Entry, Listing, examples
from framewake.datasets.manifest import NORMAL
from framewake.datasets.masks import is_ground_truth
from framewake.datasets.names import base_name, folders_of, is_normal_word, printable, split_named
from framewake.datasets.sheets import read_lines
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError

ABNORMAL = "abnormal"
_PRODUCT = re.compile(r"((?:[^/]+/)*?)train(?:ing)?/(?:good|ok|normal)/", re.IGNORECASE)
_UCSD_VIDEO = re.compile(r"((?:[^/]+/)*?)(train|test)/\2(\d{3})(?:\.\w+)?", re.IGNORECASE)
_UCSD_LINE = re.compile(r"TestVideoFile\s*\{(.*?)\}\s*\.gt_frame\s*=\s*\[?([^\];%]*)")
_RANGE = re.compile(r"([0-9]{1,9})(?::([0-9]{1,9}))?")


def _refuse_several(tree: Tree, homes: set[str], kind: str) -> None:
    if len(homes) > 1:
        raise FramewakeError(
            f"{tree.root} holds {len(homes)} {kind}: {examples(printable(home[:-1]) or '.' for home in homes)}. "
            "What is normal differs between them, so each needs a dataset of its own. "
            f"Add one folder at a time, such as {printable(str(tree.root / min(homes)))}."
        )


def _products(tree: Tree) -> set[str]:
    return {match[1] for folder in tree.folders if (match := _PRODUCT.fullmatch(folder))}


def is_mvtec(tree: Tree) -> bool:
    products = _products(tree)
    has_truth = any(is_ground_truth(base_name(folder[:-1])) for folder in tree.folders)
    return len(products) > 1 or (bool(products) and has_truth)


def read_mvtec(tree: Tree) -> Listing:
    """`train/good/`, and `test/` and perhaps `val/` with `good/` and a folder for each defect."""
    _refuse_several(tree, _products(tree), "products")
    return read_split_folders(tree)


def is_ucsd(tree: Tree) -> bool:
    homes = {match[1] for path in tree.media if (match := _UCSD_VIDEO.fullmatch(path))}
    # Anyone's class folders may hold `normal/train/train001.mp4`.
    return bool(homes) and not any(is_normal_word(name) for path in tree.media for name in folders_of(path))


def read_ucsd(tree: Tree) -> Listing:
    """`Train/Train001`, `Test/Test001` with its masks in `Test/Test001_gt`, and intervals in `Test/UCSDped2.m`."""
    matches = [match for path in tree.media if (match := _UCSD_VIDEO.fullmatch(path))]
    _refuse_several(tree, {match[1] for match in matches}, "scenes")
    annotation = tree.find(r"ucsd[^/]*\.m") or tree.find(r"test/[^/]*\.m")
    intervals = _ucsd_intervals(annotation[0]) if annotation else {}
    truths = {folder.lower(): folder[:-1] for folder, names in tree.folders.items() if names}
    videos: dict[str, Entry] = {}
    for match in matches:
        name = f"{match[1]}{match[2]}/{match[2]}{match[3]}".lower()
        if match[2].lower() == "train":
            entry = Entry(match[0], NORMAL, "train")
        elif annotation and int(match[3]) not in intervals:
            raise FramewakeError(f"{annotation[0]} has no line for '{printable(match[0])}'. Download it again.")
        else:
            own = intervals.get(int(match[3]), ())
            label = NORMAL if annotation and not own else ABNORMAL
            entry = Entry(match[0], label, "test", intervals=own, mask=truths.get(f"{name}_gt/", ""))
        videos.setdefault(name, entry)
    listing = Listing(tree.root, list(videos.values()))
    if not annotation and any(entry.split == "test" for entry in listing.entries):
        listing.warnings.append("Frames cannot be scored without UCSDped1.m or UCSDped2.m. Put it in Test/.")
    if strays := set(tree.media).difference(*((entry.id, entry.mask) for entry in listing.entries)):
        listing.notes.append(f"Left out as not UCSD's, or as second copies: {examples(map(printable, strays))}.")
    return listing


def _ucsd_intervals(path: Path) -> dict[int, tuple[tuple[int, int], ...]]:
    """By the test video's number, from lines such as `TestVideoFile{end+1}.gt_frame = [5:90, 140:200];`."""
    found: dict[int, tuple[tuple[int, int], ...]] = {}
    for number, line in read_lines(path):
        for index, ranges in _UCSD_LINE.findall(line.partition("%")[0]):
            intervals = []
            for text in re.sub(r"\s*:\s*", ":", ranges).replace(",", " ").split():
                match = _RANGE.fullmatch(text)
                if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
                    raise FramewakeError(f"{path}, line {number}: '{text}' is not a range of frames, such as 61:180.")
                intervals.append((int(match[1]), int(match[2] or match[1])))
            found[int(index) if index.strip().isdecimal() else max(found, default=0) + 1] = tuple(intervals)
    return found


def is_normal_only(tree: Tree) -> bool:
    """Whether the items lie in one folder, or all below one that is called normal, and nothing names a second class."""
    # With no medium given, `good/` and `bad/` full of photos pass for two videos.
    if any(is_normal_word(name) or split_named(name) for name in map(base_name, tree.media)):
        return False
    homes = {tuple(folders_of(path)) for path in tree.media}
    named = [any(map(is_normal_word, home)) for home in homes]
    if not any(named) and any(is_normal_word(base_name(folder[:-1])) for folder in tree.folders):
        return False  # the normal class is there, and empty
    if len(homes) == 1:
        return True
    if any(split_named(name) in ("val", "test") for home in homes for name in home):
        return False
    if any(named):
        # A wrapper may be called normal too, with the classes below it, and `good` may stand beside `normal`.
        return len({tuple(filter(is_normal_word, home)) for home in homes}) == 1
    return is_normal_word(tree.root.name)


def read_normal_only(tree: Tree) -> Listing:
    listing = Listing(tree.root, [Entry(path, NORMAL) for path in tree.media])
    if hint := csv_hint(tree):
        listing.warnings.append(f"Every item is taken as normal.{hint}")
    return listing
