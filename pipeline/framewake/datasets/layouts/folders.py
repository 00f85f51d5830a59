"""A folder for each class, with or without a folder for each split."""

from collections import Counter, defaultdict

from framewake.datasets.filenames import is_media, suffix
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import NORMAL, Split
from framewake.datasets.names import (
    base_name,
    folder_label,
    folders_of,
    is_container,
    is_normal_word,
    means_unlabelled,
    printable,
    split_named,
    splits_in,
    words_of,
)
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError
from framewake.params.dataset import FIXED_MEDIA


def fitting_folder_layouts(tree: Tree) -> list[str]:
    """`split-folders`, `class-folders`, or both where the folder can be read either way."""
    paths = _sorted_into_folders(tree.media)
    inner = _by_folder(paths, top := _top_folder(tree, paths))
    below = {name: set(_by_folder(paths, f"{top}{name}/")) for name, paths in inner.items()}
    if inner and all(map(_split_of, inner)):
        return ["split-folders" if _are_splits(below) else "class-folders"]
    # A folder named `train` that holds its images directly is a class: trains, beside buses and cars.
    # So is one that holds splits, unless an archive doubled it.
    if any(
        _split_of(name) and (inside == {name} or not all(map(split_named, inside))) for name, inside in below.items()
    ):
        return ["split-folders", "class-folders"]
    return ["class-folders"]


def _sorted_into_folders(paths: list[str]) -> list[str]:
    """Without the files in or below a folder such as `unlabelled`."""
    folders = {path.rpartition("/")[0] for path in paths}
    unsorted = {folder for folder in folders if any(map(means_unlabelled, folder.split("/")))}
    return [path for path in paths if path.rpartition("/")[0] not in unsorted] if unsorted else paths


def _are_splits(below: dict[str, set[str]]) -> bool:
    """Whether folders with a split's word in their names are splits, and not `freight_train` and `toy_train`."""
    classes = [{folder for folder in folders if not split_named(folder)} for folders in below.values()]
    if any(classes):
        shared = sum(map(len, classes)) > len(set().union(*classes))
        return shared or len(set(map(_split_of, below))) > 1 or any(map(split_named, below))
    # With no class folders, splits are named alike: `seg_train` and `seg_test`.
    alike = defaultdict(set)
    for name in below:
        words = (word for word in words_of(name.lower()) if not split_named(word))
        alike["" if split_named(name) else " ".join(words)].add(_split_of(name))
    return any(len(splits) > 1 for splits in alike.values())


def read_class_folders(tree: Tree, paths: list[str] | None = None, *, by_leaf: bool = False) -> Listing:
    """`<class>/.../<item>`, or `<class>/<split>/.../<item>`. `paths` picks a part of the tree's media."""
    paths = paths or tree.media
    top = _top_folder(tree, labelled := _sorted_into_folders(paths))
    entries, inner_names = [], []
    for name, members in _by_folder(labelled, top).items():
        inner = _by_folder(members, f"{top}{name}/")
        splits = {path: split for folder in inner if (split := split_named(folder)) for path in inner[folder]}
        label = folder_label(name)
        entries += [Entry(path, label, splits.get(path)) for path in members]
        inner_names.append({folder for folder in inner if not split_named(folder)})
    listing = _listing(tree, paths, entries, [top], by_leaf=by_leaf)
    if not by_leaf and len(inner_names) > 1 and len(shared := set.intersection(*inner_names)) > 1:
        listing.warnings.append(
            f"Every class folder holds the folders {examples(map(printable, shared))}. If those are the classes, give "
            "the path of one folder above them, or a manifest CSV."
        )
    return listing


def read_split_folders(tree: Tree, paths: list[str] | None = None, *, by_leaf: bool = False) -> Listing:
    """`<split>/<class>/.../<item>`, where an archive may have doubled the split's folder."""
    paths = paths or tree.media
    labelled = _sorted_into_folders(paths)
    homes = _split_homes(labelled, _top_folder(tree, labelled))
    if not homes:  # a lone split's folder passes for a wrapper
        return read_class_folders(tree, paths, by_leaf=by_leaf)
    entries, unsorted, notes = [], [], []
    for home, (name, split, members) in homes.items():
        classes = _by_folder(members, home)
        for folder, items in classes.items():
            label = folder_label(folder)
            entries += [Entry(path, label, split) for path in items]
        if not classes and split_named(name) == "train" and tree.rules.has_normal_class and not _are_classes(members):
            unsorted += members
            notes.append(f"'{printable(home)}' has no class folders, so all that it holds is taken as normal.")
    normal = min(filter(is_normal_word, {entry.label for entry in entries}), default=NORMAL)
    entries += [Entry(path, normal, "train") for path in unsorted]
    listing = _listing(tree, paths, entries, list(homes), by_leaf=by_leaf)
    listing.notes += notes
    splits = {path: split for _, split, members in homes.values() for path in members}
    for entry in listing.entries:
        entry.split = splits.get(entry.id)
    for split in sorted(set(splits.values()) - {entry.split for entry in entries}) if entries else ():
        listing.warnings.append(f"The {split} labels are missing: that folder has no class folders.")
    return listing


def _split_homes(paths: list[str], top: str) -> dict[str, tuple[str, Split, list[str]]]:
    """Where each split's class folders lie, with the split folder's name, its split and its items."""
    inner = _by_folder(paths, top)
    below = {name: set(_by_folder(members, f"{top}{name}/")) for name, members in inner.items()}
    classes = {folder for folders in below.values() if len(folders) > 1 for folder in folders}
    homes = {}
    for name, members in inner.items():
        if split := _split_of(name):
            home = f"{top}{name}/"
            if below[name] == {name}:
                home += f"{name}/"
            while len(folders := _by_folder(members, home)) == 1:
                (only,) = folders
                if only in classes or not (
                    is_container(only) or only.lower() == "unknown" or split_named(only) == split
                ):
                    break
                home += f"{only}/"
            homes[home] = name, split, members
    return homes


def read_folders(tree: Tree, *, by_leaf: bool = False) -> Listing:
    """Class folders, with or without splits. `by_leaf` takes the deepest folders as the classes."""
    read = read_split_folders if "split-folders" in fitting_folder_layouts(tree) else read_class_folders
    return read(tree, by_leaf=by_leaf)


def read_merged_folders(tree: Tree) -> Listing:
    """Folders whose split is set aside, so that one is drawn."""
    listing = read_folders(tree)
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
        beside = _has_files(tree, top)
        is_begun = any(map(means_unlabelled, beside)) or any(map(is_media, tree.folders.get(top, ())))
        is_class = not all(beside.values()) or (is_begun and not tree.rules.has_normal_class)
        if is_class and not is_container(name) and not _by_folder(paths, f"{top}{name}/"):
            break  # the only class so far, beside empty folders or files that have none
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
    splits = splits_in(folder)
    return splits.pop() if len(splits) == 1 else None


def csv_hint(tree: Tree) -> str:
    """For a folder whose labels are not in its folders' names."""
    found = [printable(path) for path in tree.other_files if suffix(path) in (".csv", ".tsv")]
    return f" The folder holds {examples(found)}: if the labels are there, give that file's path." if found else ""


def _listing(tree: Tree, paths: list[str], entries: list[Entry], homes: list[str], *, by_leaf: bool) -> Listing:
    """Account for all that the class folders in `homes` do not supply."""
    kind = "images" if tree.stills else "videos"
    if not entries and not tree.rules.keeps_unlabelled:
        hint = "" if tree.stills else " A folder of images counts as one video."
        if hint and tree.rules.dataset.task not in FIXED_MEDIA:
            hint += " For photos, give --medium image (the key `medium`)."
        lists = ", or few-shot lists with --splits" if tree.rules.splits_by_class else ""
        raise FramewakeError(
            f"{tree.root} has {kind}, such as '{printable(paths[0])}', but not in two or more class folders.{hint} "
            f"Put them in a folder for each class, or give a CSV with the columns path and label{lists}."
            + csv_hint(tree)
        )
    listing = Listing(tree.root, list(entries))
    labels = {entry.label for entry in entries}
    beside = (each for home in homes for each in _has_files(tree, home).items())
    unused = [(folder_label(name), filled) for name, filled in beside if not means_unlabelled(name)]
    foreign = {label for label, filled in unused if filled} - labels
    listing.empty_folders = {label for label, _ in unused} - labels - foreign
    if foreign := foreign - {folder_label(name) for mask in tree.masks for name in folders_of(mask)}:
        listing.warnings.append(f"These folders hold no {kind}, and are not classes: {examples(foreign)}.")
    if others := [path for home in homes for inner in _by_folder(tree.other_files, home).values() for path in inner]:
        kinds = {printable(suffix(path) or base_name(path)) for path in others}
        listing.notes.append(f"Ignored {counted(len(others), 'file')} of other types: {examples(kinds)}.")
    if by_leaf:
        _label_by_leaf(entries, homes)
    elif not tree.rules.has_normal_class:
        _mention_leaves(listing, homes)
    listing.entries += [Entry(path, "") for path in sorted(set(paths).difference(entry.id for entry in entries))]
    if not entries and not tree.stills and not all(map(is_media, paths)):
        listing.warnings.append("A folder of images counts as one video. For photos, use the task images.")
    return listing


def _leaves(entries: list[Entry], homes: list[str]) -> list[str]:
    """Each item's folder as a path from its class's on, without a split's. The class folders lie in `homes`."""
    known: dict[str, str] = {}
    leaves = []
    for entry in entries:
        if (folder := entry.id.rpartition("/")[0]) not in known:
            home = next(home for home in homes if entry.id.startswith(home))
            deeper = [name for name in folders_of(entry.id[len(home) :])[1:] if not split_named(name)]
            known[folder] = "/".join([entry.label, *map(folder_label, deeper)])
        leaves.append(known[folder])
    return leaves


def _label_by_leaf(entries: list[Entry], homes: list[str]) -> None:
    """Label each item by its own folder. Namesakes, as in `apple/red` and `pepper/red`, go by their paths."""
    leaves = _leaves(entries, homes)
    places = {(entry.split, leaf) for entry, leaf in zip(entries, leaves, strict=True)}
    uses = Counter((split, base_name(leaf)) for split, leaf in places)
    shared = {name for (_, name), count in uses.items() if count > 1}
    for entry, leaf in zip(entries, leaves, strict=True):
        entry.label = leaf if base_name(leaf) in shared else base_name(leaf)


def _mention_leaves(listing: Listing, homes: list[str]) -> None:
    """Say that deeper folders may be the real classes: in a note, or in a warning where they hold most items."""
    leaves = _leaves(listing.entries, homes)
    classes, distinct = {entry.label for entry in listing.entries}, set(leaves)
    if len(distinct) > len(classes):
        most = 2 * sum(leaf not in classes for leaf in leaves) > len(leaves)
        (listing.warnings if most else listing.notes).append(
            f"The class folders hold deeper folders, such as {examples(distinct - classes)}. If those are the classes, "
            f"--layout leaf-folders takes them: {len(distinct):,} classes in place of {len(classes):,}."
        )
