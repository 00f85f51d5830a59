"""A linear classifier on read-outs, and those on the pooled feature: logistic regression and the class texts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from framewake.heads.logistic import TEXT_SCALE, Regression, unit_texts
from framewake.heads.read_outs import read_outs
from framewake.methods.linear.spec import Penalties
from framewake.params.base import Section
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.classify.calibration import UNRANKED_NOTE, Calibration, least_loss, ranking_part
from framewake.tasks.classify.model import Refittable
from framewake.tasks.model import Context
from framewake.vectors import unit_length

if TYPE_CHECKING:
    from torch import Tensor

POOLED = ["feature"]


class LinearClassifier(Refittable):
    """The arrays `weight` `(classes, D)` and `bias`, on the read-outs in `chosen`."""

    def predict(self, batch: Batch) -> np.ndarray:
        logits = self._array_logits(batch)
        weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))[None]

    def logits_of(self, data: FeatureSet) -> np.ndarray:
        return np.concatenate([self._array_logits(batch) for batch in data.batches(self.chosen["reads"])])

    def logits(self, batch: Mapping[str, "Tensor"]) -> "Tensor":
        import torch

        vectors = torch.cat(self._read_outs(batch), dim=1)
        weight, bias = (torch.tensor(self.weights[name], device=vectors.device) for name in ("weight", "bias"))
        return torch.nn.functional.linear(vectors, weight, bias)

    def save(self) -> Saved:
        return Saved({name: np.ascontiguousarray(value) for name, value in self.weights.items()}, self.chosen)

    @classmethod
    def load(cls, settings: Any, saved: Saved, context: Context) -> Self:
        return cls(settings, saved.weights, saved.chosen, context)

    def _read_outs(self, batch: Mapping[str, Any]) -> list[Any]:
        found = read_outs({name: batch[name] for name in self.chosen["reads"]}, self.context.needs)
        return [found[name] for name in self.chosen["read_outs"]]

    def _array_logits(self, batch: Batch) -> np.ndarray:
        return np.asarray(np.hstack(self._read_outs(batch)) @ self.weights["weight"].T + self.weights["bias"])


class LogisticModel(LinearClassifier):
    Settings = Penalties

    @classmethod
    def fit(cls, settings: Penalties, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        problem, known = Regression(train, train.classes, settings.from_text), ranking_part(val, train.classes)
        penalty, scale = settings.candidates[0], 1.0
        # From the strongest penalty down, each solution is a good start for the next.
        layers = {each: problem.solve(each) for each in sorted(settings.candidates if known else [penalty])[::-1]}
        if known:
            features, targets = unit_length(known.vectors()), known.targets(train.classes)
            logits = (features @ layers[each][0].T + layers[each][1] for each in settings.candidates)
            tried = [Calibration.of(values, targets) for values in logits]
            best = least_loss([each.losses for each in tried])
            penalty, scale = settings.candidates[best], tried[best].scale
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
        texts = unit_texts(train, train.classes)
        return cls(settings, _weights(texts, np.zeros(len(texts)), TEXT_SCALE), _chosen(train.classes), context)

    def refit(self, data: FeatureSet) -> Self:
        return self


def _chosen(classes: list[str]) -> dict[str, Any]:
    return {"classes": classes, "reads": ["features"], "read_outs": POOLED}


def _weights(weight: np.ndarray, bias: np.ndarray, scale: float) -> dict[str, np.ndarray]:
    return {"weight": (scale * weight).astype(np.float32), "bias": (scale * bias).astype(np.float32)}
