"""How likely each photo's tags are to be wrong, from linear probes that never saw them.

A true tag is forgotten at one rate, and a false one is given at another. Both rates are fitted to the data.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from framewake.datasets import Item
from framewake.datasets.tags import NO_TAG, tag_label
from framewake.heads.one_against_rest import OneAgainstRest
from framewake.store import FeatureSet
from framewake.tasks.tags.scores import marks_of
from framewake.vectors import unit_length

_FOLDS, _PENALTY = 5, 0.3
_WORTH_A_LOOK = -2.0  # the log-odds from which a suggestion shows the most doubtful tag
_MOST_FITTED = 200_000  # pairs of a tag and a photo
# A weak prior on the log of the scores' scale, their shift, and the log-odds of the two mistakes.
_USUAL, _SPREAD = np.array([0.5, 0.0, -3.5, -5.0]), np.array([1.0, 2.0, 1.0, 1.0])


def mean_patches(data: FeatureSet) -> dict[str, np.ndarray]:
    """By hash, `(W,)` of unit length from `tokens`. They show small objects that the pooled feature has lost."""
    batches = (batch["tokens"] for batch in data.batches(["tokens"]))
    means = np.concatenate([np.einsum("ntw,nt->nw", tokens, 1 / tokens.std(axis=2).clip(1e-6)) for tokens in batches])
    units = unit_length(means - means.mean(axis=1, keepdims=True))
    return {item.hash: unit for item, unit in zip(data.items, units, strict=True)}


def tag_doubts(vectors: np.ndarray, items: Sequence[Item], tags: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each photo's suggested label, and the log-odds that its most doubtful tag is wrongly given or left out."""
    marks = marks_of(items, tags)
    odds = _odds(vectors, marks)
    changed = odds >= odds.max(axis=0).clip(_WORTH_A_LOOK, 0)
    labels = [tag_label([NO_TAG, *compress(tags, suggested)]) for suggested in (marks ^ changed).T]
    return np.array(labels), odds.max(axis=0)


def _odds(vectors: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """`(n, C)` and `(tags, n)` → `(tags, n)`."""
    generator, scores = np.random.default_rng(0), np.empty(marks.shape)
    folds = generator.permutation(len(vectors)) % _FOLDS
    for fold in np.unique(folds):
        held = folds == fold
        weight, bias = OneAgainstRest(vectors[~held], marks[:, ~held]).solve(_PENALTY)
        scores[:, held] = weight @ vectors[held].T + bias[:, None]
    sample = generator.permutation(marks.size)[:_MOST_FITTED]
    some_scores, some_marks = scores.ravel()[sample], marks.ravel()[sample]

    def loss(values: np.ndarray) -> float:
        likelihood = np.logaddexp(*_explanations(some_scores, some_marks, _USUAL + _SPREAD * values)).sum()
        return float(values @ values / 2 - likelihood)

    values = _USUAL + _SPREAD * minimize(loss, np.zeros(4), method="L-BFGS-B").x
    return np.asarray(np.subtract(*_explanations(scores, marks, values)))


def _explanations(scores: np.ndarray, marks: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-probability that a mark is as it is by mistake, and that it is so rightly."""
    present, (forgotten, invented) = log_expit(logits := np.exp(values[0]) * scores + values[1]), expit(values[2:])
    absent = present - logits
    by_mistake = np.where(marks, absent + np.log(invented), present + np.log(forgotten))
    return by_mistake, np.where(marks, present + np.log1p(-forgotten), absent + np.log1p(-invented))
