"""Rows out of shard files.

No chunk is compressed, so a row is one read at a known offset. Zarr would read the whole chunk for it, and a batch
that is scattered over a large store would cost a chunk for each row.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from math import prod
from operator import itemgetter
from pathlib import Path

import numpy as np
from google_crc32c import value as crc32c

from framewake.errors import FramewakeError
from framewake.files import hash_file
from framewake.store.ledger import REPAIR, Shard, entry_folder, file_fault
from framewake.store.schema import Array, Table

_CRC_BYTES, _INDEX_BYTES_A_ROW = 4, 16  # the sharding codec's index has an offset and a length for each chunk
_BYTES_WORTH_A_READ = 4096


class ShardReader:
    """A file of one chunk is checked against its hash once, and again if it changes. A row's own chunk has a crc32c."""

    def __init__(self, path: Path, table: Table, shards: dict[int, Shard]) -> None:
        self._path, self._table, self._shards = path, table, shards
        self._checked: dict[str, tuple[int, ...]] = {}

    def read(self, array: Array, rows: np.ndarray) -> np.ndarray:
        """These rows of an array, in its stored type: `(len(rows), *array.shape)`."""
        values = np.empty((len(rows), prod(array.shape)), np.dtype(array.dtype).newbyteorder("<"))
        target, size = values.view(np.uint8), values.shape[1] * values.itemsize
        order = np.argsort(rows)
        slots, offsets = np.divmod(rows[order], self._table.shard_rows)
        for slot, some in groupby(zip(slots.tolist(), offsets.tolist(), order.tolist(), strict=True), itemgetter(0)):
            _, wanted, places = map(list, zip(*some, strict=True))
            with self._opened(array, slot) as (file, length):
                if not array.chunk_per_row:
                    _read_plain(file, wanted, target, places)
                    continue
                index_size = self._table.shard_rows * _INDEX_BYTES_A_ROW
                starts = np.frombuffer(_chunk(file, length - index_size - _CRC_BYTES, index_size), "<u8")[::2]
                for offset, place in zip(wanted, places, strict=True):
                    target[place] = np.frombuffer(_chunk(file, int(starts[offset]), size), np.uint8)
        return values.reshape(len(rows), *array.shape)

    @contextmanager
    def _opened(self, array: Array, slot: int) -> Iterator[tuple[int, int]]:
        """A sound file's descriptor and length."""
        name = f"{self._path}/{array.shard_file(slot)}"
        try:
            file = os.open(name, os.O_RDONLY)
        except FileNotFoundError:
            raise FramewakeError(f"The shard {name} is missing. {REPAIR}") from None
        try:
            found = os.fstat(file)
            stamp = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            if self._checked.get(name) != stamp:
                self._check(array, slot)
                self._checked[name] = stamp
            yield file, found.st_size
        except _ChecksumError:
            raise FramewakeError(f"The shard {name} fails its checksum. {REPAIR}") from None
        finally:
            os.close(file)

    def _check(self, array: Array, slot: int) -> None:
        file, shard = self._path / array.shard_file(slot), self._shards[slot]
        hasher = None if array.chunk_per_row else hash_file
        if fault := file_fault(file, shard.files[array.name], hasher):
            # A run may have added to the shard since the store was opened. Its rows then lie where they lay.
            now = Shard.load(entry_folder(self._path, self._table, slot))
            if not (now and now.extends(shard)) or file_fault(file, now.files[array.name], hasher):
                raise FramewakeError(f"The shard {fault}. {REPAIR}")


def read_shard(path: Path, table: Table, slot: int, shard: Shard) -> dict[str, np.ndarray]:
    """Every row of a shard, by array."""
    reader, rows = ShardReader(path, table, {slot: shard}), slot * table.shard_rows + np.arange(shard.rows)
    return {array.name: reader.read(array, rows) for array in table.arrays}


class _ChecksumError(Exception):
    pass


def _read_plain(file: int, offsets: list[int], target: np.ndarray, places: list[int]) -> None:
    """Copy the rows at these sorted offsets to their places in `target`. Rows that lie close take one read."""
    size, first, count = target.shape[1], offsets[0], offsets[-1] - offsets[0] + 1
    if count * size < (len(offsets) - 1) * _BYTES_WORTH_A_READ:
        stretch = np.frombuffer(os.pread(file, count * size, first * size), np.uint8).reshape(count, size)
        target[places] = stretch[np.subtract(offsets, first)]
        return
    for offset, place in zip(offsets, places, strict=True):
        os.preadv(file, [target[place].data], offset * size)


def _chunk(file: int, start: int, size: int) -> bytes:
    content = os.pread(file, size, start)
    if crc32c(content).to_bytes(_CRC_BYTES, "little") != os.pread(file, _CRC_BYTES, start + size):
        raise _ChecksumError
    return content
