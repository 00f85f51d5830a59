"""The normal frames of a training split, and the scorers that learn from them alone."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from framewake.datasets import NORMAL, Item
from framewake.errors import FramewakeError
from framewake.runtime.thresholds import threshold_at
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.anomaly.model import Scorer
from framewake.tasks.anomaly.videos import frame_truth
from framewake.tasks.model import Context

SAMPLED = "sampled_"  # a need named so holds, for training items alone, some of the frames of the need it prefixes
FOLDS = 4
_FEWEST_VALIDATED, _ENOUGH, _MOST_STILLS, _MOST_KEPT = 50, 300, 2000, 20_000  # normal scores


def shows_normal(item: Item) -> bool:
    """An abnormal video that says when also shows what is normal."""
    return item.label == NORMAL or (bool(item.intervals) and not frame_truth(item, item.frames).all())


def normal_frames(item: Item) -> np.ndarray:
    """For each original frame, whether it is known to be normal."""
    return ~frame_truth(item, max(item.frames, 1)) & shows_normal(item)


@dataclass(frozen=True)
class NormalFrames:
    """A still is a video of one frame."""

    data: FeatureSet
    masks: Sequence[np.ndarray]  # for each item, over its original frames

    @classmethod
    def of(cls, data: FeatureSet) -> "NormalFrames":
        data = data.take(row for row, item in enumerate(data.items) if shows_normal(item))
        sampled = {name.removeprefix(SAMPLED): name for name in data.needs if name.startswith(SAMPLED)}
        if data.items and data.items[0].split == "train":
            needs = {
                name: replace(data.needs[sampled.get(name, name)], splits=data.needs[name].splits)
                for name in data.inputs
            }
            data = replace(data, needs=needs, stores={name: data.stores[sampled.get(name, name)] for name in needs})
        return cls(data, [normal_frames(item) for item in data.items])

    @property
    def are_stills(self) -> bool:
        return not self.data.needs["features"].recipe.has_frame_rows

    def folds(self) -> Iterator[tuple["NormalFrames", "NormalFrames"]]:
        """What to fit to, and what to hold out: by group or item where there are several, and else by time."""
        sources = [item.group or item.hash for item in self.data.items]
        number = {source: n for n, source in enumerate(dict.fromkeys(sources))}
        for fold in range(FOLDS):
            if len(number) > 1:
                held = [
                    mask & (number[source] % FOLDS == fold) for source, mask in zip(sources, self.masks, strict=True)
                ]
            else:
                held = [mask & ((np.cumsum(mask) - 1) * FOLDS // mask.sum() == fold) for mask in self.masks]
            rest = replace(self, masks=[mask & ~part for mask, part in zip(self.masks, held, strict=True)])
            if all(len(side.places("features")) for side in (rest, replace(self, masks=held))):
                yield rest, replace(self, masks=held)

    def stored(self, row: int, name: str) -> np.ndarray:
        """For each frame that an array holds of an item, whether it is normal."""
        if self.are_stills:
            return self.masks[row]
        return self.masks[row].take(self.data.timestamps(row, name)["frame"], mode="clip")

    def places(self, name: str, most: int | None = None) -> np.ndarray:
        """`(n, 2)`: the item and the position of each normal frame in an array, or of `most` evenly spread ones."""
        positions = [np.flatnonzero(self.stored(row, name)) for row in range(len(self.data))]
        rows = np.repeat(np.arange(len(positions)), list(map(len, positions)))
        places = np.column_stack([rows, np.concatenate(positions)])
        return places[np.linspace(0, len(places) - 1, min(most or len(places), len(places))).round().astype(np.int64)]

    def read(self, name: str, places: np.ndarray) -> np.ndarray:
        if self.are_stills:
            return self.data.read(name, places[:, 0])
        starts = np.flatnonzero(np.diff(places[:, 0], prepend=-1))
        parts = np.split(places, starts[1:])
        return np.concatenate([self.data.frames(part[0, 0], name, part[:, 1]) for part in parts])

    def videos(self, most_stills: int) -> Iterator[tuple[Iterator[Batch], np.ndarray]]:
        """What a model predicts from, with whether each frame is normal. Stills come as one video."""
        if self.are_stills:
            rows = self.places("features", most_stills)[:, 0]
            yield self.data.take(rows).batches(), np.ones(len(rows), bool)
            return
        for row in (row for row, mask in enumerate(self.masks) if mask.any()):
            names = sorted(self.data.inputs, key=lambda name: self.data.length(row, name))
            yield self.data.pieces(row, names), self.stored(row, names[0])


class NormalScorer(Scorer):
    """Its threshold comes from normal data that it has not seen, whose scores are `held_out` among the weights.

    Its settings have a `false_alarm_rate`.
    """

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
