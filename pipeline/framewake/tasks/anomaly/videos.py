"""A split's videos as stored frames, and the way back from those to every original frame."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from framewake.datasets.manifest import NORMAL, Item
from framewake.store import Batch, FeatureSet
from framewake.tasks.anomaly.model import Scorer


def frame_spans(frame: np.ndarray, length: int) -> np.ndarray:
    """Edges `(n + 1,)`: stored frame i is the nearest one to the original frames `edges[i]` to `edges[i + 1] - 1`."""
    frame = frame.astype(np.int64)
    return np.concatenate([[0], (frame[:-1] + frame[1:]) // 2 + 1, [max(length, frame[-1] + 1)]])


def frame_truth(item: Item, length: int) -> np.ndarray:
    """`(length,)`: whether each original frame lies in one of the item's intervals."""
    truth = np.zeros(length, bool)
    for first, last in item.intervals:
        truth[first - 1 : last] = True
    return truth


class LabelledVideos:
    """Arrays over stored frames hold all the videos end to end. A still is a video of one frame."""

    def __init__(self, items: Sequence[Item], frames: Sequence[np.ndarray], *, are_stills: bool) -> None:
        """`frames` holds each video's stored frame numbers."""
        self.items, self.frames, self.are_stills = items, frames, are_stills
        self.lengths = np.fromiter(map(len, frames), np.int64)
        self.abnormal = np.array([item.label != NORMAL for item in items], bool)
        self.groups = np.array([item.group or item.hash for item in items])  # what an interval resamples
        # Abnormal videos that do not say when; a single one leaves the split without frame labels.
        self.untimed = [item for item in items if item.label != NORMAL and not item.intervals]

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """`(..., stored frames)` → one array for each video."""
        return np.split(values, np.cumsum(self.lengths)[:-1], axis=-1)

    @cached_property
    def edges(self) -> list[np.ndarray]:
        return [frame_spans(frame, item.frames) for item, frame in zip(self.items, self.frames, strict=True)]

    @cached_property
    def truth(self) -> list[np.ndarray]:
        """For each video, the label of every original frame."""
        return [frame_truth(item, edges[-1]) for item, edges in zip(self.items, self.edges, strict=True)]

    @cached_property
    def stored_truth(self) -> np.ndarray:
        return np.concatenate([truth[frame] for truth, frame in zip(self.truth, self.frames, strict=True)])


class Videos(LabelledVideos):
    """With their features."""

    def __init__(self, data: FeatureSet) -> None:
        self.data, first = data, data.inputs[0]
        are_stills, only = not data.needs[first].recipe.has_frame_rows, np.zeros(1, np.int64)
        frames = [only if are_stills else data.timestamps(row, first)["frame"] for row in range(len(data))]
        super().__init__(data.items, frames, are_stills=are_stills)

    def features(self) -> Iterator[np.ndarray]:
        """Pooled features, in `(n, C)` pieces of bounded size."""
        data, names = self.data, ["features"]
        pieces = data.batches(names) if self.are_stills else chain(*(data.pieces(n, names) for n in range(len(data))))
        return (piece["features"] for piece in pieces)

    def scored_by(self, model: Scorer) -> np.ndarray:
        """`(seeds, stored frames)`."""
        return np.hstack([model.predict(pieces) for pieces in self._inputs()])

    def located_by(self, model: Scorer) -> tuple[np.ndarray, np.ndarray | None]:
        """With the heat maps, if the model gives any."""
        scores, heat = zip(*map(model.locate, self._inputs()), strict=True)
        return np.hstack(scores), None if heat[0] is None else np.concatenate(heat)

    def _inputs(self) -> Iterable[Iterator[Batch]]:
        return [self.data.batches()] if self.are_stills else map(self.data.pieces, range(len(self.data)))
