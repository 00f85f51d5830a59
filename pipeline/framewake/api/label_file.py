"""Changing labels/<dataset>.csv while editors, runs and other pages use it too."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from time import sleep

from framewake.datasets.own_labels import read_own_labels
from framewake.datasets.sheets import Row
from framewake.errors import FramewakeError
from framewake.files import file_stamp, write_text
from framewake.locks import locked
from framewake.plan.workspace import Workspace
from framewake.report.text import csv_text

_QUIET_SECONDS, _TRIES = 0.1, 30


class LabelFile:
    """Rows about other files, and columns of the user's own, are kept."""

    def __init__(self, workspace: Workspace, name: str, ids: Collection[str], *, has_tags: bool) -> None:
        self.path, self._ids, self._has_tags = workspace.root / "labels" / f"{name}.csv", ids, has_tags
        self._lock = workspace.state / "locks" / f"labels.{name}"
        self.rows: dict[str, Row] = {}
        self.others: list[Row] = []
        self._stamp: str | None = None

    def read(self) -> bool:
        """Says whether the file has changed since it was last read or written.

        An editor empties or removes a file before it writes it, so a reading counts only if the file then stays as
        it is for a moment. Otherwise the next label would be saved on top of half of the others.
        """
        if (stamp := self._current_stamp()) == self._stamp:
            return False
        for _ in range(_TRIES):
            found = read_own_labels(self.path, self._ids, has_tags=self._has_tags)
            sleep(_QUIET_SECONDS)
            before, stamp = stamp, self._current_stamp()
            if stamp == before:
                (self.rows, self.others), self._stamp = found, stamp
                return True
        raise FramewakeError(f"{self.path} keeps changing. Try again when the program that writes it has finished.")

    @contextmanager
    def editing(self) -> Iterator[None]:
        """`read` and `put` inside this block. Once it has ended, the rows are on the disk."""
        with locked(self._lock):
            try:
                yield
                write_text(self.path.resolve(), text := self._text())
            except BaseException:
                self._stamp = None  # so that the next `read` drops what was not saved
                raise
            stamp = self._current_stamp()
            self._stamp = stamp if self.path.read_bytes() == text.encode() else None  # an editor may have come between

    def put(self, item_id: str, *, is_default: bool = False, **cells: str) -> None:
        """With `is_default`, the row goes, unless it holds more than these cells."""
        row = self.rows.setdefault(item_id, Row(self.path, 0, {"path": item_id}))
        row.cells |= cells
        if is_default and not any(cell for name, cell in row.cells.items() if name not in ("path", *cells)):
            del self.rows[item_id]

    def _text(self) -> str:
        rows = [*self.rows.values(), *self.others]
        used = {name: None for row in rows for name, cell in row.cells.items() if cell}
        columns, text = list({"path": None, "label": None} | used), io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([csv_text(row[name]) for name in columns] for row in rows)
        return text.getvalue()

    def _current_stamp(self) -> str:
        return file_stamp(self.path) if self.path.exists() else ""
