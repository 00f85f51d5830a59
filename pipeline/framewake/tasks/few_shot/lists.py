"""Few-shot lists: `train0//videos/<class>/<file>` (CLIP-FSAR), `<class>/<stem>` (TRX, CMN) or `test0/<id>` (SSv2)."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

from framewake.datasets.filenames import is_junk, suffix
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import SPLITS, Split
from framewake.datasets.names import composed, loose, printable, video_stem
from framewake.datasets.published import BENCHMARKS, class_split
from framewake.datasets.sheets import read_lines, read_text
from framewake.datasets.tree import Tree
from framewake.errors import FramewakeError
from framewake.files import hash_value
from framewake.tasks.few_shot.benchmarks import CLIP_NAMES

_NUMBERED_CLASS = re.compile(r"(?:train|val|test)\d+")
_SMALL_CLASS = 100  # videos in each class of SSv2-Small


@dataclass(frozen=True, slots=True)
class _Line:
    split: Split
    label: str
    stem: str


def read_few_shot_lists(tree: Tree, folder: Path | None) -> Listing:
    """Match the lists to videos by stem, since people convert and move them."""
    if not folder:
        raise FramewakeError("The layout few-shot-lists needs their folder. Give it with --splits (the key `splits`).")
    files = _list_files(folder)
    lines = list(dict.fromkeys(line for split, path in files.items() for line in _read_list(path, split)))
    listing = Listing(tree.root, [])
    listing.benchmark, listing.published = _identify(lines)
    names = _ssv2_names(lines, tree, folder, listing) if listing.benchmark.startswith("ssv2") else {}

    match = _matcher(tree.media, {line.label for line in lines}, by_youtube_id=listing.benchmark == "kinetics100")
    owners: dict[str, _Line] = {}
    absent = []
    for line in lines:
        if not (path := match(line)):
            absent.append(f"{line.label}/{line.stem}")
            continue
        owner = owners.setdefault(path, line)
        if (owner.split, owner.label) != (line.split, line.label):
            raise FramewakeError(
                f"The lists in {folder} give '{printable(path)}' twice: as {owner.split} class '{owner.label}' "
                f"and as {line.split} class '{line.label}'. Remove one of the lines."
            )
    if not owners:
        raise FramewakeError(
            f"None of the {counted(len(lines), 'video')} that {folder} lists, such as '{lines[0].stem}', is in "
            f"{tree.root}, which has names such as '{printable(tree.media[0])}'. Are these the dataset's lists?"
        )
    listing.entries = [Entry(path, names.get(line.label, line.label), line.split) for path, line in owners.items()]
    kind = "the published lists" if listing.published else "the given lists"
    listing.notes.append(f"Few-shot split: {kind} ({', '.join(printable(path.name) for path in files.values())}).")
    if absent and not listing.published:
        listing.warnings.append(f"{len(absent):,} of the {len(lines):,} listed videos are absent: {examples(absent)}.")
    if unlisted := len(tree.media) - len(owners):
        listing.notes.append(f"Left out {counted(unlisted, 'video')} that the lists do not name.")
    return listing


def _list_files(folder: Path) -> dict[Split, Path]:
    if not folder.is_dir():
        raise FramewakeError(f"There is no folder {folder}. --splits (the key `splits`) takes a folder of lists.")
    lists = sorted(
        path for path in folder.iterdir() if suffix(path.name) in (".txt", ".list") and not is_junk(path.name)
    )
    files = {}
    for split in SPLITS:
        found = [path for path in lists if re.search(rf"(?<![a-z]){split}", path.name.lower())]
        if len(found) > 1:
            raise FramewakeError(
                f"{folder} has several {split} lists: {examples(path.name for path in found)}. "
                "Put one list for each split in a folder of their own."
            )
        if found:
            files[split] = found[0]
    if "train" not in files:
        raise FramewakeError(
            f"{folder} has no training list. It should hold files such as train.txt, val.txt and test.txt, "
            "with lines of <class>/<video>."
        )
    return files


def _read_list(path: Path, split: Split) -> list[_Line]:
    lines = []
    for number, text in read_lines(path):
        parts = [part for part in text.split("/") if part]
        if len(parts) < 2:
            raise FramewakeError(f"{path}, line {number}: '{text[:100]}' names no class. Write <class>/<video>.")
        lines.append(_Line(split, composed(parts[-2]), video_stem(parts[-1])))
    if not lines:
        raise FramewakeError(f"{path} is empty. Fill it, or remove it to have the {split} split drawn.")
    return lines


def _youtube_id(stem: str) -> str:
    match = CLIP_NAMES["kinetics100"].fullmatch(stem)
    return match[1] if match else stem


def _identify(lines: list[_Line]) -> tuple[str, bool]:
    """The benchmark that lists are of, if any, and whether they are exactly its published ones."""
    labels = {loose(line.label) for line in lines}
    for benchmark, pattern in CLIP_NAMES.items():
        if labels <= class_split(benchmark).keys() and all(pattern.fullmatch(line.stem) for line in lines):
            return benchmark, _is_published(lines, benchmark)
    if all(line.stem.isdecimal() for line in lines):
        sizes = Counter(line.label for line in lines)
        benchmark = "ssv2_full" if max(sizes.values()) > _SMALL_CLASS else "ssv2_small"
        if (published := _is_published(lines, benchmark)) or all(map(_NUMBERED_CLASS.fullmatch, sizes)):
            return benchmark, published
    return "", False


def _is_published(lines: list[_Line], benchmark: str) -> bool:
    key = _youtube_id if benchmark == "kinetics100" else str
    return hash_value(sorted((line.split, key(line.stem)) for line in lines)) == BENCHMARKS[benchmark].lists_hash


def _matcher(media: list[str], labels: set[str], *, by_youtube_id: bool) -> Callable[[_Line], str | None]:
    """A line's video: the one in its class's folder, or else one that is in no listed class's folder."""
    keys: tuple[Callable[[str], str], ...] = (str, _youtube_id) if by_youtube_id else (str,)
    classes, loose_once = set(map(loose, labels)), cache(loose)
    found: dict[tuple[str, str], str] = {}
    for path in media:
        homes = classes.intersection(map(loose_once, path.split("/")[:-1])) or {""}
        for key, home in product(keys, homes):
            found.setdefault((key(video_stem(path)), home), path)

    def match(line: _Line) -> str | None:
        places = ((key(line.stem), home) for key in keys for home in (loose_once(line.label), ""))
        return next(filter(None, map(found.get, places)), None)

    return match


def _ssv2_names(lines: list[_Line], tree: Tree, folder: Path, listing: Listing) -> dict[str, str]:
    """The lists only number their classes. SSv2's label files tell what each one's videos show."""
    numbered = {line.stem: line.label for line in lines if _NUMBERED_CLASS.fullmatch(line.label)}
    if not numbered:
        return {}
    files = set(tree.find(r"[^/]*(?:train|validation)\.json"))
    for home in (folder, tree.root.parent, tree.root.parent / "labels"):
        files.update(home.glob("*train.json"), home.glob("*validation.json"))
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for path in sorted(file for file in files if not is_junk(file.name)):
        try:
            for video in json.loads(read_text(path)):
                if label := numbered.get(str(video["id"])):
                    votes[label][video["template"].replace("[", "").replace("]", "")] += 1
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FramewakeError(
                f"{path} is not an SSv2 label file, a list of ids and templates. Download it again, or move it away."
            ) from error
    names = {label: counts.most_common(1)[0][0] for label, counts in votes.items()}
    if unnamed := set(numbered.values()) - names.keys():
        listing.warnings.append(
            f"These classes have numbers for names, which tell a text tower nothing: {examples(unnamed)}. "
            "Put SSv2's train.json and validation.json beside the videos or the lists."
        )
    return names
