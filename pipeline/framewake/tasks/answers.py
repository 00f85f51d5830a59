"""What passes between a task and `predict` or `evaluate`. The part that an ONNX file needs too is in the runtime."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from framewake.datasets import Item
from framewake.runtime.answers import LABEL_COLUMNS, Answerer, HeatMap, NewFile, Options, Row, likeliest
from framewake.store import Batch
from framewake.store.runs import Score

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["LABEL_COLUMNS", "Answerer", "HeatMap", "NewFile", "Options", "Row", "likeliest"]
INTERVAL_COLUMNS = ("start_frame", "end_frame", "start_time", "end_time", "score")


class Encoder(Protocol):
    """Encodes for a task, which never sees the media itself."""

    def examples(self, folder: Path | None, keep: Callable[[Batch], Batch]) -> tuple[list[str], Batch]:
        """The label of each clip in a folder of class folders, and all that `keep` makes of the clips."""

    def class_texts(self, labels: Sequence[str]) -> dict[str, np.ndarray]:
        """The features of each class's descriptions or name, `(texts, C)`."""


@dataclass(frozen=True)
class Head:
    """A model of stills, as an ONNX file needs it."""

    forward: Callable[[Mapping[str, "Tensor"]], dict[str, "Tensor"]]  # the file's outputs by name, the main one first
    metadata: dict[str, Any]


def interval_row(frames: range, times: np.ndarray, score: float) -> Row:
    """Its frames are 1-based and inclusive, as in a manifest."""
    values = frames.start + 1, frames.stop, float(times[frames[0]]), float(times[frames[-1]]), float(score)
    return dict(zip(INTERVAL_COLUMNS, values, strict=True))


def frame_times(frame: np.ndarray, time: np.ndarray, length: int) -> np.ndarray:
    """Encoded frames have true timestamps. The others are interpolated, and at the ends follow the mean rate."""
    period = (time[-1] - time[0]) / max(frame[-1] - frame[0], 1)
    every = np.arange(length)
    return np.asarray(np.interp(every, frame, time) + period * (every - every.clip(frame[0], frame[-1])))


@dataclass(frozen=True)
class Answered:
    """A labelled file, with the rows that `predict` gives for it."""

    item: Item
    rows: list[Row]
    frames: np.ndarray  # the numbers of its encoded frames; [0] for a still


@dataclass(frozen=True)
class Verdicts:
    scores: list[Score]
    classes: list[str]  # what a model can answer
    files: list[Row]  # `path`, `label`, `predicted` and more for each file
    mistakes: list[Row]  # the wrong ones among them, the worst first
    by_tag: list[Row] | None = None  # as `Results.by_tag`, where tags take the place of a confusion matrix
