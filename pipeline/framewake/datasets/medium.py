"""Whether a dataset's items are stills or videos, as far as its files' names tell."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from framewake.datasets.filenames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_animation, suffix
from framewake.datasets.layouts.choose import find_listed_files, fits_medium, manifest_file, walk_dataset
from framewake.datasets.layouts.manifest_csv import read_manifest_csv
from framewake.datasets.listing import Listing, counted, examples
from framewake.datasets.masks import find_masks
from framewake.datasets.names import base_name, folders_of, is_normal_word, printable, split_named
from framewake.datasets.rules import Rules
from framewake.datasets.tree import Tree, live_photo_films
from framewake.errors import FramewakeError
from framewake.params import DatasetParams
from framewake.params.dataset import FIXED_MEDIA, Medium

_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)")
_STRAY = 0.1  # pictures for each video, up to which they are taken for figures and previews


def detect_medium(rules: Rules, source: Path, workspace: Path | None = None) -> Medium:
    """The medium that a folder or CSV suggests. One that reads both ways raises an error that asks for `--medium`.

    The folders that a `workspace` inside `source` generates are not looked at.
    """
    layout = rules.layouts().get(rules.layout or "")
    if medium := FIXED_MEDIA.get(rules.dataset.task) or (layout.medium if layout else None):
        return medium
    if manifest := manifest_file(source, rules.layout):
        listing = read_manifest_csv(manifest, rules)
        find_listed_files(listing, manifest, rules, workspace, stills=False)
        kinds = _kinds(listing)
        if kinds["image"] and kinds["video"]:
            raise _both_ways(manifest, f"it lists {_both(kinds['image'], kinds['video'])}")
        return "image" if kinds["image"] else "video"
    return _of_folder(walk_dataset(source, rules, workspace, stills=False))


def check_listed_medium(listing: Listing, dataset: DatasetParams) -> None:
    """Refuse a CSV whose files are mostly of the other medium, which would fail only once encoding has begun."""
    other: Medium = "video" if dataset.has_stills else "image"
    if not (wrong := _kinds(listing)[other]):
        return
    found = f"{counted(len(wrong), other)}, such as '{printable(wrong[0])}'"
    reads = f"the task {dataset.task} reads {'pictures' if dataset.has_stills else 'videos'}"
    if dataset.task in FIXED_MEDIA:
        remedy = "Use --task videos, actions or anomaly." if dataset.has_stills else "Use --task images or anomaly."
    else:
        reads, remedy = f"{reads} here", f"Give --medium {other} (the key `medium`)."
    if 2 * len(wrong) <= len(listing.entries):
        listing.warnings.append(f"The CSV lists {found}, but {reads}.")
    else:
        raise FramewakeError(f"The dataset's CSV lists {found}, but {reads}. {remedy}")


def _kinds(listing: Listing) -> dict[Medium, list[str]]:
    """The listed ids by medium. A GIF or another animation may be either, and so is in neither."""
    animated = any(
        is_animation(listing.root / entry.id) for entry in listing.entries[:: len(listing.entries) // 8 or 1]
    )
    kinds: dict[Medium, list[str]] = {"image": [], "video": []}
    for entry in listing.entries:
        ending = suffix(entry.id)
        if ending in IMAGE_SUFFIXES:
            is_either = ending in VIDEO_SUFFIXES or (animated and is_animation(listing.root / entry.id))
            kinds["image"] += [] if is_either else [entry.id]
        elif ending in VIDEO_SUFFIXES or (listing.root / entry.id).is_dir():
            kinds["video"].append(entry.id)
    return kinds


def _of_folder(tree: Tree) -> Medium:
    if fits_medium(tree, "video"):
        return "video"
    pictures = sorted(set(tree.with_suffix(IMAGE_SUFFIXES - VIDEO_SUFFIXES)).difference(tree.animations))
    videos = sorted(set(tree.with_suffix(VIDEO_SUFFIXES - IMAGE_SUFFIXES)) - live_photo_films(tree))
    if not pictures and not videos and (gifs := tree.with_suffix(IMAGE_SUFFIXES)):
        raise _both_ways(tree.root, f"'{printable(gifs[0])}' may be a picture or an animation")
    folders = defaultdict(list)
    for path in sorted(set(pictures) - find_masks(pictures)):
        folders[path.rpartition("/")[0]].append(base_name(path))
    framed = {folder for folder in set(tree.media) & folders.keys() if _is_sequence(folders[folder])}
    framed -= {folder for folder in framed if is_normal_word(name := base_name(folder)) or split_named(name)}
    if videos or not pictures:
        previews = {path.rpartition(".")[0] for path in videos}
        stills = [
            path
            for folder in sorted(folders.keys() - framed - (set() if any("/" not in v for v in videos) else {""}))
            for name in folders[folder]
            if (path := f"{folder}/{name}".lstrip("/")).rpartition(".")[0] not in previews
        ]
        if len(stills) > _STRAY * len(videos):
            raise _both_ways(tree.root, f"it holds {_both(stills, videos)}")
        return "video"
    if len(folders) < 2 or any(is_normal_word(base_name(folder)) for folder in folders):
        return "image"
    in_normal = Counter(any(map(is_normal_word, folders_of(folder))) for folder in folders)
    numbered = 2 * len(framed) > len(folders)
    if tree.rules.has_normal_class and in_normal[True] and in_normal[False]:
        if numbered and not (fits_medium(tree, "image") and find_masks(pictures)):
            return "video"  # folders of frames in class folders
    elif not numbered:
        return "image"
    raise _both_ways(
        tree.root,
        f"the folders {examples(map(printable, framed or folders))} may hold photos, or a video's frames each",
    )


def _is_sequence(names: list[str]) -> bool:
    """Whether most files are numbered in even steps, as frames are."""
    series = defaultdict(list)
    for match in filter(None, map(_LAST_NUMBER.fullmatch, names)):
        series[match[1], match[3]].append(int(match[2]))
    steps = Counter(later - earlier for numbers in series.values() for earlier, later in pairwise(sorted(numbers)))
    return bool(steps) and max(steps.values()) >= 0.8 * (len(names) - 1) and (len(names) > 2 or 1 in steps)


def _both(pictures: list[str], videos: list[str]) -> str:
    return (
        f"{counted(len(pictures), 'picture')}, such as '{printable(pictures[0])}', and "
        f"{counted(len(videos), 'video')}, such as '{printable(videos[0])}'"
    )


def _both_ways(source: Path, reason: str) -> FramewakeError:
    return FramewakeError(
        f"{source} can be read as stills or as videos: {reason}. Choose with --medium image or --medium video."
    )
