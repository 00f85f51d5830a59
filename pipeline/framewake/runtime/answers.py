"""The options of a prediction, and the rows that a head's outputs become."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from framewake.errors import FramewakeError

Row = dict[str, Any]  # one line of `framewake predict`, by column
LABEL_COLUMNS, TAG_COLUMNS = ("label", "probability", "unfamiliar"), ("label", "probability")
STILL_COLUMNS = ("score", "alarm")
NO_HEAT = "This model cannot tell where an anomaly is, so the pictures show no heat. The method patches can."


@dataclass(frozen=True)
class Prediction:
    """One file's answer: the rows that `framewake predict` prints for it, or why it has none."""

    path: str
    rows: list[Row]
    error: str | None = None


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
    pieces: Iterator[Mapping[str, np.ndarray]]  # a batch of one item; or a video's frames in order, in several
    length: int = 0  # of such a video
    moves: np.ndarray = field(default_factory=lambda: np.empty(0))  # in a recording: the seconds at which it changes
    rate: float = 30.0  # of a recording, in frames a second
    heat_maps: list[HeatMap] = field(default_factory=list)  # for the task to add to


@dataclass(frozen=True)
class Answerer:
    answer: Callable[[NewFile], list[Row]]
    period: float | None = None  # for a model of clips that reads whole recordings: the seconds between their frames
    classes: Sequence[str] = ()  # the labels that it can give
    remark: Callable[[Mapping[str, float]], str] = lambda scores: ""  # on the files so far, given the run's test scores


def likeliest(classes: Sequence[str], probabilities: np.ndarray, top_k: int) -> list[Row]:
    order = np.argsort(-probabilities, kind="stable")[:top_k]
    return [{"label": classes[index], "probability": float(probabilities[index])} for index in order]


def chosen_thresholds(own: np.ndarray, options: Options) -> np.ndarray:
    """`--threshold` replaces every tag's own."""
    if options.threshold is not None and not 0 <= options.threshold <= 1:
        raise FramewakeError(f"For tags, --threshold is a probability, and not {options.threshold:g}. Give 0 to 1.")
    return own if options.threshold is None else np.full(len(own), options.threshold)


def tag_rows(tags: Sequence[str], probabilities: np.ndarray, thresholds: np.ndarray, top_k: int = 1) -> list[Row]:
    """The tags that reach their thresholds, the likeliest first. A `top_k` above 1 asks for that many, whatever those.

    A photo with no such tag gets an empty label, with the probability that it has none if tags are independent.
    """
    if top_k > 1:
        return likeliest(tags, probabilities, top_k)
    given = np.flatnonzero(probabilities >= thresholds)
    rows = likeliest([tags[n] for n in given.tolist()], probabilities[given], len(given))
    return rows or [{"label": "", "probability": float(np.prod(1 - probabilities))}]


def still_rows(file: NewFile, score: float, heat: np.ndarray | None, threshold: float) -> list[Row]:
    """`heat` is `(1, rows, columns)`."""
    file.heat_maps.append(HeatMap(None if heat is None else heat[0], score, threshold))
    return [{"score": score, "alarm": int(score >= threshold)}]
