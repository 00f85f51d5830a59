"""Near-duplicates and outliers. Distances count only against other distances, so no number belongs to a backbone."""

import numpy as np

from framewake.audit.neighbours import Neighbours
from framewake.vectors import unit_length

_SAME = 0.01  # a distance that rounding explains
_OF_NEIGHBOURS, _OF_USUAL = 0.52, 0.25
_SAME_CHANGES = 0.5


def near_duplicates(vectors: np.ndarray, neighbours: Neighbours) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows `(m, 2)`, and their cosines `(m,)`.

    Two items are a pair where they lie much nearer to each other than to their further neighbours. Copies that are so
    many that they fill each other's lists must lie nearer still, measured by the whole dataset.
    """
    index, distance = neighbours.index, neighbours.distance
    if not index.size:
        return np.empty((0, 2), np.int64), np.empty(0)
    around = np.median(distance, axis=1)
    limits = np.maximum(_OF_NEIGHBOURS * np.maximum(around[:, None], around[index]), _OF_USUAL * np.median(around))
    pairs = np.unique(np.sort(neighbours.pairs(distance < np.maximum(limits, _SAME)), axis=1), axis=0)
    return pairs, np.einsum("mc,mc->m", vectors[pairs[:, 0]], vectors[pairs[:, 1]]).astype(np.float64)


def move_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two videos' frames `(T, C)` change in the same way. Their means are alike wherever the scene is."""
    frames = [
        unit_length(each[np.linspace(0, len(each) - 1, min(len(first), len(second))).astype(int)])
        for each in (first, second)
    ]
    if np.linalg.norm(frames[0] - frames[1], axis=1).max() < _SAME or len(frames[0]) == 1:
        return True
    one, other = (unit_length((each - each.mean(axis=0)).ravel()) for each in frames)
    return bool(one @ other > _SAME_CHANGES)


def isolation(neighbours: Neighbours) -> np.ndarray:
    """Each item's mean distance from its neighbours, as a multiple of the median one."""
    means = neighbours.distance.mean(axis=1) if neighbours.index.size else np.ones(len(neighbours.index))
    return np.asarray(means / max(float(np.median(means)), _SAME))
