"""Which files to label next: greedy kernel herding, weighted by doubt (Bae et al., "Uncertainty Herding")."""

import heapq

import numpy as np

_POOL, _MOST_LABELLED = 2000, 3000  # files that stand for all the others
_ROUND = 250  # picks from one pool
_DOUBT = 8.0  # a file weighs exp(−8 × its margin)


def herd(
    points: np.ndarray, labelled: np.ndarray, candidates: np.ndarray, margins: np.ndarray, count: int
) -> list[int]:
    """Up to `count` of the rows `candidates`, the most useful first. `points` `(n, d)` are unit vectors.

    Each pick most raises the sum, over the candidates, of their similarity to the nearest labelled or picked file. A
    file counts less the wider its margin, so the picks go for coverage until there is a model.
    """
    picks: list[int] = []
    generator = np.random.default_rng(len(labelled))
    while len(picks) < count and len(candidates):
        pool, weights = _weighted_sample(candidates, np.exp(-_DOUBT * margins[candidates]), generator)
        known = np.concatenate([np.array(picks, int), generator.permutation(labelled)])[:_MOST_LABELLED]
        covered = _similarity((points[pool] @ points[known].T).max(axis=1, initial=-1))
        picks += pool[_greedy(points[pool], weights, covered, min(count - len(picks), _ROUND))].tolist()
        candidates = np.setdiff1d(candidates, picks)
    return picks


def _weighted_sample(
    rows: np.ndarray, weights: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Priority sampling (Duffield et al.): sums with the new weights estimate the sums over all rows."""
    if len(rows) <= _POOL:
        return rows, weights
    priorities = weights / (1 - generator.random(len(rows)))
    order = np.argpartition(-priorities, _POOL)
    return rows[order[:_POOL]], np.maximum(weights[order[:_POOL]], priorities[order[_POOL]]).astype(np.float32)


def _greedy(points: np.ndarray, weights: np.ndarray, covered: np.ndarray, count: int) -> list[int]:
    """A gain only falls as others are picked, so just the leader's needs working out again."""
    kernel = _similarity(points @ points.T)
    queue = [(-gain, row) for row, gain in enumerate(((kernel - covered).clip(0) @ weights).tolist())]
    heapq.heapify(queue)
    picks: list[int] = []
    while queue and len(picks) < count:
        _, row = heapq.heappop(queue)
        entry = (-float((kernel[row] - covered).clip(0) @ weights), row)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            picks.append(row)
            covered = np.maximum(covered, kernel[row])
    return picks


def _similarity(cosines: np.ndarray) -> np.ndarray:
    """exp(−d²) of unit vectors."""
    return np.asarray(np.exp(2 * cosines - 2))
