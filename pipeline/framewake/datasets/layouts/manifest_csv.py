"""A table that lists files with their labels, splits and groups."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import compress
from pathlib import Path

from framewake.console import progress
from framewake.datasets.layouts.manifest_files import Locator
from framewake.datasets.layouts.manifest_header import COLUMNS, SOURCE_NAME, may_name_group, read_table
from framewake.datasets.layouts.manifest_lines import LENGTH
from framewake.datasets.listing import Entry, Listing, counted, examples
from framewake.datasets.manifest import NORMAL, UNLABELLED
from framewake.datasets.names import composed, means_unlabelled, split_named
from framewake.datasets.rules import Rules
from framewake.datasets.sheets import Row
from framewake.datasets.tags import USE_TAGS, tag_label
from framewake.errors import FramewakeError

_MAX_PATH = 4096
_FEWEST_GROUPS = 3  # one for each split


def read_manifest_csv(path: Path, rules: Rules, *, stills: bool = False, alone: bool = True) -> Listing:
    """A table that is read `alone` must give the labels. Others only add to what the folders say."""
    listing, labelled = Listing(path.parent, []), rules.has_labels
    columns, rows = read_table(path, listing, rules, stills=stills, needs_labels=labelled and alone)
    if labelled and alone and "label" not in columns:
        raise listing.label_fault or FramewakeError(
            f"{path} has no column 'label'. Add one, under the header path,label. If the files lie in a folder for "
            "each class, give the folder that holds both them and this list."
        )
    # A column `group` settles the matter, even if it is empty.
    sources = ["group"] if "group" in columns else filter(may_name_group, columns)
    listing.sources = {name: {} for name in sources if labelled}
    locator = Locator(path.parent)
    entries: dict[str, Entry] = {}
    first_rows: dict[str, Row] = {}
    with progress(f"Reading {path.name}", 0, "rows") as advance:
        for row in rows:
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
    unused = [name for name in columns if name not in ("", LENGTH, *COLUMNS, *listing.sources) and labelled]
    if unused:
        listing.notes.append(f"Columns that are not used: {examples(unused)}.")
    for name in unused if alone else ():
        for near in get_close_matches(name, set(COLUMNS).difference(columns), n=1, cutoff=0.8):
            listing.warnings.append(f"The column '{name}' is not used. Did you mean '{near}'?")
    return listing


def _entry(row: Row, locator: Locator, rules: Rules) -> Entry:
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


def use_group_column(listing: Listing, source: Path, rules: Rules) -> None:
    """Fill the entries' groups from the column that names their source, such as `patient_id`. Ask if it is unclear."""
    entries = listing.entries
    columns = {name: [cells.get(entry.id, "") for entry in entries] for name, cells in listing.sources.items()}
    if any(entry.group for entry in entries) or "group" in columns:
        return
    labels = [entry.label for entry in entries]
    repeating = {name: cells for name, cells in columns.items() if len(set(cells) - {""}) < sum(map(bool, cells))}
    # Each patient may have a set of tags that no other has, and yet share single tags with others.
    for name, cells in list(repeating.items()) if not rules.has_tags else ():
        if _lies_within(labels, cells) and set(compress(cells, labels)) == set(cells):
            listing.notes.append(f"The column '{name}' is not the group, since each class has only one value of it.")
            del repeating[name]
    if not repeating:
        return
    sure = [name for name in repeating if SOURCE_NAME.fullmatch(name)]
    # A lesion belongs to one patient, so keeping patients together keeps lesions together too.
    widest = [name for name in sure if all(_lies_within(repeating[other], repeating[name]) for other in sure)]
    widest.sort(key=lambda name: repeating[name].count(""))
    if widest and len(set(repeating[widest[0]]) - {""}) >= _FEWEST_GROUPS:
        for entry in entries:
            found = ((name, listing.sources[name].get(entry.id)) for name in (widest[0], *sure))
            entry.group = next((f"{name} {value}" for name, value in found if value), "")
        groups = counted(len({entry.group for entry in entries} - {""}), "group")
        others = sorted(repeating.keys() - set(sure))
        listing.notes.append(
            f"The column '{widest[0]}' is the group ({groups}): a drawn split keeps each on one side."
            + (f" To group by {examples(others)}, rename that column to group." if others else "")
        )
        return
    question = (
        f"Files share their values of {examples(repeating)}. If such files are related and must stay on one side of "
        "the split, rename that column to group. If not, add an empty column named group."
    )
    if not rules.splits_by_class and all(entry.split != "test" for entry in entries):
        raise FramewakeError(f"{source}: {question}")
    listing.warnings.append(question)


def _lies_within(narrow: Sequence[str], wide: Sequence[str]) -> bool:
    """Whether the rows that share a value of `narrow` also share one of `wide`. Blank cells say nothing."""
    pairs = {pair for pair in zip(narrow, wide, strict=True) if all(pair)}
    return len(pairs) == len(dict(pairs))
