"""What passes between `framewake evaluate` and a task."""

from dataclasses import dataclass

import numpy as np

from framewake.datasets import Item
from framewake.store.runs import Score
from framewake.tasks.answers import Row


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
