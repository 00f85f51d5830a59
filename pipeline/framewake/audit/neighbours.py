"""Each item's nearest others, by matrix products. faiss would serve, but crashes beside torch on macOS."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from framewake.vectors import unit_length

COUNT = 10
_EXACT_UP_TO = 20_000  # items; the time of an exact search grows with their square
_COSINES_AT_ONCE = 2**22
_PROBED_CLUSTERS, _SAMPLED_PER_CLUSTER, _ROUNDS = 8, 40, 6


@dataclass(frozen=True)
class Neighbours:
    """Nearest first. Where the index found too few, `index` is -1 and `distance` 2."""

    index: np.ndarray  # (n, k)
    distance: np.ndarray  # (n, k), between unit vectors

    def pairs(self, is_near: np.ndarray) -> np.ndarray:
        """Which of the neighbours count `(n, k)` → pairs of rows `(m, 2)`."""
        rows, ranks = np.nonzero(is_near & (self.index >= 0))
        return np.column_stack([rows, self.index[rows, ranks]])


def nearest(vectors: np.ndarray, count: int = COUNT) -> Neighbours:
    """Of `(n, C)` unit vectors."""
    n = len(vectors)
    count = min(count, n - 1)
    is_exact = n <= _EXACT_UP_TO
    similarity, index = _highest(vectors, vectors, count + 1) if is_exact else _in_nearest_clusters(vectors, count + 1)
    # Among equal vectors an item need not be in its own list at all.
    others = np.lexsort((index, -similarity, index == np.arange(n)[:, None]))[:, :count]
    similarity, index = (np.take_along_axis(values, others, axis=1) for values in (similarity, index))
    return Neighbours(index, np.sqrt(2 - 2 * similarity.clip(-1, 1)))


def _highest(queries: np.ndarray, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's highest cosines `(m, count)` and their rows, in no order."""
    step, similarity, index = max(_COSINES_AT_ONCE // len(vectors), 1), [], []
    for start in range(0, len(queries), step):
        cosines = queries[start : start + step] @ vectors.T
        index.append(np.argpartition(cosines, -count, axis=1)[:, -count:].copy())
        similarity.append(np.take_along_axis(cosines, index[-1], axis=1))
    return np.concatenate(similarity), np.concatenate(index)


def _in_nearest_clusters(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """An inverted file: each item is compared only with the members of the few clusters that are nearest to it."""
    n, centres = len(vectors), _centres(vectors, 3 * isqrt(len(vectors)))
    nearness, probed = _highest(vectors, centres, min(_PROBED_CLUSTERS, len(centres)))
    homes = probed[np.arange(n), nearness.argmax(axis=1)]
    similarity, index = np.full((n, count), -2, np.float32), np.full((n, count), -1)
    for members, probes in zip(rows_of_each(homes, len(centres)), rows_of_each(probed, len(centres)), strict=True):
        if len(members):
            rows = probes // probed.shape[1]
            cosines, places = _highest(vectors[rows], vectors[members], min(count, len(members)))
            cosines, places = np.hstack([similarity[rows], cosines]), np.hstack([index[rows], members[places]])
            best = np.argpartition(cosines, -count, axis=1)[:, -count:]
            similarity[rows], index[rows] = (np.take_along_axis(each, best, axis=1) for each in (cosines, places))
    return similarity, index


def _centres(vectors: np.ndarray, count: int) -> np.ndarray:
    """Spherical k-means of a sample."""
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: _SAMPLED_PER_CLUSTER * count]]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        clusters = rows_of_each(_highest(sample, centres, 1)[1], len(centres))
        centres = unit_length(np.stack([sample[rows].sum(axis=0) for rows in clusters if len(rows)]))
    return centres


def rows_of_each(numbers: np.ndarray, count: int) -> list[np.ndarray]:
    """For each number below `count`, its places in the flattened array."""
    return np.split(np.argsort(numbers, None, "stable"), np.bincount(numbers.ravel(), minlength=count).cumsum()[:-1])
