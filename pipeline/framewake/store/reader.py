"""Reading a store."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from framewake.errors import FramewakeError
from framewake.files import read_json
from framewake.recipe import Recipe
from framewake.store.ledger import REPAIR, Ledger, read_header
from framewake.store.quantise import from_stored
from framewake.store.row_index import RowIndex
from framewake.store.schema import Array, Table
from framewake.store.shard_reader import ShardReader

if TYPE_CHECKING:
    import xarray


class FeatureStore:
    """A store, opened for reading. Damage raises `FramewakeError`: it never reads as numbers."""

    def __init__(self, path: Path | str, read_recipe: Callable[[dict[str, Any]], Recipe] = Recipe.from_json) -> None:
        self.path = Path(path)
        header = read_header(self.path)
        try:
            self.recipe = read_recipe(header["recipe"])
        except (ValueError, KeyError, TypeError):
            raise FramewakeError(
                f"{self.path} is not a framewake store, or its zarr.json is damaged. Check the path; in a workspace, "
                "`framewake run` repairs the stores that it uses."
            ) from None
        if self.recipe.key != header.get("key"):
            raise FramewakeError(f"{self.path / 'zarr.json'} is damaged: its recipe does not give its key. {REPAIR}")
        self._ledger = Ledger(self.path, self.recipe)
        self._reader = ShardReader(self.path, self._ledger.sound())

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
            values[name] = found[0] if table.has_one_row else found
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
        first = self._index[table].first
        try:
            rows = np.array([first[key] for key in keys], dtype=np.int64)
        except KeyError as error:
            raise self._absent(error.args[0]) from None
        return self._read_rows(array, rows)

    def holds(self, content: str) -> bool:
        """Whether a file of this content hash has its rows, whatever its id."""
        return next(iter(self._index.values())).has_item(content)

    def length(self, key: str) -> int:
        """The number of stored frames of a video."""
        return len(self._rows_of("frames", key))

    def read_span(self, array: str, key: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Positions `start` to `stop - 1` of a video's stored frames."""
        return self._read_rows(array, self._rows_of("frames", key)[start:stop])

    def read_frames(self, array: str, key: str, positions: np.ndarray) -> np.ndarray:
        """These positions of a video's stored frames. Its others need not be encoded yet."""
        rows = self._index["frames"].rows(key)
        if np.any(positions >= len(rows)) or np.any(rows[positions] < 0):
            raise self._absent(key)
        return self._read_rows(array, rows[positions])

    @cached_property
    def _arrays(self) -> dict[str, tuple[Table, Array]]:
        """The arrays that hold values, without the scales and moments of int8 tokens."""
        every = {array.name: (table, array) for table in self._ledger.tables.values() for array in table.arrays}
        helpers = {part for name, (table, _) in every.items() for part in table.companions(name)[1:]}
        return {name: place for name, place in every.items() if name not in helpers}

    @cached_property
    def _index(self) -> dict[str, RowIndex]:
        for place, shard in self._ledger.shards.items():
            if shard is None:
                raise FramewakeError(f"{self._ledger.fault(*place)}. {REPAIR}")
        return {name: RowIndex(table, self._ledger.sound()) for name, table in self._ledger.tables.items()}

    @cached_property
    def _hashes(self) -> dict[str, str]:
        main, file = next(iter(self._index.values())), self.path / "ids" / "zarr.json"
        named = read_json(file, {"attributes": {}}, remedy="`framewake run` writes it again.")["attributes"]
        return {item_id: named[item_id] for item_id in sorted(named) if main.has_item(named[item_id])}

    def _item_rows(self, table: str, content: str) -> np.ndarray:
        return self._index[table].item_rows(content)

    def _rows_of(self, table: str, key: str) -> np.ndarray:
        if key not in self._index[table].first:
            raise self._absent(key)
        return self._index[table].rows(key)

    def _absent(self, key: str) -> FramewakeError:
        return FramewakeError(f"{self.path} has no complete row for {key}. Use `framewake run` to encode it.")

    def _read_rows(self, name: str, rows: np.ndarray) -> np.ndarray:
        table = self._arrays[name][0]
        arrays = {array.name: array for array in table.arrays}
        return from_stored([self._reader.read(table, arrays[part], rows) for part in table.companions(name)])
