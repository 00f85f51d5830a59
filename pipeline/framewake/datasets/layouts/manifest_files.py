"""Finding the files of a list whose paths are spelled otherwise, are incomplete as Kaggle's are, or start elsewhere."""

import os
import posixpath
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from framewake.datasets.filenames import frame_files, is_media
from framewake.datasets.listing import Entry, Listing, examples
from framewake.datasets.manifest import Split
from framewake.datasets.names import composed, folders_of, loose, printable, split_named, splits_in
from framewake.datasets.tree import Tree, live_photo_films
from framewake.errors import FramewakeError

_COUNTED_FOLDERS = 20


def lacks_files(listing: Listing) -> bool:
    """Whether most paths lead nowhere. Where only a few do, those files are missing, and no namesake stands in."""
    root = os.fspath(listing.root)
    absent = sum(not os.path.isabs(e.id) and not os.path.lexists(os.path.join(root, e.id)) for e in listing.entries)
    return 2 * absent > len(listing.entries)


class Locator:
    """Finds the files that rows name. Windows and macOS ignore case and the form of accents, so their lists may too."""

    def __init__(self, root: Path) -> None:
        self._root = os.fspath(root)
        self._prefixes = [os.path.join(folder, "") for folder in (root, root.resolve())]
        self._spellings = cache(self._list_spellings)

    def locate(self, written: str) -> str:
        """A file's id: its path as it is on disk, from the CSV's folder unless it lies elsewhere."""
        path = posixpath.normpath(written.replace("\\", "/"))
        path = next((path.removeprefix(prefix) for prefix in self._prefixes if path.startswith(prefix)), path)
        if os.path.lexists(os.path.join(self._root, path)):
            return path
        found = ""
        for part in path.split("/"):
            spellings = self._spellings(found).get(composed(part).casefold(), [])
            spellings = [name for name in spellings if composed(name) == composed(part)] or spellings
            found += (spellings[0] if len(spellings) == 1 else part) + "/"
        return found[:-1]

    def _list_spellings(self, folder: str) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        path = os.path.join(self._root, folder)
        for name in os.listdir(path) if os.path.isdir(path) and os.access(path, os.R_OK) else ():
            spellings[composed(name).casefold()].append(name)
        return spellings


class FileFinder:
    """Finds a folder's media by the ends of their paths."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._index = tree, cache(self._by_ending)

    def complete(self, listing: Listing, table: Path) -> None:
        """Give each entry the one file that fits its path. An entry that no file fits stays as it is."""
        tree, entries = self._tree, listing.entries
        # Stills that are listed for a task of videos, or the reverse, are found too, so that the error can say so.
        fits = self._fitting(entries) or FileFinder(replace(tree, stills=not tree.stills))._fitting(entries)
        if not fits:
            return
        named = splits_in(table.stem) or set(filter(None, [split_named(table.parent.name)]))
        fits = [_narrowed(entry, paths, named) for entry, paths in zip(entries, fits, strict=True)]
        # `train/` and `test/` may both number their files from 1: the rows that fit only one tell which is meant.
        homes = {paths[0].rpartition("/")[0] for paths in fits if len(paths) == 1}
        written: dict[str, str] = {}
        for entry, paths in zip(entries, fits, strict=True):
            paths = [path for path in paths if path.rpartition("/")[0] in homes] or paths
            if len(paths) > 1:
                raise FramewakeError(
                    f"{table}: '{entry.id}' fits several files: {examples(map(printable, paths))}. "
                    "Write each path in full, from the list's folder."
                )
            if paths and written.setdefault(paths[0], entry.id) != entry.id:
                raise FramewakeError(
                    f"{table}: '{written[paths[0]]}' and '{entry.id}' are the same file. Spell its path one way."
                )
        listing.rename({short: path for path, short in written.items()})
        if found := [path for path, short in written.items() if path != short]:
            listing.notes.append(f"Found the files by name, such as '{printable(found[0])}' for '{written[found[0]]}'.")

    def _fitting(self, entries: list[Entry]) -> list[list[str]]:
        """The files that fit each entry. Only if none fits any are the extensions, and then the folders, ignored."""
        paths = [composed(entry.id).casefold().strip("/") for entry in entries]
        for depth in (0, 2, 1):
            for spelling in (str, _without_extension):
                endings = [spelling("/".join(path.split("/")[-depth:])) for path in paths]
                if any(fits := [self._index(ending.count("/") + 1).get(ending, []) for ending in endings]):
                    return fits
        return []

    def _by_ending(self, depth: int) -> dict[str, list[str]]:
        by_ending, films = defaultdict(list), live_photo_films(self._tree)
        for path in self._tree.media:
            ending = "/".join(composed(path).casefold().split("/")[-depth:])
            for key in {ending} if path in films else {ending, _without_extension(ending)}:
                by_ending[key].append(path)
        return by_ending


def _without_extension(path: str) -> str:
    return path.rpartition(".")[0] if is_media(path) else path


def _narrowed(entry: Entry, paths: list[str], named: set[Split]) -> list[str]:
    """Among namesakes, those in a folder of the row's label, and of its split or the one that the list is named for."""
    if len(paths) < 2:
        return paths
    if entry.id in paths:
        return [entry.id]
    if entry.frames:  # a line that counts frames means their folder, and not the video beside it
        paths = [path for path in paths if not is_media(path)] or paths
    paths = [path for path in paths if loose(entry.label) in map(loose, folders_of(path))] or paths
    for splits in ({entry.split}, named):
        paths = [path for path in paths if splits & splits_in(path.rpartition("/")[0])] or paths
    return paths


def check_frame_counts(listing: Listing) -> None:
    """Lines of a folder and two numbers give its length first, or else its class first. The folders tell which."""
    if not any(entry.frames for entry in listing.entries):
        return
    sample = [entry for entry in listing.entries[:_COUNTED_FOLDERS] if (listing.root / entry.id).is_dir()]
    lengths = [len(frame_files(listing.root / entry.id)) for entry in sample]
    by_first = sum(abs(entry.frames - length) for entry, length in zip(sample, lengths, strict=True))
    by_second = sum(
        abs((int(entry.label) if entry.label.isdecimal() else -9) - length)
        for entry, length in zip(sample, lengths, strict=True)
    )
    for entry in listing.entries:
        if by_second <= len(sample) and by_second < by_first:
            entry.label = str(entry.frames)
        entry.frames = 0
