"""A classifier that is refitted in milliseconds: ridge regression on whitened features, in NumPy.

A labelled file's guess leaves that file's own label out, which ridge regression gives in closed form.
"""

from dataclasses import dataclass

import numpy as np

from framewake.vectors import unit_length

TOP = 3  # classes that are kept for each file
_CHANNELS, _SAMPLE = 384, 8000  # the most that whitening keeps, and the files that it is estimated on
_SHRINKAGE, _PENALTY = 30.0, 0.3
_MOST_TRAINED = 20_000  # more labels change the guesses little, and would delay them
_SCALES = np.geomspace(2, 200, 21, dtype=np.float32)
_USUAL_SCALE = 15
_BLOCK = 4096


def whitened(vectors: np.ndarray) -> np.ndarray:
    """`(n, C)` → unit vectors `(n, d)`. The strongest directions, which often are pose and background, count less."""
    sample = vectors[:: len(vectors) // _SAMPLE + 1]
    centre = sample.mean(axis=0)
    variances, axes = np.linalg.eigh(((sample - centre).T @ (sample - centre)).astype(np.float64))
    variances, axes = variances[-_CHANNELS:].clip(0), axes[:, -_CHANNELS:]
    matrix = (axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-12)).astype(np.float32)
    return np.concatenate([unit_length((vectors[rows] - centre) @ matrix) for rows in _blocks(len(vectors))])


@dataclass(frozen=True)
class Guesses:
    labels: np.ndarray  # (n, TOP or fewer) of text, the likeliest first
    probabilities: np.ndarray  # likewise
    margins: np.ndarray  # (n,) from 0, where the model cannot decide, to 1

    @classmethod
    def none(cls, count: int, top: int = 1) -> "Guesses":
        return cls(np.full((count, top), "", object), np.zeros((count, top), np.float32), np.zeros(count, np.float32))


def guess_classes(points: np.ndarray, labels: np.ndarray) -> Guesses:
    """`points` are whitened, and `labels` `(n,)` is "" where there is none. Fewer than two classes give no guess."""
    classes = sorted(set(labels.tolist()) - {""})
    if len(classes) < 2:
        return Guesses.none(len(points))
    number = {label: n for n, label in enumerate(classes)} | {"": -1}
    targets = np.array([number[label] for label in labels.tolist()])
    rows = _trained_rows(targets)
    sizes = np.bincount(targets[rows])[targets[rows]]
    one_hot = (targets[rows, None] == np.arange(len(classes))).astype(np.float32)
    weights, held_out = _ridge(points[rows], one_hot, (sizes.mean() / sizes) ** 0.5)
    scale = _scale(held_out[sizes > 1], targets[rows][sizes > 1])

    top, probabilities = np.empty((len(points), min(TOP, len(classes))), int), []
    for block in _blocks(len(points)):
        scores, inside = points[block] @ weights, slice(*np.searchsorted(rows, [block.start, block.stop]))
        scores[rows[inside] - block.start] = held_out[inside]
        shares, every = _softmax(scale * scores), np.arange(len(scores))
        for rank in range(top.shape[1]):
            top[block, rank] = scores.argmax(axis=1)
            scores[every, top[block, rank]] = -np.inf
        probabilities.append(np.take_along_axis(shares, top[block], axis=1))
    found = np.concatenate(probabilities)
    return Guesses(np.array(classes, object)[top], found, found[:, 0] - found[:, 1])


def _trained_rows(targets: np.ndarray) -> np.ndarray:
    """The labelled rows, sorted. Where they are too many, the large classes give a sample."""
    rows = np.flatnonzero(targets >= 0)
    if len(rows) <= _MOST_TRAINED:
        return rows
    sizes = np.bincount(targets[rows])
    return rows[np.random.default_rng(0).random(len(rows)) < _MOST_TRAINED / len(sizes) / sizes[targets[rows]]]


def _ridge(points: np.ndarray, targets: np.ndarray, importance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights `(d, K)`, and each row's scores `(m, K)` from the fit to all other rows."""
    root = np.sqrt(importance, dtype=np.float32)[:, None]
    weighted = points * root
    gram = (weighted.T @ weighted).astype(np.float64) + _PENALTY * np.eye(points.shape[1])
    solved = weighted @ np.linalg.inv(gram).astype(np.float32)
    weights, leverage = solved.T @ (targets * root), np.einsum("md,md->m", solved, weighted)[:, None]
    return weights, (points @ weights - leverage * targets) / (1 - leverage)


def _scale(scores: np.ndarray, targets: np.ndarray) -> np.float32:
    """The factor that makes held-out scores the likeliest logits. A weak prior decides while there are few."""
    step = len(scores) // 1000 + 1
    scores, targets = scores[::step], targets[::step]
    losses = [-np.log(_softmax(scale * scores)[np.arange(len(targets)), targets] + 1e-4).sum() for scale in _SCALES]
    return np.float32(_SCALES[np.argmin(losses + 2 * np.log(_SCALES / _USUAL_SCALE) ** 2)])


def _softmax(logits: np.ndarray) -> np.ndarray:
    shares = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-50))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]
