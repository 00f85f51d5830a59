"""A classifier that is refitted in milliseconds: ridge regression on whitened features, in NumPy.

A labelled file's guess leaves that file's own label out, which ridge regression gives in closed form.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from framewake.datasets.tags import NO_TAG, tags_in
from framewake.vectors import unit_length

TOP = 3  # classes that are kept for each file
_CHANNELS, _SAMPLE = 384, 8000  # the most that whitening keeps, and the files that it is estimated on
_SHRINKAGE, _PENALTY = 15.0, 0.3
_CONSTANT = 0.2  # a further feature, so the offsets are learned only from many labels
_MOST_TRAINED = 20_000  # more labels change the guesses little, and would delay them
_SCALES = np.geomspace(2, 200, 21, dtype=np.float32)
_USUAL_SCALE, _USUAL_OTHER, _OTHER_SHARE = 15, 0.1, 0.4
_BLOCK = 4096


def whitened(vectors: np.ndarray) -> np.ndarray:
    """`(n, C)` → unit vectors `(n, d)`. The strongest directions come first, and are damped: many are pose."""
    sample = vectors[:: len(vectors) // _SAMPLE + 1]
    centre = sample.mean(axis=0)
    variances, axes = np.linalg.eigh(((sample - centre).T @ (sample - centre)).astype(np.float64))
    variances, axes = variances[::-1][:_CHANNELS].clip(0), axes[:, ::-1][:, :_CHANNELS]
    matrix = (axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-12)).astype(np.float32)
    return np.concatenate([unit_length((vectors[rows] - centre) @ matrix) for rows in _blocks(len(vectors))])


@dataclass(frozen=True)
class Guesses:
    labels: np.ndarray  # (n, TOP or fewer) of text, the likeliest first
    probabilities: np.ndarray  # likewise
    margins: np.ndarray  # (n,) from 0, where the model cannot decide, to 1
    unfamiliar: np.ndarray  # (n,): whether a file is likelier to be of a class that has no label yet

    @classmethod
    def none(cls, count: int, top: int = 1) -> "Guesses":
        shares = np.zeros((count, top), np.float32)
        return cls(np.full((count, top), "", object), shares, shares[:, 0].copy(), np.zeros(count, bool))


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
    weights, offsets, held_out = _ridge(points[rows], one_hot, (sizes.mean() / sizes) ** 0.5)
    # A further class stands for all that have no label yet. It wins where a file scores far less than known ones do.
    known = held_out[sizes > 1].max(axis=1)
    other = _OTHER_SHARE * max(float(np.median(known)), 0) if len(known) > 2 else _USUAL_OTHER
    scale = _scale(held_out[sizes > 1], targets[rows][sizes > 1], other)

    top, probabilities, unfamiliar = np.empty((len(points), min(TOP, len(classes))), int), [], []
    for block in _blocks(len(points)):
        scores, inside = points[block] @ weights + offsets, slice(*np.searchsorted(rows, [block.start, block.stop]))
        scores[rows[inside] - block.start] = held_out[inside]
        shares, every = _softmax(scale * (scores - other)), np.arange(len(scores))
        for rank in range(top.shape[1]):
            top[block, rank] = scores.argmax(axis=1)
            scores[every, top[block, rank]] = -np.inf
        probabilities.append(np.take_along_axis(shares, top[block], axis=1))
        unfamiliar.append(shares.sum(axis=1) < 0.5)
    found = np.concatenate(probabilities)
    return Guesses(np.array(classes, object)[top], found, found[:, 0] - found[:, 1], np.concatenate(unfamiliar))


def guess_tags(points: np.ndarray, labels: np.ndarray) -> Guesses:
    """One label for each file, with all its likely tags. Its probability is that of the least certain decision."""
    rows, kinds = _trained_rows(np.where(labels == "", -1, 0)), set(labels.tolist()) - {""}
    if len(kinds) < 2:
        return Guesses.none(len(points))
    tags = np.array(sorted({tag for label in kinds for tag in tags_in(label)}), object)
    marks = {label: np.isin(tags, tags_in(label)) for label in set(labels[rows].tolist())}
    targets = np.array([marks[label] for label in labels[rows].tolist()], np.float32)
    usual = targets.mean(axis=0)
    weights, offsets, held_out = _ridge(points[rows], targets - usual, np.ones(len(rows)))
    scores = points @ weights + offsets + usual
    scores[rows] = held_out + usual
    step = len(rows) // 500 + 1
    scale, threshold = _tag_calibration(scores[rows[::step]], targets[::step], usual)
    certainty = 1 / (1 + np.exp(-scale * np.abs(scores - threshold).min(axis=1)))
    given = scores > threshold
    keys = [row.tobytes() for row in np.packbits(given, axis=1)]
    names = {
        key: ";".join(tags[given[row]]) or NO_TAG for key, row in dict(zip(keys, range(len(keys)), strict=True)).items()
    }
    guessed = np.array([names[key] for key in keys], object)
    return Guesses(guessed[:, None], certainty[:, None], 2 * certainty - 1, np.zeros(len(points), bool))


def _tag_calibration(scores: np.ndarray, targets: np.ndarray, usual: np.ndarray) -> tuple[float, np.ndarray]:
    """The scale and the thresholds `(K,)` under which held-out scores are the likeliest.

    Ridge regression pulls a tag's scores towards its `usual` share, so its threshold is pulled from ½ that way too.
    """

    def loss(scale: float, pull: float) -> float:
        logits, prior = scale * (scores - 0.5 - pull * (usual - 0.5)), 2 * np.log(scale / _USUAL_SCALE) ** 2
        return float(np.logaddexp(0, (1 - 2 * targets) * logits).sum() + prior + 10 * (pull - 0.3) ** 2)

    scale, pull = min(product((6, 10, 15, 22), (0, 0.15, 0.3, 0.45, 0.6)), key=lambda pair: loss(*pair))
    return scale, 0.5 + pull * (usual - 0.5)


def _trained_rows(targets: np.ndarray) -> np.ndarray:
    """The labelled rows, sorted. Where they are too many, the large classes give a sample."""
    rows = np.flatnonzero(targets >= 0)
    if len(rows) <= _MOST_TRAINED:
        return rows
    sizes = np.bincount(targets[rows])
    return rows[np.random.default_rng(0).random(len(rows)) < _MOST_TRAINED / len(sizes) / sizes[targets[rows]]]


def _ridge(points: np.ndarray, targets: np.ndarray, importance: np.ndarray) -> tuple[np.ndarray, ...]:
    """The weights `(d, K)`, the offsets `(K,)`, and each row's scores `(m, K)` from the fit to all other rows."""
    root = np.sqrt(importance, dtype=np.float32)[:, None]
    weighted = np.pad(points, ((0, 0), (0, 1)), constant_values=_CONSTANT) * root
    gram = (weighted.T @ weighted).astype(np.float64) + _PENALTY * np.eye(weighted.shape[1])
    solved = weighted @ np.linalg.inv(gram).astype(np.float32)
    weights, leverage = solved.T @ (targets * root), np.einsum("md,md->m", solved, weighted)[:, None]
    return weights[:-1], _CONSTANT * weights[-1], (weighted @ weights / root - leverage * targets) / (1 - leverage)


def _scale(scores: np.ndarray, targets: np.ndarray, other: float) -> np.float32:
    """The factor that makes held-out scores the likeliest logits. A weak prior decides while there are few."""
    step = len(scores) // 1000 + 1
    scores, own = scores[::step] - other, (np.arange(len(scores[::step])), targets[::step])
    losses = [-np.log(_softmax(scale * scores)[own] + 1e-4).sum() for scale in _SCALES]
    return np.float32(_SCALES[np.argmin(losses + 2 * np.log(_SCALES / _USUAL_SCALE) ** 2)])


def _softmax(logits: np.ndarray) -> np.ndarray:
    """With a further logit of 0, whose share is left out."""
    highest = logits.max(axis=1, keepdims=True).clip(0)
    shares = np.exp((logits - highest).clip(-50))
    return np.asarray(shares / (shares.sum(axis=1, keepdims=True) + np.exp(-highest)))


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]
