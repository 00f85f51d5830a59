"""`labels/<dataset>.csv` in the workspace, which overrides the labels that a dataset's folders or lists give."""

import re
from collections.abc import Collection
from pathlib import Path

from framewake.datasets.listing import Listing, counted, examples
from framewake.datasets.names import composed, means_unlabelled, printable
from framewake.datasets.sheets import Row, read_sheet
from framewake.datasets.tags import tag_label
from framewake.errors import FramewakeError

EXCLUDED, RANDOM = "excluded", "random"  # the second marks a file that was drawn for labelling by chance
FEWEST_TO_SCORE = 20  # files that were not picked; fewer give no estimate
_ESCAPED_FORMULA = re.compile(r"^'(?=\s*[=+\-@＝＋－＠])")  # as framewake's own CSVs write such text


def read_own_labels(path: Path, ids: Collection[str], *, has_tags: bool = False) -> tuple[dict[str, Row], list[Row]]:
    """The rows by id, and those that name no file among `ids`. A file's first row gets the tags of all its rows."""
    if not path.exists() or not path.stat().st_size:
        return {}, []
    spellings: dict[str, str] = {}  # empty where two files share a spelling
    for known in ids:
        key = _spelling(known)
        spellings[key] = "" if key in spellings else known
    rows: dict[str, Row] = {}
    unknown = []
    for row in read_sheet(path, ("path", "label")):
        if row["status"].lower() not in ("", EXCLUDED, RANDOM):
            raise row.error(f"the status is '{row['status']}'. Write {EXCLUDED} or {RANDOM}, or leave it empty.")
        if not (item_id := row["path"] if row["path"] in ids else spellings.get(_spelling(row["path"]))):
            unknown.append(row)
            continue
        first = rows.setdefault(item_id, row)
        if has_tags and None not in (both := (own_label(first), own_label(row))):
            first.cells["label"] = tag_label(filter(None, both))
        elif first is not row and own_label(first) != own_label(row):
            raise row.error(f"'{row['path']}' has another label or status in line {first.line}. Keep one of the rows.")
    return rows, unknown


def unknown_files(path: Path, rows: dict[str, Row], others: list[Row], ids: Collection[str]) -> list[str]:
    """A warning about the labels that name no file. It is an error where all do."""
    if not (unknown := [row["path"] for row in others if own_label(row) is not None]):
        return []
    remedy = f"Write each path as the dataset has it, such as '{printable(min(ids))}'."
    if not rows:
        raise FramewakeError(f"{path} names no file of the dataset: {examples(unknown)}. {remedy}")
    return [f"labels/{path.name} names files that the dataset lacks: {examples(unknown)}. {remedy}"]


def apply_own_labels(listing: Listing, path: Path, *, has_tags: bool = False) -> None:
    """Relabel and exclude entries. An empty cell takes a file's label away."""
    ids = {entry.id for entry in listing.entries}
    rows, others = read_own_labels(path, ids, has_tags=has_tags)
    listing.warnings += unknown_files(path, rows, others, ids)
    if not rows:
        return

    labels = {entry.id: own_label(rows[entry.id]) if entry.id in rows else entry.label for entry in listing.entries}
    listing.former_labels = {e.id: e.label for e in listing.entries if labels[e.id] not in (None, e.label)}
    listing.entries = [entry for entry in listing.entries if labels[entry.id] is not None]
    for entry in listing.entries:
        entry.label = labels[entry.id] or ""
    picked = [name for name, former in listing.former_labels.items() if not former and not is_random(rows[name])]
    if picks_matter(len(picked), sum(not entry.label for entry in listing.entries)):
        listing.picked = tuple(sorted(picked))
    changed, excluded = len(listing.former_labels), len(ids) - len(listing.entries)
    if changed or excluded:
        listing.published = False
        listing.notes.append(
            f"labels/{path.name} sets {counted(changed, 'label')} and excludes {counted(excluded, 'file')}."
        )


def picks_matter(picked: int, unlabelled: int) -> bool:
    """Files that someone picked for labelling are no fair sample, until hardly any other is left."""
    return 20 * unlabelled > picked


def own_label(row: Row) -> str | None:
    """None for a file that is excluded."""
    return None if row["status"].lower() == EXCLUDED else as_label(row["label"])


def as_label(cell: str) -> str:
    return "" if means_unlabelled(cell) else composed(_ESCAPED_FORMULA.sub("", cell))


def is_random(row: Row) -> bool:
    return row["status"].lower() == RANDOM


def _spelling(path: str) -> str:
    """As Windows, macOS and spreadsheets may write it. framewake's own CSVs put `'` before a name such as `-1.jpg`."""
    return composed(path).replace("\\", "/").lstrip("'").strip().removeprefix("./").rstrip("/").casefold()
