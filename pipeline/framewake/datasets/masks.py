"""Masks of anomalies: telling them from pictures, and finding the picture that each belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable

from framewake.datasets.filenames import suffix
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.names import base_name, composed, folders_of, is_normal_word, loose, printable, split_named

_ENDING = re.compile(r"[ _.-](?:mask|gt|label|seg|segmentation)$")
_POSSIBLE_FOLDERS = frozenset({"mask", "masks", "gt", "labels", "annotations"})  # each could also name a class
_PHOTOS = frozenset({".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".webp"})
_LOSSLESS = frozenset({".bmp", ".gif", ".pgm", ".png", ".tif", ".tiff"})


def _stem(path: str) -> str:
    """A file's path without the extension, in one spelling."""
    return composed(path[: len(path) - len(suffix(path))]).casefold()


def _picture_name(mask: str) -> str:
    return _ENDING.sub("", base_name(_stem(mask)))


def is_ground_truth(folder: str) -> bool:
    return loose(folder) in ("groundtruth", "groundtruths")


def _masks_beside(paths: list[str]) -> set[str]:
    """The files such as `1.png` beside `1.jpg`, and `1_mask.png` beside either."""
    lossless = [(path, _stem(path)) for path in paths if suffix(path) in _LOSSLESS]
    if not lossless:
        return set()
    photos = {_stem(path) for path in paths if suffix(path) in _PHOTOS}
    stems = photos.union(stem for _, stem in lossless)
    return {
        path for path, stem in lossless if stem in photos or (stem != (bare := _ENDING.sub("", stem)) and bare in stems)
    }


def is_mask_folder(folder: str) -> bool:
    """Whether a folder's name may announce masks."""
    return folder.lower() in _POSSIBLE_FOLDERS or is_ground_truth(folder)


def find_masks(paths: list[str]) -> set[str]:
    """The masks among pictures: those beside their pictures, and those in folders that are named for them."""
    masks = _masks_beside(paths)
    folders = defaultdict(list)
    for path in paths:
        folders[path.rpartition("/")[0]].append(path)
    possible, others = defaultdict[str, list[str]](list), list[str]()
    for folder, members in folders.items():
        names = folder.split("/")
        if any(map(is_ground_truth, names)):
            masks.update(members)
        elif name := next(filter(is_mask_folder, names), None):
            possible[name] += members
        elif not any(map(is_normal_word, names)):
            others += members
    names_of_others = {base_name(_stem(path)) for path in others} if possible else set()
    for members in possible.values():
        if any(suffix(path) in _LOSSLESS and _picture_name(path) in names_of_others for path in members):
            masks.update(members)
    return masks


def pair_masks(listing: Listing, masks: set[str]) -> None:
    """Give each abnormal picture the mask of its name. Types of anomaly may repeat names, so the folders count too."""
    if not masks:
        return
    named = defaultdict(list)
    for entry in listing.entries:
        if not is_normal_word(entry.label):
            named[base_name(_stem(entry.id))].append(entry)
    labels = {loose(entry.label) for entry in listing.entries}
    found, spare = defaultdict(list), []
    for mask in sorted(masks):
        # MVTec LOCO has a folder for each picture, with a mask for each of its faults.
        folder = base_name(mask.rpartition("/")[0]).casefold()
        candidates = named.get(folder) or named.get(base_name(_stem(mask))) or named.get(_picture_name(mask), [])
        if owner := _owner(mask, candidates, labels):
            found[owner.id].append(mask)
        elif not any(map(is_normal_word, folders_of(mask))):  # a normal picture's mask is blank
            spare.append(mask)
    for entry in listing.entries:
        if len(own := found.get(entry.id, [])) == 1:
            entry.mask = own[0]
        else:
            spare += own
    if spare:
        listing.warnings.append(
            f"Left out {counted(len(spare), 'mask')} that no picture has as its only one: "
            f"{examples(map(printable, spare))}. A manifest CSV's column mask pairs them."
        )
    if guessed := [e.mask for e in listing.entries if e.mask and _stem(e.mask) == _stem(e.id)]:
        listing.warnings.append(
            f"These files have the name of the photo beside them, and are taken for its mask: "
            f"{examples(map(printable, guessed))}. If they are copies, move them away."
        )


def _owner(mask: str, candidates: Iterable[Entry], labels: set[str]) -> Entry | None:
    """The candidate that shares most folders with a mask. MVTec's masks name no split, and are the test split's."""
    folders = set(map(loose, folders_of(mask)))
    splits = set(filter(None, map(split_named, folders_of(mask))))
    ranked = defaultdict(list)
    for entry in candidates:
        other_label = folders & labels and loose(entry.label) not in folders
        if not other_label and not (splits and entry.split and entry.split not in splits):
            ranked[len(folders.intersection(map(loose, folders_of(entry.id)))), entry.split == "test"].append(entry)
    best = ranked[max(ranked)] if ranked else []
    return best[0] if len(best) == 1 else None
