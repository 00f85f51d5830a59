"""From a tagger's scores to probabilities and thresholds, by validation labels. Arrays are `(tags, n)`.

A rare tag has few validation files or none. So each tag's values are held near those that all tags share.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

_SHARED_SPREAD, _OWN_SPREAD = np.array([[0.7], [1.5]]), np.array([[0.2], [0.5]])  # priors of a log scale and a shift
_PRIOR_FILES = 10  # as many files and answers of a tag weigh as much as the mean F1 of all tags
_LEAST_THRESHOLD = 0.2


def usual_logits(marks: np.ndarray) -> np.ndarray:
    """`(tags,)`: the log-odds of each tag, knowing nothing of the picture."""
    return np.asarray(logit((marks.sum(axis=1) + 0.5) / (marks.shape[1] + 1)))


@dataclass(frozen=True)
class TagCalibration:
    """Platt scaling: a tag's probability is the sigmoid of `scale · score + shift`."""

    scale: np.ndarray  # (tags,)
    shift: np.ndarray  # (tags,)
    losses: np.ndarray  # (n,)

    @classmethod
    def of(cls, scores: np.ndarray, marks: np.ndarray) -> "TagCalibration":
        """`scores` are roughly logits. They are stretched about 0, where the decisions fall."""
        scores = scores.astype(np.float64)

        def parts(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            values = flat.reshape(2, -1)  # in units of their priors; the first column is shared
            log_scale, shift = _SHARED_SPREAD * values[:, :1] + _OWN_SPREAD * values[:, 1:]
            return np.exp(log_scale), shift, np.exp(log_scale)[:, None] * scores + shift[:, None]

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            scale, _, logits = parts(flat)
            errors = expit(logits) - marks
            slopes = np.stack([scale * (errors * scores).sum(axis=1), errors.sum(axis=1)])
            gradient = np.hstack([_SHARED_SPREAD * slopes.sum(axis=1, keepdims=True), _OWN_SPREAD * slopes])
            return (np.logaddexp(0, logits) - marks * logits).sum() + flat @ flat / 2, gradient.ravel() + flat

        scale, shift, logits = parts(minimize(loss, np.zeros(2 * len(marks) + 2), method="L-BFGS-B", jac=True).x)
        return cls(scale, shift, (np.logaddexp(0, logits) - marks * logits).sum(axis=0))


def thresholds(probabilities: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """`(tags,)`. Calibrated probabilities give the best F1 at a threshold of half that F1 (Lipton et al., 2014).

    That is steadier than the threshold with the best F1 on a few files.
    """
    found = np.full(len(marks), 0.5)
    for _ in range(3):
        given = probabilities >= found[:, None]
        hits, total = 2 * (given & marks).sum(axis=1), given.sum(axis=1) + marks.sum(axis=1)
        mean = np.mean(hits[total > 0] / total[total > 0]) if total.any() else 1
        found = np.maximum((hits + _PRIOR_FILES * mean) / (total + _PRIOR_FILES) / 2, _LEAST_THRESHOLD)
    return found.round(3)
