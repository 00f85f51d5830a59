"""A logistic regression for each tag on pooled features, all solved together by L-BFGS."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from framewake.heads.logistic import WORTH_THREADS, standardise
from framewake.tasks.tags.calibration import usual_logits
from framewake.vectors import one_thread_if, unit_length

_MOST_ITERATIONS = 200
_BIAS_PENALTY = 0.01  # keeps the bias finite for a tag that all files have, or none


class OneAgainstRest:
    """Σ binary cross-entropy + penalty / 2 · ‖W‖², on unit features that are centred and scaled to a mean square
    length of 1. `vectors` is `(n, C)`, and `marks` `(tags, n)` says which files have each tag."""

    def __init__(self, vectors: np.ndarray, marks: np.ndarray) -> None:
        self._features, self._marks = unit_length(vectors), marks.astype(np.float32)
        self._centre, self._spread = standardise(self._features)
        self._values = np.zeros((len(marks), len(self._centre) + 1))  # W beside b
        self._values[:, -1] = usual_logits(marks)

    def solve(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The weight `(tags, C)` and bias for unit features. It starts from the last solution."""
        penalties = np.append(np.full(len(self._centre), penalty), _BIAS_PENALTY)
        options = {"maxiter": _MOST_ITERATIONS, "gtol": 1e-6, "ftol": 1e-6}
        with one_thread_if(len(self._features) * self._values.size < WORTH_THREADS):
            found = minimize(self._loss, self._values.ravel(), (penalties,), "L-BFGS-B", jac=True, options=options)
        self._values = found.x.reshape(self._values.shape)
        weight = self._values[:, :-1] / self._spread
        return weight, self._values[:, -1] - weight @ self._centre

    def _loss(self, flat: np.ndarray, penalties: np.ndarray) -> tuple[float, np.ndarray]:
        values = flat.reshape(self._values.shape)
        layer = values.astype(np.float32)
        logits = layer[:, :-1] @ self._features.T + layer[:, -1:]
        errors = expit(logits.clip(min=-60)) - self._marks  # denormal numbers would slow the product
        losses = np.logaddexp(0, logits) - self._marks * logits
        gradient = np.column_stack([errors @ self._features, errors.sum(axis=1)]) + penalties * values
        return float(losses.sum(dtype=np.float64) + (penalties * values**2).sum() / 2), gradient.ravel()
