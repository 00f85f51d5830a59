"""A scorer that learns from normal data alone, and takes its threshold from normal data that it has not seen."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from framewake.errors import FramewakeError
from framewake.runtime.thresholds import threshold_at
from framewake.store import FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.anomaly.model import Scorer
from framewake.tasks.anomaly.normal import NormalFrames
from framewake.tasks.model import Context

_FEWEST_VALIDATED, _ENOUGH, _MOST_STILLS, _MOST_KEPT = 50, 300, 2000, 20_000  # normal scores


class NormalScorer(Scorer):
    """Its settings have a `false_alarm_rate`. `held_out` among the weights holds the normal scores."""

    guessed_threshold: float  # where a single picture leaves nothing to hold out

    def __init__(self, settings: Any, weights: Mapping[str, np.ndarray], context: Context) -> None:
        self.settings, self.weights, self.context = settings, dict(weights), context
        known = len(weights.get("held_out", ())) > 0
        self.threshold = (
            threshold_at(weights["held_out"], settings.false_alarm_rate) if known else self.guessed_threshold
        )
        self.usual = float(np.median(weights["held_out"])) if known else 0.0

    @classmethod
    @abstractmethod
    def learn(cls, settings: Any, normal: NormalFrames) -> dict[str, np.ndarray]:
        """The weights."""

    @classmethod
    def fit(cls, settings: Any, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        normal = NormalFrames.of(train)
        if not len(normal.places("features")):
            raise FramewakeError(
                f"No stored training frame of {train.name} is normal. Add normal data, or lower video.stride."
            )
        weights, notes = cls.learn(settings, normal), []
        scores = cls(settings, weights, context)._scores_of(NormalFrames.of(val))
        if len(scores) < _FEWEST_VALIDATED:
            notes = ["threshold from cross-validation"]
            for rest, held in normal.folds():
                scores = np.append(scores, cls(settings, cls.learn(settings, rest), context)._scores_of(held))
                if len(scores) >= _ENOUGH:
                    break
        kept = np.sort(scores)[::-1][:: len(scores) // _MOST_KEPT + 1].astype(np.float32)
        model = cls(settings, weights | {"held_out": kept}, context)
        model.notes = notes if len(scores) else ["the threshold is a guess, as one normal picture cannot give one"]
        return model

    def save(self) -> Saved:
        return Saved(self.weights, {"threshold": self.threshold})

    @classmethod
    def load(cls, settings: Any, saved: Saved, context: Context) -> Self:
        return cls(settings, saved.weights, context)

    def _scores_of(self, normal: NormalFrames) -> np.ndarray:
        videos = normal.videos(_MOST_STILLS) if normal.masks else ()
        return np.concatenate([np.empty(0), *(self.predict(pieces)[0, kept] for pieces, kept in videos)])
