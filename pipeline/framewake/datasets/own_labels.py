"""`labels/<dataset>.csv` in the workspace, which overrides the labels that a dataset's folders or lists give."""

from pathlib import Path

from framewake.datasets.listing import Listing, counted, examples
from framewake.datasets.names import composed, means_unlabelled, printable
from framewake.datasets.sheets import Row, read_sheet
from framewake.errors import FramewakeError

EXCLUDED, RANDOM = "excluded", "random"  # the second marks a file that was picked for labelling by chance


def apply_own_labels(listing: Listing, path: Path) -> None:
    """Relabel and exclude entries. An empty cell takes a file's label away."""
    if not path.exists() or not path.stat().st_size:
        return
    ids = {entry.id for entry in listing.entries}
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
            unknown += [] if _label(row) is None else [row["path"]]
        elif _label(first := rows.setdefault(item_id, row)) != _label(row):
            raise row.error(f"'{row['path']}' has another label or status in line {first.line}. Keep one of the rows.")
    remedy = f"Write each path as the dataset has it, such as '{printable(min(ids))}'."
    if unknown and not rows:
        raise FramewakeError(f"{path} names no file of the dataset: {examples(unknown)}. {remedy}")
    if unknown:
        listing.warnings.append(f"labels/{path.name} names files that the dataset lacks: {examples(unknown)}. {remedy}")

    labels = {entry.id: _label(rows[entry.id]) if entry.id in rows else entry.label for entry in listing.entries}
    listing.former_labels = {e.id: e.label for e in listing.entries if labels[e.id] not in (None, e.label)}
    listing.entries = [entry for entry in listing.entries if labels[entry.id] is not None]
    for entry in listing.entries:
        entry.label = labels[entry.id] or ""
    changed, excluded = len(listing.former_labels), len(ids) - len(listing.entries)
    if changed or excluded:
        listing.published = False
        listing.notes.append(
            f"labels/{path.name} sets {counted(changed, 'label')} and excludes {counted(excluded, 'file')}."
        )


def _label(row: Row) -> str | None:
    """None for a file that is excluded."""
    if row["status"].lower() == EXCLUDED:
        return None
    return "" if means_unlabelled(row["label"]) else composed(row["label"])


def _spelling(path: str) -> str:
    """As Windows, macOS and spreadsheets may write it. framewake's own CSVs put `'` before a name such as `-1.jpg`."""
    return composed(path).replace("\\", "/").lstrip("'").removeprefix("./").rstrip("/").casefold()
