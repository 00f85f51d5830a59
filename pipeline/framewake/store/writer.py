"""Collecting rows into shards."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from framewake.errors import FramewakeError
from framewake.files import hash_file, sync, write_json
from framewake.locks import locked
from framewake.recipe import Recipe
from framewake.store.editor import StoreEditor
from framewake.store.jobs import Rows, Skipped
from framewake.store.ledger import Shard, Span
from framewake.store.quantise import to_stored
from framewake.store.schema import Table
from framewake.store.shard_reader import read_shard

SAVE_SECONDS = 60.0  # the open shard is written this often, so a killed job loses no more


class _OpenShard:
    def __init__(self, table: Table) -> None:
        self.arrays = {array.name: np.empty((table.shard_rows, *array.shape), array.dtype) for array in table.arrays}
        self.spans: list[Span] = []
        self.rows = 0
        self.slot: int | None = None  # where its first `saved` spans are stored
        self.saved = 0


class StoreWriter:
    """One of any number of writers to a store. It holds one open shard, and writes it when full.

    It starts with the rows of a shard that an earlier writer left partly filled, so small additions add no padding.
    Leaving the `with` block writes the open shard, also after an error: its rows are finished work.
    """

    def __init__(self, path: Path, recipe: Recipe, precision: str = "fp32", *, backup: Path | None = None) -> None:
        self.editor, self._precision = StoreEditor(Path(path), recipe, backup), precision
        self._table = self.editor.table
        self._open: _OpenShard | None = None
        self._unfilled: tuple[int, Shard] | None = None

    def __enter__(self) -> "StoreWriter":
        with ExitStack() as held:
            # Of writers side by side, one fills the old shard. Each of the others would store its rows again.
            fills = held.enter_context(locked(self.editor.backup.folder / "filling", wait=False))
            for slot, shard in self.editor.create().sound().items():
                if fills and shard.precision == self._precision and shard.rows < self._table.shard_rows:
                    self._unfilled = slot, shard
            held.callback(self._save)
            self._held, self._due = held.pop_all(), time.monotonic() + SAVE_SECONDS
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def add(self, rows: Rows | Skipped) -> None:
        if isinstance(rows, Skipped):
            self.editor.record("skipped", {rows.hash: rows.reason}, merge=True)
            return
        stored = to_stored(self.editor.recipe, rows)
        self.add_stored(Span(rows.key, rows.first, len(next(iter(stored.values()))), bool(rows.last)), stored)

    def add_stored(self, span: Span, stored: Mapping[str, np.ndarray]) -> None:
        """Add a span's rows, with every array of the table in its stored type."""
        done = 0
        while done < span.length:
            shard = self._open = self._open or self._begin()
            taken = min(span.length - done, self._table.shard_rows - shard.rows)
            for array, values in stored.items():
                shard.arrays[array][shard.rows : shard.rows + taken] = values[done : done + taken]
            shard.spans.append(Span(span.key, span.first + done, taken, span.last and done + taken == span.length))
            shard.rows += taken
            done += taken
            if shard.rows == self._table.shard_rows:
                self._save()
                self._open = None
        if time.monotonic() >= self._due:
            self._save()
            self._due = time.monotonic() + SAVE_SECONDS

    def _begin(self) -> _OpenShard:
        begun = _OpenShard(self._table)
        if self._unfilled:
            (slot, shard), self._unfilled = self._unfilled, None
            with suppress(FramewakeError):  # a damaged shard is left for the repair
                for name, values in read_shard(self.editor.path, self._table, slot, shard).items():
                    begun.arrays[name][: shard.rows] = values
                begun.spans, begun.rows, begun.slot, begun.saved = list(shard.spans), shard.rows, slot, len(shard.spans)
        return begun

    def _save(self) -> None:
        table, filled = self._table, self._open
        if not filled or len(filled.spans) == filled.saved:
            return
        import zarr

        rows, files = sum(span.length for span in filled.spans), {}
        with self.editor.backup.staging() as staging:
            for array in table.arrays:
                write_json(staging / array.name / "zarr.json", table.metadata(array, rows), durable=False)
                with zarr.config.set({"array.write_empty_chunks": True}):
                    zarr.open_array(staging / array.name, mode="r+")[:] = filled.arrays[array.name][:rows]
                file = staging / array.shard_file(0)
                sync(file)
                files[array.name] = (file.stat().st_size, hash_file(file))
            shard = Shard(table.name, self._precision, tuple(filled.spans), files)
            filled.slot, filled.saved = self.editor.receive(staging, shard, filled.slot), len(filled.spans)
