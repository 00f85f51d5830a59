"""What passes between `predict` and a task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from framewake.errors import FramewakeError
from framewake.store import Batch

Row = dict[str, Any]  # one line of `framewake predict`, by column
LABEL_COLUMNS = ("label", "probability")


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

    def refuse_all_but(self, allowed: Sequence[str], task: str) -> None:
        """`top_k`, `text` and `subset` do no harm where they do not apply."""
        for field in fields(self):
            if field.name not in (*allowed, "top_k", "text", "subset") and getattr(self, field.name) != field.default:
                raise FramewakeError(f"--{field.name} does not apply to a run whose task is {task}. Leave it out.")


@dataclass(frozen=True)
class NewFile:
    """A file that is being encoded."""

    path: str
    pieces: Iterator[Batch]  # one batch of one item; for a video with a row for each frame, its frames in order
    length: int = 0  # of such a video


class Encoder(Protocol):
    """Encodes for a task, which never sees the media itself."""

    def examples(self, folder: Path) -> tuple[list[str], Iterator[Batch]]:
        """The label and the arrays of each clip in a folder of class folders."""

    def class_texts(self, labels: Sequence[str]) -> dict[str, np.ndarray]:
        """The features of each class's descriptions or name, `(texts, C)`."""


Answerer = Callable[[NewFile], list[Row]]


def likeliest(classes: Sequence[str], probabilities: np.ndarray, top_k: int) -> list[Row]:
    order = np.argsort(-probabilities, kind="stable")[:top_k]
    return [{"label": classes[index], "probability": float(probabilities[index])} for index in order]
