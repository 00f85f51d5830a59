"""Which layout a dataset is in."""

import re
from functools import partial
from pathlib import Path

from framewake.datasets.filenames import IMAGE_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES, suffix
from framewake.datasets.layouts import folders
from framewake.datasets.layouts.combine import LISTED, combine
from framewake.datasets.layouts.lists import Lists
from framewake.datasets.layouts.manifest_csv import read_manifest_csv, use_group_column
from framewake.datasets.layouts.manifest_files import FileFinder, check_frame_counts, lacks_files
from framewake.datasets.listing import Listing, counted, examples
from framewake.datasets.masks import by_mask_folder
from framewake.datasets.names import printable
from framewake.datasets.own_labels import apply_own_labels
from framewake.datasets.rules import Layout, Rules
from framewake.datasets.tree import Tree, live_photo_films, walk
from framewake.errors import FramewakeError, suggest
from framewake.params.dataset import FIXED_MEDIA, Medium

MANIFEST = "manifest"
_MANIFEST_NAME = "manifest.csv"
_GENERATED = ("features", "labels", "runs", "results")  # a workspace's own folders, whose figures are not data
_LIST_FOLDER = re.compile("^anno|^meta|^label|list|split|truth", re.IGNORECASE)
_OF_PHOTOS = " If it holds photos, give --medium image (the key `medium`)."
_ARCHIVES = frozenset({".7z", ".gz", ".rar", ".tar", ".tgz", ".zip"})
# These take the split and the groups from any lists in the folder.
_FOLDER_LAYOUTS = {
    "class-folders": Layout("a folder for each class", folders.read_class_folders),
    "split-folders": Layout("class folders in train/, val/ and test/", folders.read_split_folders),
    "leaf-folders": Layout("the deepest folders are the classes", partial(folders.read_folders, by_leaf=True)),
    LISTED: Layout("the labels in the folder's lists", folders.read_folders),
}
_MERGED = {"merged-folders": Layout("class folders, with a split that is drawn anew", folders.read_merged_folders)}


def manifest_file(source: Path, layout: str | None) -> Path | None:
    """The CSV that a dataset is read by, unless it is read by its folders."""
    if not source.exists():
        raise FramewakeError(f"There is no file or folder {source}. Check the dataset's path.")
    if source.is_dir():
        named = source / _MANIFEST_NAME
        return named if layout == MANIFEST or (not layout and named.is_file()) else None
    if suffix(source.name) in _ARCHIVES | IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        raise FramewakeError(f"{source} is not a dataset's folder or a manifest CSV. Give one, and unpack any archive.")
    return source


def walk_dataset(source: Path, rules: Rules, workspace: Path | None, *, stills: bool) -> Tree:
    generated = [workspace, *(workspace / folder for folder in _GENERATED)] if workspace else []
    return walk(source, rules, generated, stills=stills)


def find_listed_files(listing: Listing, manifest: Path, rules: Rules, workspace: Path | None, *, stills: bool) -> None:
    """Complete a CSV's paths, if they lack their folder or their extension."""
    if lacks_files(listing):
        tree = walk_dataset(listing.root, rules, workspace, stills=stills)
        # In `annotations/`, the pictures of the listed names are masks. The photos lie beside that folder.
        if _LIST_FOLDER.search(tree.root.name) and not by_mask_folder(tree.media).get(""):
            tree = walk_dataset(tree.root.parent, rules, workspace, stills=stills)
            listing.root = tree.root
        FileFinder(tree).complete(listing, manifest)
    check_frame_counts(listing)


def read_listing(
    rules: Rules,
    source: Path,
    workspace: Path,
    former: str,
    *,
    find_files: bool = False,
    labels: Path | None = None,
) -> tuple[str, Listing]:
    """The layout's name, and what it lists. `former` is the last scan's layout, if there was one.

    Without `find_files`, a CSV's paths stay as written, as suits the labels of imported features. `labels` is the
    file that overrides the dataset's labels.
    """
    name, listing = _read(rules, source, workspace, former, find_files=find_files)
    if labels:
        apply_own_labels(listing, labels, has_tags=rules.has_tags)
    if not rules.has_labels and listing.former_labels:
        raise FramewakeError(
            f"{labels} gives labels, but the task {rules.dataset.task} takes none. "
            "Set `task` to images, videos or tags."
        )
    use_group_column(listing, source, rules)
    if not rules.keeps_unlabelled and (unlabelled := [entry.id for entry in listing.entries if not entry.label]):
        if len(unlabelled) == len(listing.entries):
            raise FramewakeError(
                f"No file in {source} has a label. Put them in a folder for each class, or give a CSV with the "
                "columns path and label."
            )
        listing.warnings.append(f"Files with no label are left out: {examples(map(printable, unlabelled))}.")
        listing.entries = [entry for entry in listing.entries if entry.label]
    return name, listing


def _read(rules: Rules, source: Path, workspace: Path, former: str, *, find_files: bool) -> tuple[str, Listing]:
    dataset, name = rules.dataset, rules.layout
    lists = workspace / Path(dataset.splits).expanduser() if dataset.splits else None
    layouts = (_FOLDER_LAYOUTS | _MERGED if rules.has_labels else {}) | rules.layouts(lists)
    choices = [MANIFEST, *layouts]
    if name and name not in choices:
        raise FramewakeError(f"There is no layout '{name}' for the task {dataset.task}. {suggest(name, choices)}")
    manifest = manifest_file(source, name or (LISTED if lists else None))

    medium = "image" if dataset.has_stills else "video"
    if name in layouts and (needed := layouts[name].medium) not in (None, medium):
        raise FramewakeError(f"The layout {name} holds {needed}s. Give --medium {needed} (the key `medium`).")
    layouts = {name: layout for name, layout in layouts.items() if layout.medium in (None, medium)}

    if manifest:
        _refuse_lists(MANIFEST, lists)
        listing = _read_manifest(manifest, rules)
        if find_files:
            find_listed_files(listing, manifest, rules, workspace, stills=dataset.has_stills)
        return MANIFEST, listing

    tree = walk_dataset(source, rules, workspace, stills=dataset.has_stills)
    if not tree.media:
        raise FramewakeError(f"{source} holds no {medium}s. {_hint(tree)}")
    name, listing = _read_folder(tree, layouts, former, lists)
    if not listing.entries:
        raise FramewakeError(f"No file in {source} is one that the layout {name} lists. Check the path and the layout.")
    listing.notes.insert(0, f"Layout: {name} ({layouts[name].about}).")
    listing.warnings += tree.warnings
    listing.notes += _ignored_videos(tree)
    listing.masks = tree.masks
    if not rules.has_normal_class and (masks := tree.masks.difference(entry.id for entry in listing.entries)):
        listing.notes.append(
            f"Left out {counted(len(masks), 'mask')} with the names of photos: {examples(map(printable, masks))}. "
            "A CSV with the columns path and label can list them as photos."
        )
    return name, listing


def _read_folder(tree: Tree, layouts: dict[str, Layout], former: str, lists: Path | None) -> tuple[str, Listing]:
    """A benchmark's layout knows its own annotation files. Other folders are read together with the lists in them."""
    asked = tree.rules.layout
    fitting = [asked] if asked else [name for name, layout in layouts.items() if layout.fits and layout.fits(tree)]

    def by_folders(part: Tree) -> tuple[str, Listing]:
        name, notes = (asked, []) if asked else _recognise(part, layouts, fitting, former)
        listing = layouts[name].read(part)
        listing.notes += notes
        return name, listing

    if set(fitting) <= _FOLDER_LAYOUTS.keys():
        return combine(tree, Lists(tree, lists), asked, by_folders)
    name, listing = by_folders(tree)
    if not layouts[name].takes_splits:
        _refuse_lists(name, lists)
    return name, listing


def _read_manifest(path: Path, rules: Rules) -> Listing:
    if rules.layout not in (None, MANIFEST):
        raise FramewakeError(f"The layout {rules.layout} is one of folders, but {path} is a file. Give the folder.")
    listing = read_manifest_csv(path, rules, stills=rules.dataset.has_stills)
    if not listing.entries:
        raise FramewakeError(f"{path} lists no files. Add a row for each.")
    listing.notes.insert(0, f"Layout: {MANIFEST} (the rows of {printable(path.name)}).")
    return listing


def _recognise(tree: Tree, layouts: dict[str, Layout], fitting: list[str], former: str) -> tuple[str, list[str]]:
    """The one layout that fits, and notes on any that was passed over."""
    fitting, notes = tree.rules.recognise(tree, fitting, former)
    fitting = fitting or folders.fitting_folder_layouts(tree)
    if len(fitting) > 1:
        choices = " or ".join(f"{name} ({layouts[name].about})" for name in fitting)
        raise FramewakeError(
            f"{tree.root} can be read in more than one way. Choose with --layout (the key `layout`): {choices}."
            + (_OF_PHOTOS if not tree.stills and fits_medium(tree, "image") else "")
        )
    return fitting[0], notes


def fits_medium(tree: Tree, medium: Medium) -> bool:
    """Whether the folder is laid out like a benchmark that has only this medium."""
    return any(own.medium == medium and own.fits and own.fits(tree) for own in tree.rules.layouts().values())


def _refuse_lists(layout: str, lists: Path | None) -> None:
    if lists:
        raise FramewakeError(
            f"The layout {layout} takes no lists. Remove --splits (the key `splits`), or give another --layout."
        )


def _ignored_videos(tree: Tree) -> list[str]:
    videos = set(tree.with_suffix(VIDEO_SUFFIXES - IMAGE_SUFFIXES)) if tree.stills else set()
    films = live_photo_films(tree) if videos else set()
    kinds = {"Live Photo film": films, "video": videos - films}
    return [
        f"Ignored {counted(len(paths), kind)}: {examples(map(printable, paths))}."
        for kind, paths in kinds.items()
        if paths
    ]


def _hint(tree: Tree) -> str:
    kinds = {printable(suffix(name)) for names in tree.folders.values() for name in names} - {""}
    either = tree.rules.dataset.task not in FIXED_MEDIA
    if kinds & VIDEO_SUFFIXES:
        remedy = "give --medium video (the key `medium`)" if either else "use the task videos, actions or anomaly"
        return f"It holds videos: {remedy}."
    if kinds & IMAGE_SUFFIXES and tree.stills:
        return "It holds only masks. Give the folder above it."
    if kinds & IMAGE_SUFFIXES:
        remedy = "give --medium image (the key `medium`)" if either else "use the task images"
        return f"It holds images: {remedy}, or put each video's frames in a folder of its own."
    if kinds & RAW_SUFFIXES:
        return "It holds camera raw files: export them as JPEG or TIFF."
    if kinds & _ARCHIVES:
        return "Unpack its archives first."
    return f"Its files are of the types {examples(kinds)}. Check the path." if kinds else "Check the path."
