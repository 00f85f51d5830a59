"""What a method for tags offers."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from scipy.special import expit
from torch import Tensor

from framewake.datasets.tags import tags_in
from framewake.store import Batch, FeatureSet
from framewake.tasks.classify.tensor_model import TensorClassifier, Tensors
from framewake.tasks.model import Context
from framewake.tasks.tags.calibration import TagCalibration, thresholds
from framewake.tasks.tags.scores import marks_of

_FEWEST_TO_CHOOSE = 100  # tags on validation files; by fewer, a choice among settings is mostly luck
_UNCALIBRATED = "uncalibrated, as no validation file has a tag"


class Tagger(TensorClassifier):
    """Its `classes` are the tags. `chosen` also has each one's `scale`, `shift` and threshold, which `refit` keeps."""

    @classmethod
    @abstractmethod
    def learn(cls, settings: Any, train: FeatureSet, val: FeatureSet, chosen: dict[str, Any], context: Context) -> Self:
        """Fit the weights, and add any choices to `chosen`. `val` is empty where it is too small to choose by."""

    @abstractmethod
    def scores(self, batch: Tensors) -> Tensor:
        """`(n, tags)`: logits, before calibration."""

    @classmethod
    def fit(cls, settings: Any, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        tags = sorted({tag for item in train.items for tag in tags_in(item.label)})
        marks, neutral = marks_of(val.items, tags), {"scale": 1.0, "shift": 0.0, "thresholds": 0.5}
        chosen = {"classes": tags, "reads": train.inputs} | {key: [value] * len(tags) for key, value in neutral.items()}
        model = cls.learn(settings, train, val if marks.sum() >= _FEWEST_TO_CHOOSE else val.take([]), chosen, context)
        if not marks.any():
            model.notes = [_UNCALIBRATED]
            return model
        scores = model.logits_of(val).T
        found = TagCalibration.of(scores, marks)
        limits = thresholds(expit(found.scale[:, None] * scores + found.shift[:, None]), marks)
        model.chosen |= {"scale": found.scale.tolist(), "shift": found.shift.tolist(), "thresholds": limits.tolist()}
        return model

    @property
    def thresholds(self) -> np.ndarray:
        return np.array(self.chosen["thresholds"])

    def logits(self, batch: Tensors) -> Tensor:
        scores = self.scores(batch)
        return scores.new_tensor(self.chosen["scale"]) * scores + scores.new_tensor(self.chosen["shift"])

    def forward(self, batch: Tensors) -> Tensor:
        return self.logits(batch).sigmoid()

    def predict(self, batch: Batch) -> np.ndarray:
        """`(1, n, tags)`. In float32, sure answers would tie at 1 and lose their order."""
        return self._evaluated(batch).double().sigmoid().numpy()[None]
