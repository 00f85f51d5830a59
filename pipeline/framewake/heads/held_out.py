"""A quick score of features: a ridge probe answers each file after learning from all unrelated ones.

A score comes as each file's credit, `(n,)`. Their mean is the score, and their spread gives its uncertainty, so that
two sets of features can be compared file by file under any metric.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from framewake.intervals import mean_replicates

_PENALTY = 0.3  # for centred features with a mean square length of 1
_TEXT_WEIGHTS = (3.0, 30.0)  # of a file's cosines with the class texts
_INTERCEPT = 100.0  # a constant in the kernel, so large that the intercept is hardly penalised


def best_credits(
    read_outs: Sequence[np.ndarray], cosines: np.ndarray | None, marks: np.ndarray, groups: np.ndarray, metric: str
) -> np.ndarray:
    """Under the best of the `read_outs` `(n, D)`, and weight of the text. `cosines` and `marks` are `(n, classes)`."""
    tried = []
    for vectors in read_outs:
        centred = vectors - vectors.mean(axis=0)
        kernel = (centred @ centred.T).astype(np.float64)
        answers = held_out_answers(kernel / max(kernel.diagonal().mean(), 1e-12) + _INTERCEPT, marks, groups, _PENALTY)
        tried += [answers, *(() if cosines is None else (answers + weight * cosines for weight in _TEXT_WEIGHTS))]
    return max((CREDITS[metric](marks, answers) for answers in tried), key=np.mean)


def held_out_answers(kernel: np.ndarray, marks: np.ndarray, groups: np.ndarray, penalty: float) -> np.ndarray:
    """What kernel ridge regression gives each group when it is fitted without that group. One inverse serves all."""
    inverse = np.linalg.inv(kernel + penalty * np.eye(len(kernel)))
    dual, answers = inverse @ marks, marks.astype(np.float64)
    for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        answers[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], dual[rows])
    return answers


def margin(credits: np.ndarray, groups: np.ndarray) -> float:
    """Two standard errors of their mean. Files that all agree leave a doubt of one file."""
    return 2 * float(np.hypot(mean_replicates(credits[None], groups).std(), 1 / len(credits)))


def _accuracy(marks: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.asarray(marks[np.arange(len(marks)), answers.argmax(axis=1)], np.float64)


def _auc(marks: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Of the first class against the other, by DeLong's placements."""
    credits = np.empty(len(marks))
    for own, scores in ((marks[:, 0], answers[:, 0]), (~marks[:, 0], -answers[:, 0])):
        beaten = (rankdata(scores)[own] - rankdata(scores[own])) / (~own).sum()
        credits[own] = beaten.mean() + (beaten - beaten.mean()) / own.mean()
    return credits


def _mean_average_precision(marks: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """A file's credit is the score, plus n times the score's derivative by that file's weight."""
    order, ranks = np.argsort(-answers, axis=0), np.arange(1, len(marks) + 1)[:, None]
    hits = np.take_along_axis(marks, order, axis=0)
    precisions = hits.cumsum(axis=0) / ranks
    average = precisions.mean(axis=0, where=hits)
    below, weighted = (np.cumsum(terms[::-1], axis=0)[::-1] for terms in (hits / ranks, hits * precisions / ranks))
    slopes = (hits * (precisions - average + below) - weighted) / hits.sum(axis=0)
    return np.asarray(np.take_along_axis(average + len(marks) * slopes, order.argsort(axis=0), axis=0).mean(axis=1))


CREDITS = {"accuracy": _accuracy, "auc": _auc, "map": _mean_average_precision}
