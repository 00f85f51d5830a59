"""The control: a logistic regression for each tag, on the pooled feature."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from framewake.heads.one_against_rest import OneAgainstRest
from framewake.params.base import Section
from framewake.store import FeatureSet
from framewake.tasks.classify.calibration import least_loss
from framewake.tasks.classify.tensor_model import Tensors
from framewake.tasks.model import Context
from framewake.tasks.tags.calibration import TagCalibration
from framewake.tasks.tags.model import Tagger
from framewake.tasks.tags.scores import marks_of
from framewake.vectors import unit_length

_PENALTIES = (0.1, 1.0, 0.3, 0.03, 0.01, 0.001)  # the first is the default


class LinearTagger(Tagger):
    Settings = Section

    @classmethod
    def learn(cls, settings: Any, train: FeatureSet, val: FeatureSet, chosen: dict[str, Any], context: Context) -> Self:
        problem, penalty = OneAgainstRest(train.vectors(), marks_of(train.items, chosen["classes"])), _PENALTIES[0]
        # From the strongest penalty down, each solution is a good start for the next.
        layers = {each: problem.solve(each) for each in sorted(_PENALTIES if val else [penalty], reverse=True)}
        if val:
            features, marks = unit_length(val.vectors()), marks_of(val.items, chosen["classes"])
            scores = (layers[each][0] @ features.T + layers[each][1][:, None] for each in _PENALTIES)
            penalty = _PENALTIES[least_loss([TagCalibration.of(each, marks).losses for each in scores])]
        return cls(settings, layer_weights(*layers[penalty]), chosen | {"penalty": penalty}, context)

    def refit(self, data: FeatureSet) -> Self:
        layer = OneAgainstRest(data.vectors(), marks_of(data.items, self.classes)).solve(self.chosen["penalty"])
        return type(self)(self.settings, layer_weights(*layer), self.chosen, self.context)

    def scores(self, batch: Tensors) -> Tensor:
        return pooled_scores(self.weights, batch)


def pooled_scores(weights: Tensors, batch: Tensors) -> Tensor:
    return functional.linear(functional.normalize(batch["features"], dim=-1), weights["weight"], weights["bias"])


def layer_weights(weight: np.ndarray, bias: np.ndarray) -> dict[str, Tensor]:
    return {"weight": torch.tensor(weight).float(), "bias": torch.tensor(bias).float()}
