"""A store as an xarray Dataset that reads only what is indexed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray
from xarray.backends import BackendArray
from xarray.core import indexing

from framewake.store.reader import RowIndex


class _LazyRows(BackendArray):
    """An array whose leading axes pick the store's `rows`, where -1 is an absent one."""

    def __init__(self, index: RowIndex, name: str, rows: np.ndarray) -> None:
        self.index, self.array, self.rows = index, index.table.value_arrays[name], rows
        self.shape = (*rows.shape, *self.array.shape)
        self.dtype = np.dtype("float32" if self.array.chunk_per_row else self.array.dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        rows = np.asarray(self.rows[key[: self.rows.ndim]])
        values = np.full((*rows.shape, *self.array.shape), self.array.fill, self.dtype)
        values[rows >= 0] = self.index.read(self.array.name, rows[rows >= 0])
        return values[(..., *key[self.rows.ndim :])]


def lazy_dataset(indexes: Mapping[str, RowIndex], hashes: Mapping[str, str]) -> xarray.Dataset:
    """From each array's index, and each item's content hash by its id."""
    variables = {}
    for name, index in indexes.items():
        by_item = [index.item_rows(content) for content in hashes.values()]
        rows = np.full((len(by_item), max(map(len, by_item), default=1)), -1)
        for line, own in zip(rows, by_item, strict=True):
            line[: len(own)] = own
        lazy = _LazyRows(index, name, rows if index.table.row_axis else rows[:, 0])
        axes = ["item", *filter(None, [index.table.row_axis]), *lazy.array.axes]
        variables[name] = xarray.Variable(axes, indexing.LazilyIndexedArray(lazy))
    return xarray.Dataset(variables, {"item": list(hashes)})
