"""HMDB51, UCF101 and Kinetics-100 by the class splits that ship with the package."""

import re
from collections import Counter

from framewake.datasets.draw import MIN_CLASSES
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import Split
from framewake.datasets.names import base_name, loose, printable, split_named, video_stem
from framewake.datasets.published import BENCHMARKS, class_split
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError

# Class names alone would not do: a user's own `run`, `walk` and `wave` are not HMDB51.
CLIP_NAMES = {
    "hmdb51": re.compile(r".*_[fhul]_[cn]m_np\d+_(?:fr|ba|le|ri)_(?:goo|med|bad)_\d+"),
    "ucf101": re.compile(r"v_([A-Za-z]+)_g\d\d_c\d\d"),
    "kinetics100": re.compile(r"([\w-]{11})(?:_\d{6}_\d{6})?", re.ASCII),  # a YouTube id, and the clip's seconds
}
_TIMED_CLIP = re.compile(r"[\w-]{11}_\d{6}_\d{6}", re.ASCII)


def is_action_benchmark(tree: Tree, benchmark: str) -> bool:
    stems = [video_stem(path) for path in tree.media]
    if 2 * sum(bool(CLIP_NAMES[benchmark].fullmatch(stem)) for stem in stems) <= len(stems):
        return False
    if benchmark != "kinetics100":
        return True
    # Eleven characters could be anyone's names, so the classes must be Kinetics' too, unless there are none.
    classes = {found for path in tree.media if (found := _class_of(path, benchmark))}
    timed = any(map(_TIMED_CLIP.fullmatch, stems))
    return bool(classes or _is_flat(tree)) if timed else 2 * len(classes) > len(class_split(benchmark))


def objection(tree: Tree, benchmark: str, n_way: int) -> str:
    """Why a benchmark's clips are better read as anyone's folders, if they are."""
    if _is_flat(tree):
        return ""
    placed = {(_class_of(path, benchmark), _folder_split(path)) for path in tree.media if "/" in path}
    found = {known for known, _ in placed}
    if len(placed) == len(found) and len({split for _, split in placed} - {None}) > 1:
        return "the folders give a few-shot split of their own"
    if None in found and benchmark != "kinetics100":  # which is a quarter of the download
        return "there are other classes too"
    sizes = Counter(split for _, split in filter(None, found))
    if sizes["test"] < n_way or sizes["train"] < MIN_CLASSES:
        return f"only {sizes['train']} of its training classes and {sizes['test']} of its test classes are here"
    return ""


def _folder_split(path: str) -> Split | None:
    return next(filter(None, map(split_named, reversed(path.split("/")[:-1]))), None)


def _is_flat(tree: Tree) -> bool:
    return len({path.rpartition("/")[0] for path in tree.media}) == 1


def read_action_benchmark(tree: Tree, benchmark: str) -> Listing:
    """Every clip of the benchmark's classes, wherever it lies: a download's own split folders are not few-shot ones."""
    title = BENCHMARKS[benchmark].title
    entries: dict[tuple[str, str], Entry] = {}
    strays, repeats = [], []
    for path in tree.media:
        if not (found := _class_of(path, benchmark)):
            strays.append(path)
        elif (key := (found[0], video_stem(path))) in entries:
            repeats.append(path)
        else:
            entries[key] = Entry(path, *found)
    if not entries:
        raise FramewakeError(
            f"No video in {tree.root} is in a folder named after a class of {title}. "
            "Give the few-shot lists, which hold the labels, with --splits (the key `splits`)."
        )
    # Kinetics-100 is a choice of clips too, which only its lists record.
    listing = Listing(tree.root, list(entries.values()), benchmark, published=benchmark != "kinetics100")
    known = (class_split(benchmark).get(loose(base_name(folder[:-1]))) for folder in tree.folders)
    listing.empty_folders = {name for name, _ in filter(None, known)} - {entry.label for entry in listing.entries}
    listing.notes.append(f"Few-shot split: the {title} class split that ships with framewake.")
    if not listing.published:
        listing.notes.append("The benchmark takes 100 listed clips a class. To use just those, give --splits.")
    if strays:
        listing.notes.append(f"Left out {counted(len(strays), 'video')} of no class of {title}.")
    if repeats:
        listing.notes.append(f"Left out as second copies of a clip: {examples(map(printable, repeats))}.")
    return listing


def _class_of(path: str, benchmark: str) -> tuple[str, Split] | None:
    """By the folder, in any spelling, or by a UCF101 clip's own name."""
    named = CLIP_NAMES["ucf101"].fullmatch(video_stem(path)) if benchmark == "ucf101" else None
    folder = base_name(path.rpartition("/")[0])
    return class_split(benchmark).get(loose(named[1] if named else folder))
