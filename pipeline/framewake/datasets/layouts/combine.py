"""Joining what a dataset's lists say with what its folders say."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from framewake.datasets.filenames import suffix
from framewake.datasets.layouts.lists import Lists
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import Split
from framewake.datasets.names import (
    bare_name,
    base_name,
    folder_label,
    is_container,
    name_prefix,
    printable,
    split_named,
    splits_in,
)
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError

LISTED = "lists"  # the layout whose labels come from the lists


def combine(
    tree: Tree, lists: Lists, layout: str | None, read_folders: Callable[[Tree], tuple[str, Listing]]
) -> tuple[str, Listing]:
    """The layout's name and its listing. `layout` is the user's choice, which says where the labels come from."""
    listed, told = lists.entries, lists.listing
    paths = _wanted_paths(tree, listed)
    labels = {path: entry.label for path, entry in listed.items() if entry.label and layout in (None, LISTED)}
    fault = next(iter(lists.faults.values()), told.label_fault)
    try:
        name, listing = read_folders(tree.only(paths))
    except FramewakeError as error:
        if not labels:
            raise fault or error from None
        name, listing = LISTED, Listing(tree.root, [])
    by_folder = {entry.id: entry for entry in listing.entries}
    classes = {entry.label for entry in listing.entries} - {""}
    has_classes = len(classes) > 1 and not all(map(is_container, classes))
    if not labels and layout == LISTED:
        raise fault or FramewakeError(f"No list in {tree.root} gives labels. Give its path, or leave out --layout.")
    if fault and not layout and not (labels or has_classes):
        raise fault
    # The folders could be read without it, but a list with one of these names most likely says something else.
    for file, unread in lists.faults.items() if not layout and not listed else ():
        if file.stem.lower() in ("metadata", "labels") or splits_in(file.stem):
            raise FramewakeError(f"{unread} To go by the folders alone, give --layout {name}.")

    folder_labels = {path: by_folder[path].label for path in labels if path in by_folder and has_classes}
    same = _translation((label, labels[path]) for path, label in folder_labels.items() if label)
    names = _class_names(labels, listed, folder_labels)
    if any(folder_labels.values()) and not (layout or same or names):
        conflict = (
            f"{tree.root} has folders such as {examples(classes)}, but {examples(lists.files)} gives other labels, "
            f"such as {examples(set(labels.values()))}."
        )
        # Hugging Face's image folders take their labels from `metadata`, whatever the folders are called.
        is_metadata = any(base_name(file).lower().startswith("metadata.") for file in lists.files)
        if told.label_is_guess and not is_metadata:
            labels = {}
            listing.warnings.append(f"{conflict} The folders are used; --layout {LISTED} takes those labels instead.")
        elif told.label_is_guess or not is_metadata:
            raise FramewakeError(
                f"{conflict} Choose with --layout (the key `layout`): {LISTED} (the labels in the lists) or {name} "
                "(the folders' names)."
            )

    if labels:
        if not any(folder_labels.values()):  # the lists label what lies in no class folder, as a flat `test/`
            same = {label: label for label in classes}
        entries = []
        for path in paths:
            own = by_folder.get(path, Entry(path, ""))
            entry = listed.get(path, own)
            label = labels.get(path) or (same.get(own.label, "") if has_classes else "")
            entries.append(replace(entry, label=names.get(label, label), split=entry.split or own.split))
        name, listing = LISTED, Listing(tree.root, entries)
    elif listed:
        splits = {entry.split for entry in listed.values()} - {None}
        rest: Split | None = "train" if splits and "train" not in splits else None
        for entry in listing.entries:
            own = listed.get(entry.id, Entry("", ""))
            entry.split, entry.group = own.split or entry.split or rest, own.group

    listing.warnings += [f"A list is not used. {error}" for error in lists.faults.values()]
    has_groups = told.sources or any(entry.group for entry in listed.values())
    gives = {"labels": labels, "split": any(entry.split for entry in listed.values()), "groups": has_groups}
    if what := " and ".join(word for word, given in gives.items() if given):
        listing.notes += [f"Read the {what} from {examples(lists.files)}.", *told.notes]
        listing.warnings += told.warnings
        listing.sources = told.sources
    if left_out := set(tree.media).difference(paths):
        listing.notes.append(
            f"Left out {counted(len(left_out), 'file')} that the lists do not name: "
            f"{examples(map(printable, left_out))}."
        )
    return name, listing


def _wanted_paths(tree: Tree, listed: dict[str, Entry]) -> list[str]:
    """The listed files, and those others that are neither copies of them nor omitted from a complete split."""
    if not listed:
        return tree.media
    splits, names = {entry.split for entry in listed.values()} - {None}, set(map(bare_name, listed))
    kinds, is_complete = set(map(suffix, listed)), "train" in splits and len(splits) > 1

    def is_wanted(path: str) -> bool:
        if path in listed:
            return bool(listed[path].split) or not is_complete
        if splits_in(path.rpartition("/")[0]) - splits:
            return True
        return not is_complete and (bare_name(path) not in names or suffix(path) in kinds)

    return list(filter(is_wanted, sorted({*tree.media, *listed})))


def _translation(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The pairs as a mapping, if they match names one to one."""
    distinct = set(pairs)
    mapping = dict(distinct)
    return mapping if len(distinct) == len(mapping) == len(set(mapping.values())) else {}


def _class_names(labels: dict[str, str], listed: dict[str, Entry], folder_labels: dict[str, str]) -> dict[str, str]:
    """Names for classes that the lists only number: from the folders that they write, or the files' own."""

    def folder(path: str) -> str:
        return folder_label(base_name(path.rpartition("/")[0]))

    ways: tuple[Callable[[str], str], ...] = (
        lambda path: folder(listed[path].written),
        lambda path: folder_labels.get(path, ""),
        folder,
        name_prefix,
    )
    for name_of in ways if all(label.isdecimal() for label in labels.values()) else ():
        names = _translation((label, name_of(path)) for path, label in labels.items())
        if len(names) > 1 and all(name and not is_container(name) and not split_named(name) for name in names.values()):
            return names
    return {}
