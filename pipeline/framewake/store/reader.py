"""Reading a store."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from framewake.errors import FramewakeError
from framewake.files import read_json
from framewake.recipe import Recipe
from framewake.store.jobs import row_key
from framewake.store.ledger import REPAIR, Coverage, Ledger, Span, read_header
from framewake.store.quantise import from_stored
from framewake.store.schema import Table, table_of
from framewake.store.shard_reader import ShardReader

if TYPE_CHECKING:
    import xarray

Layout = tuple[Recipe, list[Table]]  # a store has one table; `framewake.migrate` describes old ones that have two


def _layout(values: dict[str, Any]) -> Layout:
    recipe = Recipe.from_json(values)
    return recipe, [table_of(recipe)]


class FeatureStore:
    """A store, opened for reading. Damage raises `FramewakeError`: it never reads as numbers."""

    def __init__(self, path: Path | str, layout: Callable[[dict[str, Any]], Layout] = _layout) -> None:
        self.path = Path(path)
        header = read_header(self.path)
        try:
            self.recipe, tables = layout(header["recipe"])
        except (ValueError, KeyError, TypeError):
            raise FramewakeError(
                f"{self.path} is not a framewake store, or its zarr.json is damaged. Check the path; in a workspace, "
                "`framewake run` repairs the stores that it uses."
            ) from None
        if self.recipe.key != header.get("key"):
            raise FramewakeError(f"{self.path / 'zarr.json'} is damaged: its recipe does not give its key. {REPAIR}")
        self.ledgers = [Ledger(self.path, table) for table in tables]

    def __repr__(self) -> str:
        return f"<FeatureStore {self.path}: {self.recipe.kind} of {len(self)} items, by {self.recipe.backbone.name}>"

    @property
    def ids(self) -> list[str]:
        """The items that have rows, sorted: paths from the dataset's root, or the texts of a text store."""
        return list(self._hashes)

    def __len__(self) -> int:
        return len(self._hashes)

    def __contains__(self, item_id: str) -> bool:
        return item_id in self._hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self._hashes)

    def __getitem__(self, item_id: str) -> dict[str, np.ndarray]:
        """One item's arrays by name. Its schedules, views or frames are the first axis."""
        content, values = self._hashes[item_id], {}
        for name, index in self._indexes.items():
            rows = index.item_rows(content)
            found = index.read(name, rows[rows >= 0])
            values[name] = found if index.table.row_axis else found[0]
        return values

    def to_xarray(self) -> "xarray.Dataset":
        """The store by item, in the order of `ids`. Nothing is read until it is used; an absent row is NaN."""
        from framewake.store.lazy import lazy_dataset

        attributes = {"kind": self.recipe.kind, "key": self.recipe.key, "backbone": self.recipe.backbone.name}
        return lazy_dataset(self._indexes, self._hashes).assign_attrs(attributes)

    def read(self, array: str, keys: Sequence[str]) -> np.ndarray:
        """One row for each key: `(len(keys), ...)`. Tokens come as float32."""
        index = self._indexes[array]
        try:
            rows = np.array([index.first[key] for key in keys], dtype=np.int64)
        except KeyError as error:
            raise self._absent(error.args[0]) from None
        return index.read(array, rows)

    def holds(self, content: str) -> bool:
        """Whether a file of this content hash has its rows, whatever its id."""
        return next(iter(self._indexes.values())).has_item(content)

    def length(self, key: str) -> int:
        """The number of stored frames of a video."""
        if not self.holds(key):
            raise self._absent(key)
        return len(self._indexes["frame"].rows(key))

    def read_frames(self, array: str, key: str, positions: np.ndarray | None = None) -> np.ndarray:
        """All of a video's stored frames, or those at `positions`. Its others then need not be encoded yet."""
        positions = np.arange(self.length(key)) if positions is None else positions
        rows = self._indexes[array].rows(key)
        if np.any(positions >= len(rows)) or np.any(rows[positions] < 0):
            raise self._absent(key)
        return self._indexes[array].read(array, rows[positions])

    @cached_property
    def _indexes(self) -> dict[str, "RowIndex"]:
        """By the name of each array that holds values."""
        return {name: index for index in map(RowIndex, self.ledgers) for name in index.table.value_arrays}

    @cached_property
    def _hashes(self) -> dict[str, str]:
        main, file = next(iter(self._indexes.values())), self.path / "ids" / "zarr.json"
        named = read_json(file, {"attributes": {}}, remedy="`framewake run` writes it again.")["attributes"]
        return {item_id: named[item_id] for item_id in sorted(named) if main.has_item(named[item_id])}

    def _absent(self, key: str) -> FramewakeError:
        return FramewakeError(f"{self.path} has no complete row for {key}. Use `framewake run` to encode it.")


class RowIndex:
    """Where each key's rows lie in a table. Where two writers stored a position, the lower slot serves."""

    def __init__(self, ledger: Ledger) -> None:
        self.table, self._has_views = ledger.table, ledger.table.has_views
        self._reader = ShardReader(ledger.path, ledger.table, ledger.sound())
        self.first: dict[str, int] = {}  # the row of each complete key's first position
        self._videos: dict[str, np.ndarray] = {}  # every row of the keys that have several
        pieces: dict[str, list[tuple[Span, int]]] = defaultdict(list)
        for slot, shard in ledger.shards.items():
            if shard is None:
                raise FramewakeError(f"{ledger.fault(slot)}. {REPAIR}")
            row = slot * self.table.shard_rows
            for span in shard.spans:
                if span.last and span.first + span.length == 1:
                    self.first.setdefault(span.key, row)
                else:
                    pieces[span.key].append((span, row))
                row += span.length
        coverage = Coverage()
        for key, spans in pieces.items():
            self._videos[key] = rows = np.full(max(span.first + span.length for span, _ in spans), -1, np.int64)
            for span, row in reversed(spans):
                rows[span.first : span.first + span.length] = range(row, row + span.length)
            coverage.add(span for span, _ in spans)
            if coverage.is_complete(key):
                self.first[key] = int(rows[0])

    def read(self, name: str, rows: np.ndarray) -> np.ndarray:
        return from_stored([self._reader.read(part, rows) for part in self.table.parts(name)])

    def rows(self, key: str) -> np.ndarray:
        """The row of each of a key's positions, as far as any is stored; -1 marks one that is absent."""
        return self._videos[key] if key in self._videos else np.array([self.first.get(key, -1)], dtype=np.int64)

    def has_item(self, content: str) -> bool:
        return content in (self._view_counts if self._has_views else self.first)

    def item_rows(self, content: str) -> np.ndarray:
        """An item's rows by position or view; -1 marks a view that is absent."""
        if not self.has_item(content):
            return np.empty(0, dtype=np.int64)
        if not self._has_views:
            return self.rows(content)
        return np.array([self.first.get(row_key(content, n), -1) for n in range(self._view_counts[content])], np.int64)

    @cached_property
    def _view_counts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for key in self.first:
            content, _, view = key.partition("/")
            counts[content] = max(counts.get(content, 0), int(view) + 1)
        return counts
