"""Logistic regression on the pooled feature, from zero or from the class texts."""

from typing import Any, Self

import numpy as np

from framewake.heads.logistic import TEXT_SCALE, Regression, unit_texts
from framewake.methods.linear.read_outs import POOLED, LinearClassifier
from framewake.methods.linear.spec import Penalties
from framewake.params.base import Section
from framewake.store import FeatureSet
from framewake.tasks.classify.calibration import UNRANKED_NOTE, Calibration, least_loss, ranking_part
from framewake.tasks.model import Context
from framewake.vectors import unit_length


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
