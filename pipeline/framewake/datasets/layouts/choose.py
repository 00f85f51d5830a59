"""Which layout a dataset is in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from framewake.datasets.filenames import IMAGE_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES, suffix
from framewake.datasets.layouts import anomaly_sets, folders
from framewake.datasets.layouts import image_benchmarks as images
from framewake.datasets.layouts.action_benchmarks import (
    CLIP_NAMES,
    is_action_benchmark,
    objection,
    read_action_benchmark,
)
from framewake.datasets.layouts.combine import LISTED, combine
from framewake.datasets.layouts.few_shot_lists import read_few_shot_lists
from framewake.datasets.layouts.lists import Lists
from framewake.datasets.layouts.manifest_csv import read_manifest_csv
from framewake.datasets.layouts.manifest_files import FileFinder, check_frame_counts, lacks_files
from framewake.datasets.layouts.manifest_groups import use_group_column
from framewake.datasets.layouts.msad import is_msad, read_msad
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.masks import by_mask_folder, pair_masks
from framewake.datasets.names import printable
from framewake.datasets.own_labels import apply_own_labels
from framewake.datasets.published import BENCHMARKS
from framewake.datasets.tree import Tree, live_photo_films, walk
from framewake.errors import FramewakeError, suggest
from framewake.params import DatasetParams, Task
from framewake.params.dataset import Medium

MANIFEST, LISTS, MSAD, NORMAL_ONLY = "manifest", "few-shot-lists", "msad", "normal-only"
_MANIFEST_NAME = "manifest.csv"
_GENERATED = ("features", "labels", "runs", "results")  # a workspace's own folders, whose figures are not data
_LIST_FOLDER = re.compile("^anno|^meta|^label|list|split|truth", re.IGNORECASE)
_OF_PHOTOS = " If it holds photos, give --medium image (the key `medium`)."
_ARCHIVES = frozenset({".7z", ".gz", ".rar", ".tar", ".tgz", ".zip"})


@dataclass(frozen=True)
class _Layout:
    about: str
    read: Callable[[Tree], Listing]
    task: Task | None = None  # None: any that has labels
    fits: Callable[[Tree], bool] | None = None  # for a benchmark's layout, which goes before the general ones
    medium: Medium | None = None  # None: either


def _layouts(lists: Path | None) -> dict[str, _Layout]:
    layouts = {
        "class-folders": _Layout("a folder for each class", folders.read_class_folders),
        "split-folders": _Layout("class folders in train/, val/ and test/", folders.read_split_folders),
        "merged-folders": _Layout("class folders, with a split that is drawn anew", folders.read_merged_folders),
        "leaf-folders": _Layout("the deepest folders are the classes", partial(folders.read_folders, by_leaf=True)),
        LISTED: _Layout("the labels in the folder's lists", folders.read_folders),
        "cars": _Layout("Stanford Cars with its .mat files", images.read_cars, "images", images.is_cars),
        "cars-folders": _Layout("Stanford Cars in car_data/", images.read_car_folders, "images", images.is_car_folders),
        "dogs": _Layout("Stanford Dogs in breed folders", images.read_dogs, "images", images.is_dogs),
        "dogs-folders": _Layout(
            "Stanford Dogs in train/ and test/", images.read_dog_folders, "images", images.is_dog_folders
        ),
        "flowers102": _Layout("Flowers-102 with its .mat files", images.read_flowers, "images", images.is_flowers),
        "flowers102-folders": _Layout(
            "Flowers-102 in Kaggle's folders", images.read_flower_folders, "images", images.is_flower_folders
        ),
        "soyaging": _Layout(
            "SoyAging with a folder for each stage", images.read_soyaging, "images", images.is_soyaging
        ),
        MSAD: _Layout("MSAD", partial(read_msad, lists=lists), "anomaly", is_msad, "video"),
        "mvtec": _Layout(
            "a product as in MVTec AD", anomaly_sets.read_mvtec, "anomaly", anomaly_sets.is_mvtec, "image"
        ),
        "ucsd": _Layout(
            "a scene as in UCSD Ped1 and Ped2", anomaly_sets.read_ucsd, "anomaly", anomaly_sets.is_ucsd, "video"
        ),
        NORMAL_ONLY: _Layout("every item is taken as normal", anomaly_sets.read_normal_only, "anomaly"),
        "files": _Layout("every file in or below the folder", _read_files, "none", lambda _: True),
    }
    for name in CLIP_NAMES:
        read, fits = partial(read_action_benchmark, benchmark=name), partial(is_action_benchmark, benchmark=name)
        layouts[name] = _Layout("the benchmark's clips by class", read, "actions", fits)
    return layouts


def _read_files(tree: Tree) -> Listing:
    return Listing(tree.root, [Entry(path, "") for path in tree.media])


def layout_medium(name: str | None) -> Medium | None:
    """The medium of a layout that has only one."""
    layout = _layouts(None).get(name or "")
    return layout.medium if layout else None


def manifest_file(source: Path, layout: str | None) -> Path | None:
    """The CSV that a dataset is read by, unless it is read by its folders."""
    if source.is_dir():
        named = source / _MANIFEST_NAME
        return named if layout == MANIFEST or (not layout and named.is_file()) else None
    if suffix(source.name) in _ARCHIVES | IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        raise FramewakeError(f"{source} is not a dataset's folder or a manifest CSV. Give one, and unpack any archive.")
    return source


def walk_dataset(source: Path, task: Task, workspace: Path | None, *, stills: bool) -> Tree:
    generated = [workspace, *(workspace / folder for folder in _GENERATED)] if workspace else []
    return walk(source, task, generated, stills=stills)


def find_listed_files(listing: Listing, manifest: Path, task: Task, workspace: Path | None, *, stills: bool) -> None:
    """Complete a CSV's paths, if they lack their folder or their extension."""
    if lacks_files(listing):
        tree = walk_dataset(listing.root, task, workspace, stills=stills)
        # In `annotations/`, the pictures of the listed names are masks. The photos lie beside that folder.
        if _LIST_FOLDER.search(tree.root.name) and not by_mask_folder(tree.media).get(""):
            tree = walk_dataset(tree.root.parent, task, workspace, stills=stills)
            listing.root = tree.root
        FileFinder(tree).complete(listing, manifest)
    check_frame_counts(listing)


def read_listing(
    dataset: DatasetParams,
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
    name, listing = _read(dataset, source, workspace, former, find_files=find_files)
    if labels:
        apply_own_labels(listing, labels)
    if dataset.task == "none" and listing.former_labels:
        raise FramewakeError(f"{labels} gives labels, but the task is none. Set `task` to images or videos.")
    use_group_column(listing, source, ask=dataset.task != "actions")
    if dataset.task in ("anomaly", "actions") and (
        unlabelled := [entry.id for entry in listing.entries if not entry.label]
    ):
        if len(unlabelled) == len(listing.entries):
            raise FramewakeError(
                f"No file in {source} has a label. Put them in a folder for each class, or give a CSV with the "
                "columns path and label."
            )
        listing.warnings.append(f"Files with no label are left out: {examples(map(printable, unlabelled))}.")
        listing.entries = [entry for entry in listing.entries if entry.label]
    return name, listing


def _read(
    dataset: DatasetParams, source: Path, workspace: Path, former: str, *, find_files: bool
) -> tuple[str, Listing]:
    lists = workspace / Path(dataset.splits).expanduser() if dataset.splits else None
    tasks = ("none",) if dataset.task == "none" else (None, dataset.task)
    layouts = {name: layout for name, layout in _layouts(lists).items() if layout.task in tasks}
    choices = [MANIFEST, *layouts, *([LISTS] if dataset.task == "actions" else [])]
    name = dataset.layout
    if name and name not in choices:
        raise FramewakeError(f"There is no layout '{name}' for the task {dataset.task}. {suggest(name, choices)}")
    if not source.exists():
        raise FramewakeError(f"There is no file or folder {source}. Check the dataset's path.")

    medium = "image" if dataset.has_stills else "video"
    if (needed := layout_medium(name)) not in (None, medium):
        raise FramewakeError(f"The layout {name} holds {needed}s. Give --medium {needed} (the key `medium`).")
    layouts = {name: layout for name, layout in layouts.items() if layout.medium in (None, medium)}

    if manifest := manifest_file(source, name or (LISTS if lists else None)):
        _refuse_unused_lists(MANIFEST, lists)
        listing = _read_manifest(manifest, dataset)
        if find_files:
            find_listed_files(listing, manifest, dataset.task, workspace, stills=dataset.has_stills)
        return MANIFEST, listing

    tree = walk_dataset(source, dataset.task, workspace, stills=dataset.has_stills)
    if not tree.media:
        raise FramewakeError(f"{source} holds no {medium}s. {_hint(tree)}")
    if lists and dataset.task == "actions" and name in (None, LISTS, *CLIP_NAMES):
        name, listing = LISTS, read_few_shot_lists(tree, lists)
        about = "videos named by lists"
    elif name == LISTS:
        raise FramewakeError(f"The layout {LISTS} needs their folder. Give it with --splits (the key `splits`).")
    else:
        name, listing = _read_folder(tree, layouts, dataset, former, lists)
        about = layouts[name].about
    if not listing.entries:
        raise FramewakeError(f"No file in {source} is one that the layout {name} lists. Check the path and the layout.")
    listing.notes.insert(0, f"Layout: {name} ({about}).")
    listing.warnings += tree.warnings
    listing.notes += _ignored_videos(tree)
    if dataset.task == "anomaly":
        pair_masks(listing, tree.masks)
    elif masks := tree.masks.difference(entry.id for entry in listing.entries):
        listing.notes.append(
            f"Left out {counted(len(masks), 'mask')} with the names of photos: {examples(map(printable, masks))}. "
            "A CSV with the columns path and label can list them as photos."
        )
    return name, listing


def _read_folder(
    tree: Tree, layouts: dict[str, _Layout], dataset: DatasetParams, former: str, lists: Path | None
) -> tuple[str, Listing]:
    """A benchmark's layout knows its own annotation files. Other folders are read together with the lists in them."""

    def by_folders(part: Tree) -> tuple[str, Listing]:
        name, notes = (dataset.layout, []) if dataset.layout else _recognise(part, layouts, dataset, former)
        listing = layouts[name].read(part)
        listing.notes += notes
        return name, listing

    named = (
        [dataset.layout] if dataset.layout else [name for name, own in layouts.items() if own.fits and own.fits(tree)]
    )
    if any(layouts[name].fits or name in ("merged-folders", NORMAL_ONLY) for name in named):
        name, listing = by_folders(tree)
        _refuse_unused_lists(name, lists)
        return name, listing
    # The lists of an action dataset split its clips, and a few-shot split needs whole classes.
    return combine(tree, Lists(tree, lists, splits=dataset.task != "actions"), dataset.layout, by_folders)


def _read_manifest(path: Path, dataset: DatasetParams) -> Listing:
    if dataset.layout not in (None, MANIFEST):
        raise FramewakeError(f"The layout {dataset.layout} is one of folders, but {path} is a file. Give the folder.")
    listing = read_manifest_csv(path, dataset.task, stills=dataset.has_stills)
    if not listing.entries:
        raise FramewakeError(f"{path} lists no files. Add a row for each.")
    listing.notes.insert(0, f"Layout: {MANIFEST} (the rows of {printable(path.name)}).")
    return listing


def _recognise(tree: Tree, layouts: dict[str, _Layout], dataset: DatasetParams, former: str) -> tuple[str, list[str]]:
    """The one layout that fits, and notes on any that was passed over."""
    fitting = [name for name, layout in layouts.items() if layout.fits and layout.fits(tree)]
    notes = []
    # Adding or deleting a class must not swap a drawn split for a shipped one, or the reverse.
    for name in [name for name in fitting if name in CLIP_NAMES and name != former]:
        reason = objection(tree, name, dataset.episodes.n_way)
        if reason or former.endswith("-folders"):
            fitting.remove(name)
            notes.append(
                f"The clips are named like {BENCHMARKS[name].title}'s, but its class split is not used: "
                f"{reason or 'they already have a split'}. --layout {name} asks for it."
            )
    if not fitting and dataset.task == "anomaly" and anomaly_sets.is_normal_only(tree):
        fitting = [NORMAL_ONLY]
    fitting = fitting or folders.fitting_folder_layouts(tree)
    if len(fitting) > 1:
        choices = " or ".join(f"{name} ({layouts[name].about})" for name in fitting)
        raise FramewakeError(
            f"{tree.root} can be read in more than one way. Choose with --layout (the key `layout`): {choices}."
            + (_OF_PHOTOS if not tree.stills and anomaly_sets.is_mvtec(tree) else "")
        )
    return fitting[0], notes


def _refuse_unused_lists(layout: str, lists: Path | None) -> None:
    if lists and layout != MSAD:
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
    either = tree.task in ("anomaly", "none")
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
