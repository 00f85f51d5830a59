"""Each item's nearest others."""

import sys
from dataclasses import dataclass
from math import isqrt

import numpy as np

COUNT = 10
# Items; the time of an exact search grows with their square. On macOS, faiss and torch crash in one process.
_EXACT_UP_TO = 20_000 if sys.platform == "linux" else sys.maxsize
_COSINES_AT_ONCE = 2**23
_PROBED_LISTS = 8
_TRAINING_ROWS_PER_LIST, _TRAINING_ROUNDS = 40, 6


@dataclass(frozen=True)
class Neighbours:
    """Nearest first. Where the index found too few, `index` is -1 and `distance` 2."""

    index: np.ndarray  # (n, k)
    distance: np.ndarray  # (n, k), between unit vectors


def nearest(vectors: np.ndarray, count: int = COUNT) -> Neighbours:
    """Of `(n, C)` unit vectors."""
    n = len(vectors)
    count = min(count, n - 1)
    similarity, index = (_exact if n <= _EXACT_UP_TO else _approximate)(vectors, count + 1)
    # Among equal vectors an item need not come first in its own list, or be in it at all.
    others = np.argsort(index == np.arange(n)[:, None], axis=1, kind="stable")[:, :count]
    similarity, index = (np.take_along_axis(values, others, axis=1) for values in (similarity, index))
    return Neighbours(index, np.sqrt(2 - 2 * similarity.clip(-1, 1)))


def _exact(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The highest cosines `(n, count)`, and their rows."""
    similarity, index = np.empty((len(vectors), count), np.float32), np.empty((len(vectors), count), np.int64)
    step = max(_COSINES_AT_ONCE // len(vectors), 64)
    for rows in (slice(start, start + step) for start in range(0, len(vectors), step)):
        cosines = vectors[rows] @ vectors.T
        index[rows] = np.sort(np.argpartition(cosines, -count, axis=1)[:, -count:], axis=1)
        similarity[rows] = np.take_along_axis(cosines, index[rows], axis=1)
    order = np.argsort(-similarity, axis=1, kind="stable")
    return np.take_along_axis(similarity, order, axis=1), np.take_along_axis(index, order, axis=1)


def _approximate(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """An inverted file, unlike a graph, gives the same answer on any number of threads."""
    import faiss

    n, channels = vectors.shape
    lists = faiss.index_factory(channels, f"IVF{3 * isqrt(n)},Flat", faiss.METRIC_INNER_PRODUCT)
    lists.cp.max_points_per_centroid, lists.cp.niter = _TRAINING_ROWS_PER_LIST, _TRAINING_ROUNDS
    lists.nprobe = _PROBED_LISTS
    lists.train(vectors)
    lists.add(vectors)
    # Queries that share their lists go together, which keeps those lists in the processor's cache.
    order = np.argsort(lists.quantizer.assign(vectors, 1)[:, 0], kind="stable")
    found = [lists.search(vectors[some], count) for some in np.array_split(order, n // 4096)]
    similarity, index = (np.concatenate(parts)[np.argsort(order)] for parts in zip(*found, strict=True))
    return similarity, index
