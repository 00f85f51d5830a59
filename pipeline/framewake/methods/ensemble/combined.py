"""Several anomaly scorers as one, which raises an alarm where any of them does."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from framewake.methods.ensemble.spec import Member, Scorers, load_members, save_members
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.anomaly.model import Scorer
from framewake.tasks.model import Context

_SMALL_ARRAYS = ("features", "frame", "time")


class CombinedScorer(Scorer):
    """The score is the highest of the members', each scaled so that 0 is usual and 1 is its threshold.

    The first member is the supervised head. Only the last may read more than the pooled feature.
    """

    Settings = Scorers
    threshold = 1.0

    def __init__(self, members: Mapping[str, Scorer]) -> None:
        self._members = dict(members)
        self.top_k = next(iter(members.values())).top_k
        self.notes = [f"an alarm from any of {', '.join(members)}"]

    @classmethod
    def fit(cls, settings: Scorers, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        # Loading applies today's `decisions` to members that were trained under others.
        return cls.load(settings, cls({name: context.members[name] for name in settings.members}).save(), context)

    def predict(self, pieces: Iterable[Batch]) -> np.ndarray:
        return self._scored(pieces, keep_maps=False)[0]

    def locate(self, pieces: Iterable[Batch]) -> tuple[np.ndarray, np.ndarray | None]:
        return self._scored(pieces, keep_maps=True)

    def outputs(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        found = [(each, each.outputs(batch)) for each in self._members.values()]
        return found[-1][1] | {"score": torch.stack([_scaled(each, own["score"]) for each, own in found]).amax(dim=0)}

    def save(self) -> Saved:
        return save_members(self._members, {"threshold": self.threshold, "order": list(self._members)})

    @classmethod
    def load(cls, settings: Scorers, saved: Saved, context: Context) -> Self:
        members = {
            name: Member(model=member.model, settings=member.settings | settings.decisions[name])
            for name, member in settings.members.items()
        }
        models = load_members("anomaly", members, saved, context)
        return cls({name: models[name] for name in saved.chosen["order"]})

    def _scored(self, pieces: Iterable[Batch], keep_maps: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """A long video's tokens can be read only once, so its pooled features are kept for the other members."""
        (*others, last), pooled = self._members.values(), []

        def passing() -> Iterator[Batch]:
            for piece in pieces:
                pooled.append({name: piece[name] for name in _SMALL_ARRAYS if name in piece})
                yield piece

        scores, heat = last.locate(passing()) if keep_maps else (last.predict(passing()), None)
        found = [_scaled(last, scores.mean(0)), *(_scaled(each, each.predict(pooled).mean(0)) for each in others)]
        return np.max(found, axis=0)[None], heat


def _scaled(scorer: Scorer, scores: Any) -> Any:
    return (scores - scorer.usual) / max(scorer.threshold - scorer.usual, 1e-6)
