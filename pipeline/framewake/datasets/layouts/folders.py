"""A folder for each class, with or without a folder for each split."""

import re
from collections import defaultdict

from framewake.datasets.filenames import suffix
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import NORMAL, Split
from framewake.datasets.names import base_name, composed, folders_of, is_normal_word, printable, split_named
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError


def fitting_folder_layouts(tree: Tree) -> list[str]:
    """`split-folders`, `class-folders`, or both where the folder can be read either way."""
    inner = _by_folder(tree.media, top := _top_folder(tree, tree.media))
    if inner and all(map(_split_of, inner)):
        return ["split-folders"]
    # A folder named `train` that holds its images directly is a class: trains, beside buses and cars.
    if any(_split_of(name) and _by_folder(paths, f"{top}{name}/") for name, paths in inner.items()):
        return ["split-folders", "class-folders"]
    return ["class-folders"]


def read_class_folders(tree: Tree, paths: list[str] | None = None) -> Listing:
    """`<class>/.../<item>`, or `<class>/<split>/.../<item>`. `paths` picks a part of the tree's media."""
    paths = paths or tree.media
    top = _top_folder(tree, paths)
    entries, inner_names = [], []
    for name, members in _by_folder(paths, top).items():
        inner = _by_folder(members, f"{top}{name}/")
        splits = {path: split for folder in inner if (split := split_named(folder)) for path in inner[folder]}
        label = _label(name)
        entries += [Entry(path, label, splits.get(path)) for path in members]
        inner_names.append({folder for folder in inner if not split_named(folder)})
    listing = _listing(tree, paths, entries, [top])
    if len(inner_names) > 1 and len(shared := set.intersection(*inner_names)) > 1:
        listing.warnings.append(
            f"Every class folder holds the folders {examples(map(printable, shared))}. If those are the classes, give "
            "the path of one folder above them, or a manifest CSV."
        )
    return listing


def read_split_folders(tree: Tree, paths: list[str] | None = None) -> Listing:
    """`<split>/<class>/.../<item>`, where an archive may have doubled the split's folder."""
    paths = paths or tree.media
    top = _top_folder(tree, paths)
    entries, unsorted, homes, notes, present = [], [], [], [], set()
    for name, members in _by_folder(paths, top).items():
        if split := _split_of(name):
            home = f"{top}{name}/"
            if _by_folder(members, home).keys() == {name}:
                home += f"{name}/"
            classes = _by_folder(members, home)
            for folder, items in classes.items():
                label = _label(folder)
                entries += [Entry(path, label, split) for path in items]
            if not classes and split == "train" and tree.task == "anomaly" and not _are_classes(members):
                unsorted += members
                notes.append(f"'{printable(home)}' has no class folders, so all that it holds is taken as normal.")
            homes.append(home)
            present.add(split)
    if not homes:  # a lone split's folder passes for a wrapper
        return read_class_folders(tree, paths)
    normal = min(filter(is_normal_word, {entry.label for entry in entries}), default=NORMAL)
    entries += [Entry(path, normal, "train") for path in unsorted]
    listing = _listing(tree, paths, entries, homes)
    listing.notes += notes
    for split in sorted(present - {entry.split for entry in entries}):
        listing.warnings.append(f"The {split} labels are missing: that folder has no class folders, and is not used.")
    return listing


def read_merged_folders(tree: Tree) -> Listing:
    """Split folders whose split is set aside, so that one is drawn."""
    listing = read_split_folders(tree)
    for entry in listing.entries:
        entry.split = None
    return listing


def _are_classes(paths: list[str]) -> bool:
    """Whether what passes for folders of frames are class folders of photos."""
    return any(is_normal_word(base_name(path)) for path in paths)


def _by_folder(paths: list[str], home: str) -> dict[str, list[str]]:
    """The paths in and below each folder of `home`, by its name."""
    inner = defaultdict(list)
    for path in paths:
        if path.startswith(home) and (end := path.find("/", len(home))) >= 0:
            inner[path[len(home) : end]].append(path)
    return inner


def _top_folder(tree: Tree, paths: list[str]) -> str:
    """The folder of the classes or splits: below the wrappers that unpacking an archive leaves."""
    top = ""
    while len(inner := _by_folder(paths, top)) == 1:
        ((name, paths),) = inner.items()
        if not _by_folder(paths, f"{top}{name}/") and not all(_has_files(tree, top).values()):
            break  # one class beside empty ones
        top += f"{name}/"
    return top


def _has_files(tree: Tree, home: str) -> dict[str, bool]:
    """For each folder of `home`, whether there is any file in or below it."""
    filled: dict[str, bool] = defaultdict(bool)
    for folder, names in tree.folders.items():
        if folder.startswith(home) and folder != home:
            filled[folder[len(home) :].partition("/")[0]] |= bool(names)
    return filled


def _split_of(folder: str) -> Split | None:
    """The split that one of a name's words stands for, as in `seg_train` or `val_256`."""
    splits = set(filter(None, map(split_named, re.split(r"[\W\d_]+", folder))))
    return splits.pop() if len(splits) == 1 else None


def _label(folder: str) -> str:
    return composed(printable(folder))


def _listing(tree: Tree, paths: list[str], entries: list[Entry], homes: list[str]) -> Listing:
    """Account for all that the class folders in `homes` do not supply."""
    kind = "images" if tree.stills else "videos"
    if not entries:
        hint = "" if tree.stills else " A folder of images counts as one video."
        hint += " For photos, give --medium image (the key `medium`)." if hint and tree.task == "anomaly" else ""
        lists = ", or few-shot lists with --splits" if tree.task == "actions" else ""
        raise FramewakeError(
            f"{tree.root} has {kind}, such as '{printable(paths[0])}', but not in two or more class folders.{hint} "
            f"Put them in a folder for each class, or give a CSV with the columns path and label{lists}."
        )
    listing = Listing(tree.root, entries)
    if strays := set(paths) - {entry.id for entry in entries}:
        listing.notes.append(f"Left out, since they are in no class folder: {examples(map(printable, strays))}.")

    labels = {entry.label for entry in entries}
    unused = [(_label(name), filled) for home in homes for name, filled in _has_files(tree, home).items()]
    foreign = {label for label, filled in unused if filled} - labels
    listing.empty_folders = {label for label, _ in unused} - labels - foreign
    if foreign := foreign - {_label(name) for mask in tree.masks for name in folders_of(mask)}:
        listing.warnings.append(f"These folders hold no {kind}, and are not classes: {examples(foreign)}.")
    if others := [path for home in homes for inner in _by_folder(tree.other_files, home).values() for path in inner]:
        kinds = {printable(suffix(path) or base_name(path)) for path in others}
        listing.notes.append(f"Ignored {counted(len(others), 'file')} of other types: {examples(kinds)}.")
    return listing
