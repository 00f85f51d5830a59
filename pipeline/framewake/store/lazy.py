"""A store as an xarray Dataset that reads only what is indexed."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import xarray
from xarray.backends import BackendArray
from xarray.core import indexing

from framewake.store.schema import VIEW_TABLES, Array, Table

ReadRows = Callable[[str, np.ndarray], np.ndarray]  # an array's name and row numbers, to those rows


class _LazyRows(BackendArray):
    """An array whose leading axes pick rows of the store through `index`, where -1 is an absent row."""

    def __init__(self, read: ReadRows, array: Array, index: np.ndarray) -> None:
        self.read, self.array, self.index = read, array, index
        self.shape = (*index.shape, *array.shape)
        self.dtype = np.dtype("float32" if array.chunk_per_row else array.dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        rows = np.asarray(self.index[key[: self.index.ndim]])
        values = np.full((*rows.shape, *self.array.shape), self.array.fill, self.dtype)
        values[rows >= 0] = self.read(self.array.name, rows[rows >= 0])
        return values[(..., *key[self.index.ndim :])]


def lazy_dataset(arrays: Iterable[tuple[Table, Array, list[np.ndarray]]], read: ReadRows) -> xarray.Dataset:
    """Each array comes with its table, and with the row numbers of each item."""
    variables = {}
    for table, array, by_item in arrays:
        index = np.full((len(by_item), max(map(len, by_item), default=1)), -1)
        for line, rows in zip(index, by_item, strict=True):
            line[: len(rows)] = rows
        leading = ["item"] if table.has_one_row else ["item", VIEW_TABLES.get(table.name, "position")]
        lazy = _LazyRows(read, array, index if len(leading) > 1 else index[:, 0])
        variables[array.name] = xarray.Variable([*leading, *array.axes], indexing.LazilyIndexedArray(lazy))
    return xarray.Dataset(variables)
