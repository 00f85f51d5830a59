"""Logistic regression on the pooled feature, from zero or from the class texts."""

from typing import Any, Self

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.preprocessing import normalize

from framewake.methods.linear.read_outs import POOLED, LinearClassifier
from framewake.methods.linear.spec import Penalties
from framewake.params.base import Section
from framewake.store import FeatureSet
from framewake.tasks.classify.calibration import UNRANKED_NOTE, Calibration, least_loss, ranking_part
from framewake.tasks.model import Context

_TEXT_SCALE = 100.0  # about what CLIP and SigLIP learned in pre-training
_ROWS_AT_ONCE, _MOST_ITERATIONS = 8192, 200


class LogisticModel(LinearClassifier):
    Settings = Penalties

    @classmethod
    def fit(cls, settings: Penalties, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        problem, known = Regression(train, train.classes, settings.from_text), ranking_part(val, train.classes)
        penalty, scale = settings.candidates[0], 1.0
        # From the strongest penalty down, each solution is a good start for the next.
        layers = {each: problem.solve(each) for each in sorted(settings.candidates if known else [penalty])[::-1]}
        if known:
            features, targets = normalize(known.vectors()), known.targets(train.classes)
            logits = (features @ layers[each][0].T + layers[each][1] for each in settings.candidates)
            tried = [Calibration.of(values, targets) for values in logits]
            penalty, scale = settings.candidates[best := least_loss(tried)], tried[best].scale
        chosen = _chosen(train.classes) | {"penalty": penalty, "scale": scale}
        model = cls(settings, _weights(*layers[penalty], scale), chosen, context)
        model.notes = [] if known else [UNRANKED_NOTE]
        return model

    def refit(self, data: FeatureSet) -> Self:
        layer = Regression(data, self.classes, self.settings.from_text).solve(self.chosen["penalty"])
        return type(self)(self.settings, _weights(*layer, self.chosen["scale"]), self.chosen, self.context)


class ZeroShotModel(LinearClassifier):
    Settings = Section

    @classmethod
    def fit(cls, settings: Section, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        texts = _unit_texts(train, train.classes)
        return cls(settings, _weights(texts, np.zeros(len(texts)), _TEXT_SCALE), _chosen(train.classes), context)

    def refit(self, data: FeatureSet) -> Self:
        return self


class Regression:
    """Σ cross-entropy + penalty / 2 · ‖W‖², on unit features that are centred and scaled to a mean square length of 1.

    `from_text` adds the zero-shot logits to W x + b. The bias is then penalised too, so that few examples leave the
    texts in charge.
    """

    def __init__(self, data: FeatureSet, classes: list[str], from_text: bool) -> None:
        self._features, self._targets = normalize(data.vectors(), copy=False), data.targets(classes)
        self._centre = self._features.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._features -= self._centre
        self._spread = max(float(np.linalg.norm(self._features)) / len(data) ** 0.5, 1e-6)
        self._features /= self._spread
        self._values = np.zeros((len(classes), len(self._centre) + 1))  # W beside b
        self._penalised, self._start = np.ones(len(self._centre) + 1), np.zeros_like(self._values)
        if from_text:
            texts = _TEXT_SCALE * _unit_texts(data, classes)
            self._start = np.column_stack([self._spread * texts, texts @ self._centre])
        else:
            self._penalised[-1] = 0

    def solve(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias for unit features."""
        options = {"maxiter": _MOST_ITERATIONS, "gtol": 1e-6, "ftol": 1e-7}
        found = minimize(self._loss, self._values.ravel(), (penalty,), "L-BFGS-B", jac=True, options=options)
        self._values = found.x.reshape(self._values.shape)
        weight, bias = np.split(self._values + self._start, [-1], axis=1)
        return weight / self._spread, bias[:, 0] - weight @ self._centre / self._spread

    def _loss(self, flat: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        change = flat.reshape(self._values.shape)
        gradient, layer = penalty * self._penalised * change, (change + self._start).astype(np.float32)
        loss = float((gradient * change).sum() / 2)
        for start in range(0, len(self._targets), _ROWS_AT_ONCE):
            features, targets = (each[start : start + _ROWS_AT_ONCE] for each in (self._features, self._targets))
            log_probabilities = log_softmax(features @ layer[:, :-1].T + layer[:, -1], axis=1)
            own = np.arange(len(targets)), targets
            loss -= log_probabilities[own].sum(dtype=np.float64)
            errors = np.exp(log_probabilities.clip(min=-60))  # denormal numbers would slow the product
            errors[own] -= 1
            gradient += np.column_stack([errors.T @ features, errors.sum(axis=0)])
        return loss / len(self._targets), gradient.ravel() / len(self._targets)


def _unit_texts(data: FeatureSet, classes: list[str]) -> np.ndarray:
    return np.asarray(normalize([normalize(data.class_texts(label)).mean(axis=0) for label in classes]))


def _chosen(classes: list[str]) -> dict[str, Any]:
    return {"classes": classes, "reads": ["features"], "read_outs": POOLED}


def _weights(weight: np.ndarray, bias: np.ndarray, scale: float) -> dict[str, torch.Tensor]:
    return {"weight": torch.tensor(scale * weight).float(), "bias": torch.tensor(scale * bias).float()}
