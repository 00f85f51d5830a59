"""Masks: telling them from pictures, and finding the picture that each belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable

from framewake.datasets.filenames import suffix
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.names import (
    base_name,
    composed,
    folders_of,
    is_container,
    is_normal_word,
    loose,
    name_words,
    printable,
    split_named,
)

_ENDING = re.compile(r"[ _.-](?:mask(?:_[0-9])?|gt|label|seg|segmentation|trimap)$")
_MAY_BE_MASK = re.compile(r"(?:[ _.-](?:mask|gt|label|seg|trimap)[^/]*|\.(?:bmp|gif|pgm|png|tiff?))$", re.IGNORECASE)
_MASK_WORD = (
    "(?:mask|gt|label|anno|annotation|seg|segmentation|trimap|outline|matte|silhouette|edges|contours|ground ?truth)s?"
)
_QUALIFIER = "(?:(?:defect|anomaly|binary|pixel|class|object|ng|train|val|test|image|img|png|map|[0-9]+)s?)"
# Each of these could also name a class. `with_mask` and `missing_label` always do.
_MASK_FOLDER = re.compile(rf"(?:(?:{_QUALIFIER}|{_MASK_WORD}) )*{_MASK_WORD}(?: {_QUALIFIER})*|.* ground ?truth")
_MASKLESS = re.compile(r"\b(?:no|non|not|un|without) ?(?:mask|label)")
_PHOTOS = frozenset({".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".webp"})
_LOSSLESS = frozenset({".bmp", ".gif", ".pgm", ".png", ".tif", ".tiff"})


def _stem(path: str) -> str:
    """A file's path without the extension, in one spelling."""
    return composed(path[: len(path) - len(suffix(path))]).casefold()


def _picture_name(mask: str) -> str:
    return _ENDING.sub("", base_name(_stem(mask)))


def is_ground_truth(folder: str) -> bool:
    return loose(folder) in ("groundtruth", "groundtruths")


def masks_beside(paths: list[str], *, same_name: bool) -> set[str]:
    """Files such as `1_mask.png` beside `1.jpg` or `1.png`, and with `same_name` also `1.png` beside `1.jpg`."""
    if not any(map(_MAY_BE_MASK.search, paths)):  # which spares a large set of JPEGs the rest
        return set()
    stems = {path: _stem(path) for path in paths}
    names, photos = set(stems.values()), {stem for path, stem in stems.items() if same_name and suffix(path) in _PHOTOS}
    return {
        path
        for path, stem in stems.items()
        if (stem in photos and suffix(path) in _LOSSLESS) or (stem != (bare := _ENDING.sub("", stem)) and bare in names)
    }


def by_mask_folder(paths: list[str]) -> dict[str, list[str]]:
    """The pictures by the outermost of their folders that is named like one of masks, or else under the empty name."""
    folders, found = defaultdict(list), defaultdict[str, list[str]](list)
    for path in paths:
        folders[path.rpartition("/")[0]].append(path)
    for folder, members in folders.items():
        found[next((name for name in folder.split("/") if _MASK_FOLDER.fullmatch(name_words(name))), "")] += members
    return found


def _mostly_named_like(members: list[str], pictures: list[str]) -> bool:
    names = {base_name(_stem(path)) for path in pictures}
    return 2 * sum(base_name(_stem(path)) in names or _picture_name(path) in names for path in members) > len(members)


def find_masks(paths: list[str]) -> set[str]:
    """The masks of anomalies: those beside their pictures, and those in folders that are named for them."""
    masks, folders = masks_beside(paths, same_name=True), by_mask_folder(paths)
    faulty = [path for path in folders.pop("", []) if not any(map(is_normal_word, folders_of(path)))]
    truth = [path for path in paths if "truth" in path.lower() and any(map(is_ground_truth, folders_of(path)))]
    # A type of anomaly may be called `label`, and then has a folder of masks too.
    types = {name for path in truth for name in folders_of(path)}
    for name, members in folders.items():
        if name not in types and _mostly_named_like(members, faulty):
            masks.update(members)
    return masks.union(truth)


def find_masks_among_classes(paths: list[str]) -> set[str]:
    """The masks and outlines that come with photos. A class may be called `mask`, and number its files as others do."""
    masks, folders = masks_beside(paths, same_name=False), by_mask_folder(paths)
    photos = folders.pop("", [])
    places = {place: set(place.split("/")) for place in {path.rpartition("/")[0] for path in photos}}
    homes = set().union(*places.values())
    wrappers = homes.intersection(*places.values(), *(folders_of(members[0]) for members in folders.values()))
    containers = {place for place, names in places.items() if any(map(is_container, names - wrappers))}
    contained = [path for path in photos if path.rpartition("/")[0] in containers]
    for name, members in folders.items():
        around = {folder for path in members for folder in folders_of(path) if not split_named(folder)} - {name}
        is_class = name in ("mask", "label") and any(_MASKLESS.search(name_words(home)) for home in homes)
        differs = set(map(suffix, members)).isdisjoint(map(suffix, photos)) or name.lower() not in ("mask", "label")
        repeats_classes = any(folders_of(path)[-1] in around & homes for path in members)
        if not is_class and (differs or contained or repeats_classes) and _mostly_named_like(members, photos):
            masks.update(members)
    # Beside `images/` of JPEGs, PNGs of the same names are drawn from them, whatever their folder is called.
    if contained and all(suffix(path) in _PHOTOS for path in contained):
        drawn = [path for path in photos if suffix(path) in _LOSSLESS]
        masks.update(drawn if _mostly_named_like(drawn, contained) else ())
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
