"""A CSV that lists files with their labels."""

import os
import posixpath
from collections import defaultdict
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from framewake.console import progress
from framewake.datasets.layouts.manifest_header import COLUMNS, read_manifest_rows
from framewake.datasets.listing import Entry, Listing, examples
from framewake.datasets.manifest import NORMAL
from framewake.datasets.names import composed, split_named
from framewake.datasets.sheets import Row
from framewake.params import Task

_MAX_PATH = 4096


def read_manifest_csv(path: Path, task: Task) -> Listing:
    columns, rows, notes = read_manifest_rows(path, labelled=task != "none")
    unused = [name for name in columns if name and name not in COLUMNS]
    like_splits = set() if "split" in columns else set(unused)
    locator = _Locator(path.parent)
    entries: dict[str, Entry] = {}
    first_rows: dict[str, Row] = {}
    with progress(f"Reading {path.name}", 0, "rows") as advance:
        for row in rows:
            entry = _entry(row, locator, task)
            like_splits = {name for name in like_splits if split_named(row[name])}
            if entry.id in entries:
                _merge(entries[entry.id], entry, row, first_rows[entry.id].line)
            else:
                entries[entry.id], first_rows[entry.id] = entry, Row(path, row.line, {})
            advance(1)

    if task == "none":
        return Listing(path.parent, list(entries.values()), notes=notes)
    masks = {entry.mask for entry in entries.values()} & entries.keys()
    if own := [name for name in masks if entries[name].mask == name]:
        raise first_rows[min(own)].error(f"'{min(own)}' is its own mask. Correct the column mask.")
    entries = {name: entry for name, entry in entries.items() if name not in masks}
    unlabelled = [entry for entry in entries.values() if not entry.label]
    for entry in entries.values():
        if not entry.label and entry.split != "test":
            raise first_rows[entry.id].error(f"'{entry.id}' has no label. Give it one, or remove the row.")
        if entry.intervals and entry.label.lower() == NORMAL:
            raise first_rows[entry.id].error(
                f"'{entry.id}' is labelled normal but has an anomaly interval. Label it with its type of anomaly."
            )
    listing = Listing(path.parent, [entry for entry in entries.values() if entry.label], notes=notes)
    if masks:
        listing.notes.append(f"Left out, since they are the masks of other rows: {examples(masks)}.")
    if unlabelled:
        listing.warnings.append(f"Test rows with no label are left out: {examples(e.id for e in unlabelled)}.")
    if unused:
        listing.notes.append(f"Columns that are not used: {examples(unused)}.")
    for name in unused:
        absent = [known for known in COLUMNS if known not in columns]
        for near in ["split"] if name in like_splits else get_close_matches(name, absent, n=1, cutoff=0.7):
            listing.warnings.append(f"The column '{name}' is not used. Did you mean '{near}'?")
    return listing


def _entry(row: Row, locator: "_Locator", task: Task) -> Entry:
    if not 0 < len(row["path"]) <= _MAX_PATH:
        raise row.error("the row has no usable path. Give it one, or remove the row.")
    if task == "none":
        return Entry(locator.locate(row["path"]), "")
    split = split_named(row["split"])
    if not split and not row.is_blank("split"):
        raise row.error(f"the split is '{row['split']}'. Write train, val or test, or leave it empty to have it drawn.")
    interval = row.interval("anomaly_start", "anomaly_end") if task == "anomaly" else None
    return Entry(
        locator.locate(row["path"]),
        composed(row["label"]),
        split,
        group=composed(row["group"]),
        scenario=composed(row["scenario"]),
        intervals=(interval,) if interval else (),
        mask=locator.locate(row["mask"][:_MAX_PATH]) if task == "anomaly" and not row.is_blank("mask") else "",
    )


def _merge(entry: Entry, later: Entry, row: Row, first_line: int) -> None:
    """Add a further row of the same file, which may leave out what the first one said."""
    for column in ("label", "split", "group", "scenario", "mask"):
        known, new = getattr(entry, column), getattr(later, column)
        if known and new and known != new:
            raise row.error(
                f"'{entry.id}' has the {column} '{new}' here, but '{known}' above (from line {first_line}). "
                f"Give each file one {column}."
            )
        setattr(entry, column, known or new)
    entry.intervals += later.intervals


class _Locator:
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
