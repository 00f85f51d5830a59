"""Collecting rows into shards."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from framewake.errors import FramewakeError
from framewake.files import hash_file, link_or_copy, sync, write_json
from framewake.locks import locked
from framewake.recipe import Recipe
from framewake.store.editor import StoreEditor
from framewake.store.ledger import Shard, Span
from framewake.store.quantise import to_stored
from framewake.store.rows import Rows, Skipped
from framewake.store.schema import Table
from framewake.store.shard_reader import ShardReader

SAVE_SECONDS = 60.0  # open shards are written this often, so a killed job loses no more


class _OpenShard:
    def __init__(self, table: Table) -> None:
        self.arrays = {array.name: np.empty((table.shard_rows, *array.shape), array.dtype) for array in table.arrays}
        self.spans: list[Span] = []
        self.rows = 0
        self.slot: int | None = None  # where its first `saved` spans are stored
        self.saved = 0


class StoreWriter:
    """One of any number of writers to a store. It holds one open shard for each table, and writes it when full.

    It starts with the rows of a shard that an earlier writer left partly filled, so small additions add no padding.
    Leaving the `with` block writes the open shards, also after an error: their rows are finished work.
    """

    def __init__(self, path: Path, recipe: Recipe, precision: str = "fp32", *, backup: Path | None = None) -> None:
        self._editor, self._recipe, self._precision = StoreEditor(Path(path), recipe, backup), recipe, precision
        self._open: dict[str, _OpenShard] = {}
        self._unfilled: dict[str, tuple[int, Shard]] = {}

    def __enter__(self) -> "StoreWriter":
        with ExitStack() as held:
            # Of writers side by side, one fills the old shards. Each of the others would store their rows again.
            fills = held.enter_context(locked(self._editor.backup.folder / "filling", wait=False))
            ledger = self._editor.create()
            for (name, slot), shard in ledger.sound().items():
                if fills and shard.precision == self._precision and shard.rows < ledger.tables[name].shard_rows:
                    self._unfilled[name] = slot, shard
            for table in ledger.tables.values():
                held.callback(self._save, table)
            self._held, self._due = held.pop_all(), time.monotonic() + SAVE_SECONDS
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def add(self, rows: Rows | Skipped) -> None:
        if isinstance(rows, Skipped):
            self._editor.record("skipped", {rows.hash: rows.reason}, merge=True)
            return
        stored = to_stored(self._recipe, rows)
        self.add_stored(rows.table, Span(rows.key, rows.first, len(next(iter(stored.values()))), rows.last), stored)

    def add_stored(self, name: str, span: Span, stored: Mapping[str, np.ndarray]) -> None:
        """Add a span's rows, with every array of the table in its stored type."""
        table, done = self._editor.tables[name], 0
        while done < span.length:
            shard = self._open.get(name) or self._open.setdefault(name, self._begin(table))
            taken = min(span.length - done, table.shard_rows - shard.rows)
            for array, values in stored.items():
                shard.arrays[array][shard.rows : shard.rows + taken] = values[done : done + taken]
            shard.spans.append(
                Span(span.key, span.first + done, taken, bool(span.last) and done + taken == span.length)
            )
            shard.rows += taken
            done += taken
            if shard.rows == table.shard_rows:
                self._save(table)
                del self._open[name]
        if time.monotonic() >= self._due:
            for table in self._editor.tables.values():
                self._save(table)
            self._due = time.monotonic() + SAVE_SECONDS

    def link(self, store: Path, slot: int, shard: Shard) -> None:
        """Add a whole shard of another store of this recipe. No file is written in place, so both can hold it."""
        with self._editor.backup.staging() as staging:
            for array in self._editor.tables[shard.table].arrays:
                link_or_copy(store / array.shard_file(slot), staging / array.shard_file(0))
            self._editor.receive(staging, shard)

    def _begin(self, table: Table) -> _OpenShard:
        begun = _OpenShard(table)
        if table.name in self._unfilled:
            slot, shard = self._unfilled.pop(table.name)
            reader = ShardReader(self._editor.path, {(table.name, slot): shard})
            with suppress(FramewakeError):  # a damaged shard is left for the repair
                for name, values in reader.whole(table, slot).items():
                    begun.arrays[name][: shard.rows] = values
                begun.spans, begun.rows, begun.slot, begun.saved = list(shard.spans), shard.rows, slot, len(shard.spans)
        return begun

    def _save(self, table: Table) -> None:
        filled = self._open.get(table.name)
        if not filled or len(filled.spans) == filled.saved:
            return
        import zarr

        rows, files = sum(span.length for span in filled.spans), {}
        with self._editor.backup.staging() as staging:
            for array in table.arrays:
                write_json(staging / array.name / "zarr.json", table.metadata(array, rows), durable=False)
                with zarr.config.set({"array.write_empty_chunks": True}):
                    zarr.open_array(staging / array.name, mode="r+")[:] = filled.arrays[array.name][:rows]
                file = staging / array.shard_file(0)
                sync(file)
                files[array.name] = (file.stat().st_size, hash_file(file))
            shard = Shard(table.name, self._precision, tuple(filled.spans), files)
            filled.slot, filled.saved = self._editor.receive(staging, shard, filled.slot), len(filled.spans)
