"""Reading a store."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from framewake.errors import FramewakeError
from framewake.files import hash_file
from framewake.recipe import Recipe
from framewake.store.ledger import REPAIR, Coverage, Ledger, read_attributes, read_header
from framewake.store.quantise import companions, from_stored
from framewake.store.rows import row_key
from framewake.store.schema import ONE_ROW_TABLES, VIEW_TABLES, Array, Table

if TYPE_CHECKING:
    import xarray


class FeatureStore:
    """A store, opened for reading. Damage raises `FramewakeError`: it never reads as numbers."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        header = read_header(self.path)
        try:
            self.recipe = Recipe.from_json(header["recipe"])
        except (ValueError, KeyError, TypeError):
            raise FramewakeError(
                f"{self.path} is not a framewake store, or its zarr.json is damaged. Check the path; in a workspace, "
                "`framewake run` repairs the stores that it uses."
            ) from None
        if self.recipe.key != header.get("key"):
            raise FramewakeError(f"{self.path / 'zarr.json'} is damaged: its recipe does not give its key. {REPAIR}")
        self._ledger = Ledger(self.path, self.recipe)
        self._zarr: dict[str, Any] = {}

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

    def __iter__(self) -> Any:
        return iter(self._hashes)

    def __getitem__(self, item_id: str) -> dict[str, np.ndarray]:
        """One item's arrays by name. Its schedules, views or frames are the first axis."""
        content = self._hashes[item_id]
        values = {}
        for name, (table, _) in self._arrays.items():
            rows = self._item_rows(table.name, content)
            found = self._read_rows(name, rows[rows >= 0])
            values[name] = found[0] if table.name in ONE_ROW_TABLES else found
        return values

    def to_xarray(self) -> "xarray.Dataset":
        """The store by item, in the order of `ids`. Nothing is read until it is used; an absent row is NaN."""
        from framewake.store.lazy import lazy_dataset

        attributes = {"kind": self.recipe.kind, "key": self.recipe.key, "backbone": self.recipe.backbone.name}
        arrays = [
            (table, array, [self._item_rows(table.name, content) for content in self._hashes.values()])
            for table, array in self._arrays.values()
        ]
        return lazy_dataset(arrays, self._read_rows).assign_coords(item=self.ids).assign_attrs(attributes)

    def read(self, array: str, keys: Sequence[str]) -> np.ndarray:
        """One row for each key: `(len(keys), ...)`. Tokens come as float32."""
        table = self._arrays[array][0].name
        return self._read_rows(array, np.array([self._rows_of(table, key)[0] for key in keys], dtype=np.int64))

    def length(self, key: str) -> int:
        """The number of stored frames of a video."""
        return len(self._rows_of("frames", key))

    def read_span(self, array: str, key: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Positions `start` to `stop - 1` of a video's stored frames."""
        return self._read_rows(array, self._rows_of("frames", key)[start:stop])

    @cached_property
    def _arrays(self) -> dict[str, tuple[Table, Array]]:
        """The arrays that hold values, without the scales and moments of int8 tokens."""
        every = {array.name: (table, array) for table in self._ledger.tables.values() for array in table.arrays}
        helpers = {part for name in every for part in companions(self.recipe, name)[1:]}
        return {name: place for name, place in every.items() if name not in helpers}

    @cached_property
    def _rows(self) -> dict[tuple[str, str], np.ndarray]:
        """(table, key) → the row of each of its positions, for complete keys."""
        pieces = defaultdict(list)
        for (table, slot), shard in self._ledger.shards.items():
            if shard is None:
                raise FramewakeError(f"{self._ledger.fault(table, slot)}. {REPAIR}")
            row = slot * self._ledger.tables[table].shard_rows
            for span in shard.spans:
                pieces[table, span.key].append((span, row))
                row += span.length
        coverage = Coverage(filter(None, self._ledger.shards.values()))
        rows = {}
        for place, spans in pieces.items():
            if coverage.is_complete(*place):
                rows[place] = np.empty(max(span.first + span.length for span, _ in spans), dtype=np.int64)
                for span, row in reversed(spans):  # where two writers stored a position, the lower slot serves
                    rows[place][span.first : span.first + span.length] = range(row, row + span.length)
        return rows

    @cached_property
    def _views(self) -> dict[str, list[int]]:
        views = defaultdict(list)
        for _, key in self._rows:
            content, _, view = key.partition("/")
            views[content].extend([int(view)] if view else [])
        return dict(views)

    @cached_property
    def _hashes(self) -> dict[str, str]:
        main = next(iter(self._ledger.tables))
        named = sorted(read_attributes(self.path / "ids").items())
        return {item_id: content for item_id, content in named if len(self._item_rows(main, content))}

    def _item_rows(self, table: str, content: str) -> np.ndarray:
        """An item's rows by position or view; -1 marks a view that is absent."""
        if table not in VIEW_TABLES:
            return self._rows.get((table, content), np.empty(0, dtype=np.int64))
        views = range(max(self._views.get(content, ()), default=-1) + 1)
        return np.array([self._rows.get((table, row_key(content, view)), [-1])[0] for view in views], dtype=np.int64)

    def _rows_of(self, table: str, key: str) -> np.ndarray:
        if (table, key) not in self._rows:
            raise FramewakeError(f"{self.path} has no complete row for {key}. Use `framewake run` to encode it.")
        return self._rows[table, key]

    def _read_rows(self, name: str, rows: np.ndarray) -> np.ndarray:
        table = self._arrays[name][0]
        slots = np.unique(rows // table.shard_rows).tolist()
        # Zarr reads a missing file as its fill value, so sizes are checked first. crc32c catches the rest.
        self._refuse_damage(table, slots)
        try:
            return from_stored([self._read_stored(table, part, rows) for part in companions(self.recipe, name)])
        except ValueError:
            self._refuse_damage(table, slots, hash_file)
            raise

    def _read_stored(self, table: Table, name: str, rows: np.ndarray) -> np.ndarray:
        array = next(array for array in table.arrays if array.name == name)
        stored = self._open(table, array)
        if not array.chunk_per_row:
            return np.asarray(stored.oindex[rows])
        # Within a shard, Zarr turns a list of rows into the coordinates of every value, which is 20 times as slow.
        values = np.empty((len(rows), *array.shape), array.dtype)
        for place, row in enumerate(rows.tolist()):
            values[place] = stored[row]
        return values

    def _refuse_damage(self, table: Table, slots: list[int], hasher: Any = None) -> None:
        for slot in slots:
            if fault := self._ledger.fault(table.name, slot, hasher):
                raise FramewakeError(f"The shard {fault}. {REPAIR}")

    def _open(self, table: Table, array: Array) -> Any:
        name = array.name
        if name not in self._zarr:
            import zarr
            from zarr.storage import LocalStore, StorePath

            # The checksummed recipe and ledger give the metadata, so damage to an array's zarr.json changes no value.
            place = StorePath(LocalStore(self.path / name, read_only=True))
            self._zarr[name] = zarr.Array.from_dict(place, table.metadata(array, self._ledger.extent(table)))
        return self._zarr[name]


def open_store(path: Path | str) -> FeatureStore:
    """Open the store at `path`, a folder named `<kind>-<key>.zarr`."""
    return FeatureStore(path)
