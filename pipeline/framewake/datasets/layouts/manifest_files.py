"""Finding the files of a manifest whose rows leave out their folder or their extension, as Kaggle's do."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from framewake.datasets.filenames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, suffix
from framewake.datasets.listing import Entry, Listing, examples
from framewake.datasets.manifest import Split
from framewake.datasets.names import base_name, composed, folders_of, loose, printable, splits_in
from framewake.datasets.tree import Tree, live_photo_films
from framewake.errors import FramewakeError


def lacks_files(listing: Listing) -> bool:
    """Whether most paths lead nowhere. Where only a few do, those files are missing, and no namesake stands in."""
    root = os.fspath(listing.root)
    absent = sum(not os.path.isabs(e.id) and not os.path.lexists(os.path.join(root, e.id)) for e in listing.entries)
    return 2 * absent > len(listing.entries)


def complete_paths(listing: Listing, manifest: Path, tree: Tree) -> None:
    """Give each entry the one file in `tree` whose path ends as the entry's does."""
    fits = _fitting_files(listing.entries, tree)
    if not any(fits):  # files of the other medium, which the scan then names
        fits = _fitting_files(listing.entries, replace(tree, stills=not tree.stills))
    named = splits_in(manifest.stem)
    fits = [_narrowed(entry, paths, named) for entry, paths in zip(listing.entries, fits, strict=True)]
    # `train/` and `test/` may both number their files from 1: the rows that fit only one tell which is meant.
    homes = {paths[0].rpartition("/")[0] for paths in fits if len(paths) == 1}
    written: dict[str, str] = {}
    for entry, paths in zip(listing.entries, fits, strict=True):
        paths = [path for path in paths if path.rpartition("/")[0] in homes] or paths
        if len(paths) > 1:
            raise FramewakeError(
                f"{manifest}: '{entry.id}' fits several files: {examples(map(printable, paths))}. "
                "Write each path in full, from the CSV's folder."
            )
        if paths and written.setdefault(paths[0], entry.id) != entry.id:
            raise FramewakeError(
                f"{manifest}: '{written[paths[0]]}' and '{entry.id}' are the same file. Spell its path one way."
            )
        entry.id = paths[0] if paths else entry.id
    if found := [path for path, short in written.items() if path != short]:
        listing.notes.append(f"Found the files by name, such as '{printable(found[0])}' for '{written[found[0]]}'.")


def _fitting_files(entries: list[Entry], tree: Tree) -> list[list[str]]:
    by_ending = defaultdict(list)
    depths = {entry.id.count("/") + 1 for entry in entries}
    films = live_photo_films(tree)
    for path in tree.media:
        parts, extension = composed(path).casefold().split("/"), suffix(base_name(path))
        for ending in {"/".join(parts[-depth:]) for depth in depths}:
            by_ending[ending].append(path)
            if (extension in IMAGE_SUFFIXES or extension in VIDEO_SUFFIXES) and path not in films:
                by_ending[ending.removesuffix(extension)].append(path)
    return [by_ending.get(composed(entry.id).casefold(), []) for entry in entries]


def _narrowed(entry: Entry, paths: list[str], named: set[Split]) -> list[str]:
    """Among namesakes, those in a folder of the row's label, and of its split or the one that the CSV is named for."""
    if len(paths) < 2:
        return paths
    if entry.id in paths:
        return [entry.id]
    paths = [path for path in paths if loose(entry.label) in map(loose, folders_of(path))] or paths
    for splits in ({entry.split}, named):
        paths = [path for path in paths if splits & splits_in(path.rpartition("/")[0])] or paths
    return paths
