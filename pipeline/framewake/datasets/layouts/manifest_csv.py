"""A table that lists files with their labels."""

import os
import posixpath
from collections import defaultdict
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from framewake.console import progress
from framewake.datasets.layouts.manifest_groups import may_name_group
from framewake.datasets.layouts.manifest_header import COLUMNS, read_table
from framewake.datasets.layouts.manifest_lines import LENGTH
from framewake.datasets.listing import Entry, Listing, examples
from framewake.datasets.manifest import NORMAL, UNLABELLED
from framewake.datasets.names import composed, means_unlabelled, split_named
from framewake.datasets.rules import Rules
from framewake.datasets.sheets import Row
from framewake.datasets.tags import USE_TAGS, tag_label
from framewake.errors import FramewakeError

_MAX_PATH = 4096


def read_manifest_csv(path: Path, rules: Rules, *, stills: bool = False, alone: bool = True) -> Listing:
    """A table that is read `alone` must give the labels. Others only add to what the folders say."""
    labelled = rules.has_labels
    table = read_table(path, stills=stills, labelled=labelled, needs_labels=labelled and alone, has_tags=rules.has_tags)
    listing = Listing(path.parent, [], notes=table.notes, label_is_guess=table.label_is_guess)
    if table.label_choices:
        listing.label_fault = FramewakeError(
            f"{path} has no column 'label'. It may be any of {examples(table.label_choices)}: "
            "rename the one that holds each file's class to label."
        )
    if labelled and alone and "label" not in table.columns:
        raise listing.label_fault or FramewakeError(
            f"{path} has no column 'label'. Add one, under the header path,label. If the files lie in a folder for "
            "each class, give the folder that holds both them and this list."
        )
    # A column `group` settles the matter, even if it is empty.
    sources = ["group"] if "group" in table.columns else filter(may_name_group, table.columns)
    listing.sources = {name: {} for name in sources if labelled}
    locator = Locator(path.parent)
    entries: dict[str, Entry] = {}
    first_rows: dict[str, Row] = {}
    with progress(f"Reading {path.name}", 0, "rows") as advance:
        for row in table.rows:
            entry = _entry(row, locator, rules)
            for name, cells in listing.sources.items():
                if name != "group" and not row.is_blank(name) and row[name].lower() not in ("unknown", "-1"):
                    cells[entry.id] = row[name].removesuffix(".0")  # as pandas writes a column with gaps
            if entry.id in entries:
                if rules.has_tags:
                    entry.label = entries[entry.id].label = tag_label([entries[entry.id].label, entry.label])
                _merge(entries[entry.id], entry, row, first_rows[entry.id].line)
            else:
                entries[entry.id], first_rows[entry.id] = entry, Row(path, row.line, {})
            advance(1)

    masks = {entry.mask for entry in entries.values()} & entries.keys()
    if own := [name for name in masks if entries[name].mask == name]:
        raise first_rows[min(own)].error(f"'{min(own)}' is its own mask. Correct the column mask.")
    listing.entries = [entry for name, entry in entries.items() if name not in masks]
    for entry in listing.entries:
        if alone and not entry.label and entry.split != "test" and not rules.keeps_unlabelled:
            raise first_rows[entry.id].error(f"'{entry.id}' has no label. Give it one, or remove the row.")
        if entry.intervals and entry.label.lower() == NORMAL:
            raise first_rows[entry.id].error(
                f"'{entry.id}' is labelled normal but has an anomaly interval. Label it with its type of anomaly."
            )
    if masks:
        listing.notes.append(f"Left out, since they are the masks of other rows: {examples(masks)}.")
    unused = [name for name in table.columns if name not in ("", LENGTH, *COLUMNS, *listing.sources) and labelled]
    if unused:
        listing.notes.append(f"Columns that are not used: {examples(unused)}.")
    for name in unused if alone else ():
        for near in get_close_matches(name, set(COLUMNS).difference(table.columns), n=1, cutoff=0.8):
            listing.warnings.append(f"The column '{name}' is not used. Did you mean '{near}'?")
    return listing


def _entry(row: Row, locator: "Locator", rules: Rules) -> Entry:
    if not 0 < len(row["path"]) <= _MAX_PATH:
        raise row.error("the row has no usable path. Give it one, or remove the row.")
    if not rules.has_labels:
        return Entry(locator.locate(row["path"]), "")
    split = split_named(row["split"])
    if not split and not row.is_blank("split") and row["split"] != UNLABELLED:
        raise row.error(f"the split is '{row['split']}'. Write train, val or test, or leave it empty to have it drawn.")
    interval = row.interval("anomaly_start", "anomaly_end") if rules.has_normal_class else None
    label = "" if means_unlabelled(row["label"]) else composed(row["label"])
    return Entry(
        locator.locate(row["path"]),
        tag_label([label]) if rules.has_tags else label,
        split,
        group=composed(row["group"]),
        scenario=composed(row["scenario"]),
        intervals=(interval,) if interval else (),
        frames=int(row[LENGTH] or 0),
        mask=locator.locate(row["mask"][:_MAX_PATH]) if rules.has_normal_class and not row.is_blank("mask") else "",
    )


def _merge(entry: Entry, later: Entry, row: Row, first_line: int) -> None:
    """Add a further row of the same file, which may leave out what the first one said."""
    for column in ("label", "split", "group", "scenario", "mask"):
        known, new = getattr(entry, column), getattr(later, column)
        if known and new and known != new:
            raise row.error(
                f"'{entry.id}' has the {column} '{new}' here, but '{known}' above (from line {first_line}). "
                f"Give each file one {column}." + f" {USE_TAGS}" * (column == "label")
            )
        setattr(entry, column, known or new)
    entry.intervals += later.intervals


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
