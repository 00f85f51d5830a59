"""A matrix of features that batches are gathered from, in bounded memory."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator

import numpy as np

MAX_MEMORY_BYTES = 32 * 2**20
CHUNK_ROWS = 1024


class FeatureMatrix:
    """`(count, channels)` float32 rows: in memory while they are few, and else in a temporary file.

    The file is read, not mapped, because mapped pages count towards a process's memory and a cluster's limit on it.
    """

    def __init__(self, chunks: Iterable[np.ndarray], count: int, channels: int) -> None:
        self.count, self.channels = count, channels
        self._memory = None
        if count * channels * 4 <= MAX_MEMORY_BYTES:
            self._memory, start = np.empty((count, channels), np.float32), 0
            for chunk in chunks:
                self._memory[start : start + len(chunk)] = chunk
                start += len(chunk)
        else:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this object)
            weakref.finalize(self, self._file.close)
            for chunk in chunks:
                self._file.write(np.ascontiguousarray(chunk, np.float32).data)
            self._file.flush()

    def take(self, index: np.ndarray) -> np.ndarray:
        """The rows at `index`, of any shape → `(*index.shape, channels)`."""
        if self._memory is not None:
            return self._memory.take(index, axis=0)
        flat = index.ravel()
        rows = np.empty((len(flat), self.channels), np.float32)
        # A sequence's rows are adjacent, and so take one read.
        starts = np.flatnonzero(np.diff(flat, prepend=-2) != 1).tolist()
        offsets = (flat[starts] * rows.strides[0]).tolist()
        for start, stop, offset in zip(starts, [*starts[1:], len(flat)], offsets, strict=True):
            os.preadv(self._file.fileno(), [rows[start:stop].data], offset)
        return rows.reshape(*index.shape, self.channels)

    def chunks(self) -> Iterator[np.ndarray]:
        for start in range(0, self.count, CHUNK_ROWS):
            yield self.take(np.arange(start, min(start + CHUNK_ROWS, self.count)))
