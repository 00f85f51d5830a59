"""Each item's nearest others."""

from dataclasses import dataclass
from math import isqrt

import faiss
import numpy as np

COUNT = 10
_EXACT_UP_TO = 20_000  # items; the time of an exact search grows with their square
_PROBED_LISTS = 8
_TRAINING_ROWS_PER_LIST, _TRAINING_ROUNDS = 40, 6


@dataclass(frozen=True)
class Neighbours:
    """Nearest first. Where the index found too few, `index` is -1 and `distance` 2."""

    index: np.ndarray  # (n, k)
    distance: np.ndarray  # (n, k), between unit vectors


def nearest(vectors: np.ndarray, count: int = COUNT) -> Neighbours:
    """Of `(n, C)` unit vectors. An inverted file, unlike a graph, gives the same answer on any number of threads."""
    n, channels = vectors.shape
    count = min(count, n - 1)
    if n <= _EXACT_UP_TO:
        similarity, index = faiss.knn(vectors, vectors, count + 1, faiss.METRIC_INNER_PRODUCT)
    else:
        lists = faiss.index_factory(channels, f"IVF{3 * isqrt(n)},Flat", faiss.METRIC_INNER_PRODUCT)
        lists.cp.max_points_per_centroid, lists.cp.niter = _TRAINING_ROWS_PER_LIST, _TRAINING_ROUNDS
        lists.nprobe = _PROBED_LISTS
        lists.train(vectors)
        lists.add(vectors)
        # Queries that share their lists go together, which keeps those lists in the processor's cache.
        order = np.argsort(lists.quantizer.assign(vectors, 1)[:, 0], kind="stable")
        found = [lists.search(vectors[some], count + 1) for some in np.array_split(order, n // 4096)]
        similarity, index = (np.concatenate(parts)[np.argsort(order)] for parts in zip(*found, strict=True))
    # Among equal vectors an item need not come first in its own list, or be in it at all.
    others = np.argsort(index == np.arange(n)[:, None], axis=1, kind="stable")[:, :count]
    similarity, index = (np.take_along_axis(values, others, axis=1) for values in (similarity, index))
    return Neighbours(index, np.sqrt(2 - 2 * similarity.clip(-1, 1)))
