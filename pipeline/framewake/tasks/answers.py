"""What passes between `predict` and a task."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from framewake.errors import FramewakeError
from framewake.store import Batch

if TYPE_CHECKING:
    from torch import Tensor

Row = dict[str, Any]  # one line of `framewake predict`, by column
LABEL_COLUMNS = ("label", "probability", "unfamiliar")
INTERVAL_COLUMNS = ("start_frame", "end_frame", "start_time", "end_time", "score")


@dataclass(frozen=True)
class Options:
    """The options of `framewake predict`."""

    top_k: int = 1
    support: Path | None = None
    text: bool = True
    intervals: bool = False
    subset: str | None = None
    threshold: float | None = None
    maps: Path | None = None
    unknown: bool = False
    keep: float | None = None

    def refuse_all_but(self, allowed: Sequence[str], task: str) -> None:
        """`top_k`, `text` and `subset` do no harm where they do not apply."""
        for each in fields(self):
            if each.name not in (*allowed, "top_k", "text", "subset") and getattr(self, each.name) != each.default:
                raise FramewakeError(f"--{each.name} does not apply to a run whose task is {task}. Leave it out.")

    @property
    def for_recordings(self) -> list[str]:
        """Those that a model of clips takes. `threshold` is the least probability of an interval."""
        if self.threshold is not None and not self.intervals:
            raise FramewakeError("For clips, --threshold goes with --intervals. Add that, or leave it out.")
        return ["intervals", "threshold"]


@dataclass(frozen=True)
class HeatMap:
    """What `--maps` draws of a still, or of one alarm in a video."""

    heat: np.ndarray | None  # (rows, columns), over the backbone's input
    score: float
    threshold: float
    frame: int = 0  # the worst, numbered from 0
    frames: range = range(1)
    rate: float = 1.0  # frames a second

    @property
    def strength(self) -> float:
        """The score in units of the threshold, so that an alarm has 1 or more."""
        return 1 + (self.score - self.threshold) / (abs(self.threshold) or 1)


@dataclass(frozen=True)
class NewFile:
    """A file that is being encoded."""

    place: int  # among the files that were given
    pieces: Iterator[Batch]  # one batch of one item; for a video with a row for each frame, its frames in order
    length: int = 0  # of such a video
    moves: np.ndarray = field(default_factory=lambda: np.empty(0))  # in a recording: the seconds at which it changes
    rate: float = 30.0  # of a recording, in frames a second
    sightings: list[HeatMap] = field(default_factory=list)  # for the task to add to


class Encoder(Protocol):
    """Encodes for a task, which never sees the media itself."""

    def examples(self, folder: Path | None, keep: Callable[[Batch], Batch]) -> tuple[list[str], Batch]:
        """The label of each clip in a folder of class folders, and all that `keep` makes of the clips."""

    def class_texts(self, labels: Sequence[str]) -> dict[str, np.ndarray]:
        """The features of each class's descriptions or name, `(texts, C)`."""


@dataclass(frozen=True)
class Answerer:
    answer: Callable[[NewFile], list[Row]]
    period: float | None = None  # for a model of clips that reads whole recordings: the seconds between their frames
    classes: Sequence[str] = ()  # the labels that it can give
    remark: Callable[[Mapping[str, float]], str] = lambda scores: ""  # on the files so far, given the run's test scores


@dataclass(frozen=True)
class Head:
    """A model of stills, as an ONNX file needs it."""

    forward: Callable[[Mapping[str, "Tensor"]], "Tensor"]
    output: str  # its name
    metadata: dict[str, Any]
    gap: Callable[[np.ndarray, list[Row]], float]  # from 0 to 1: how far an output is from the rows of `predict`


def likeliest(classes: Sequence[str], probabilities: np.ndarray, top_k: int) -> list[Row]:
    order = np.argsort(-probabilities, kind="stable")[:top_k]
    return [{"label": classes[index], "probability": float(probabilities[index])} for index in order]


def interval_row(frames: range, times: np.ndarray, score: float) -> Row:
    """Its frames are 1-based and inclusive, as in a manifest."""
    values = frames.start + 1, frames.stop, float(times[frames[0]]), float(times[frames[-1]]), float(score)
    return dict(zip(INTERVAL_COLUMNS, values, strict=True))


def frame_times(frame: np.ndarray, time: np.ndarray, length: int) -> np.ndarray:
    """Encoded frames have true timestamps. The others are interpolated, and at the ends follow the mean rate."""
    period = (time[-1] - time[0]) / max(frame[-1] - frame[0], 1)
    every = np.arange(length)
    return np.asarray(np.interp(every, frame, time) + period * (every - every.clip(frame[0], frame[-1])))
