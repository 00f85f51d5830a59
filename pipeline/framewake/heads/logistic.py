"""Multinomial logistic regression on pooled features, solved by L-BFGS."""

import numpy as np
import scipy  # its parts load on first use, which a prediction is spared

from framewake.store import FeatureSet
from framewake.tasks.classify.class_weights import item_weights
from framewake.vectors import lengths, one_thread_if, unit_length

TEXT_SCALE = 100.0  # about what CLIP and SigLIP learned in pre-training
_ROWS_AT_ONCE, _MOST_ITERATIONS = 8192, 200
WORTH_THREADS = 10**8  # multiply-adds of one pass


class Regression:
    """Σ cross-entropy + penalty / 2 · ‖W‖², on unit features that are centred and scaled to a mean square length of 1.

    The items of a rare class weigh more. `from_text` adds the zero-shot logits to W x + b. The bias is then penalised
    too, so that the texts decide where examples are few.
    """

    def __init__(self, data: FeatureSet, classes: list[str], from_text: bool) -> None:
        self._features, self._targets = data.vectors(), data.targets(classes)
        self._features /= lengths(self._features)[:, None]
        self._weights = item_weights(self._targets).astype(np.float32)
        self._centre, self._spread = standardise(self._features)
        self._values = np.zeros((len(classes), len(self._centre) + 1))  # W beside b
        self._penalised, self._start = np.ones(len(self._centre) + 1), np.zeros_like(self._values)
        if from_text:
            texts = TEXT_SCALE * unit_texts(data, classes)
            self._start = np.column_stack([self._spread * texts, texts @ self._centre])
        else:
            self._penalised[-1] = 0

    def solve(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias for unit features."""
        options = {"maxiter": _MOST_ITERATIONS, "gtol": 1e-6, "ftol": 1e-7}
        with one_thread_if(len(self._targets) * self._values.size < WORTH_THREADS):
            found = scipy.optimize.minimize(
                self._loss, self._values.ravel(), (penalty,), "L-BFGS-B", jac=True, options=options
            )
        self._values = found.x.reshape(self._values.shape)
        weight, bias = np.split(self._values + self._start, [-1], axis=1)
        return weight / self._spread, bias[:, 0] - weight @ self._centre / self._spread

    def _loss(self, flat: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        change = flat.reshape(self._values.shape)
        gradient, layer = penalty * self._penalised * change, (change + self._start).astype(np.float32)
        loss = float((gradient * change).sum() / 2)
        for start in range(0, len(self._targets), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            features, targets, weights = self._features[rows], self._targets[rows], self._weights[rows]
            logits, own = features @ layer[:, :-1].T + layer[:, -1], (np.arange(len(targets)), targets)
            logits -= logits.max(axis=1, keepdims=True)
            errors = np.exp(logits.clip(min=-60))  # denormal numbers would slow the product
            totals = errors.sum(axis=1)
            loss += (weights * (np.log(totals) - logits[own])).sum(dtype=np.float64)
            errors *= (weights / totals)[:, None]
            errors[own] -= weights
            gradient += np.column_stack([errors.T @ features, errors.sum(axis=0)])
        return loss / len(self._targets), gradient.ravel() / len(self._targets)


def standardise(features: np.ndarray) -> tuple[np.ndarray, float]:
    """Centre `(n, C)` in place, and scale them to a mean square length of 1. Returns their centre and spread."""
    centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    features -= centre
    spread = max(float(np.linalg.norm(features)) / len(features) ** 0.5, 1e-6)
    features /= spread
    return centre, spread


def unit_texts(data: FeatureSet, classes: list[str]) -> np.ndarray:
    return unit_length(np.stack([unit_length(data.class_texts(label)).mean(axis=0) for label in classes]))
