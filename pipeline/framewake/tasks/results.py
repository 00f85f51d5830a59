"""What a run's saved predictions say about single test files. Each task reads its own arrays."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from framewake.datasets import Manifest
from framewake.rounding import one_decimal
from framewake.store.runs import Run, Score
from framewake.tasks.answers import HeatMap, Row

_NEAR = 0.02  # of the way from a trivial score to 100
WORST = 12  # mistakes shown for a dataset and backbone


@dataclass(frozen=True)
class Mistake:
    id: str
    label: str
    answer: str
    detail: str
    timeline: tuple[np.ndarray, np.ndarray] | None = None  # a video's scores, 0-1 over the test set, and its truth


@dataclass(frozen=True)
class Results:
    """A run that saved no predictions gives nothing."""

    run: Run
    manifest: Manifest

    def rows(self) -> Iterator[Row]:
        """One for each test file: `path`, `label`, and the model's answer."""
        return iter(())

    def confusions(self) -> list[tuple[str, str, str]]:
        """The id, label and answer of each file that is taken for another class."""
        return []

    def mistakes(self) -> list[Mistake]:
        """The worst, first."""
        return []

    def class_accuracy(self) -> dict[str, tuple[int, float]]:
        """Label → (test files, accuracy)."""
        return {}

    def by_tag(self) -> list[Row]:
        """For each tag: `tag`, its test `files`, its `threshold`, and its scores by metric."""
        return []

    def heat_maps(self) -> list[tuple[str, str, str, HeatMap]]:
        """A few files' heat maps, each after its id, label and a caption."""
        return []

    def tradeoff(self) -> np.ndarray | None:
        """`(points, 3)`: a threshold, and the percent of false alarms and of misses at it."""
        return None

    def chance(self, metric: str) -> float | None:
        """What random answers score."""
        return None

    def commonest(self, metric: str) -> float | None:
        """What always answering the largest test class scores."""
        return None

    def untested(self) -> list[str]:
        """The classes that the model can answer, and that have no test file."""
        return []

    def triviality(self, metric: str, lowest: float) -> str:
        """A remark, where the low end of a score's interval is near what a model gets that ignores its input."""
        levels = {"chance": self.chance(metric), "the largest class's share": self.commonest(metric)}
        name = max(levels, key=lambda name: round(levels[name] or 0, 6))
        if (level := levels[name]) is None or lowest > level + _NEAR * (100 - level):
            return ""
        return f"not clearly above {name} ({one_decimal(level)}%)"

    def without(self, ids: Collection[str]) -> list[Score]:
        """The main scores on the other test files."""
        return []


def saved_arrays(run: Run, *names: str) -> list[np.ndarray] | None:
    arrays = [array for name in names if (array := run.prediction(name)) is not None]
    return arrays if len(arrays) == len(names) else None


def worst(severity: np.ndarray, count: int = WORST) -> list[int]:
    return [int(index) for index in np.argsort(-severity, kind="stable")[:count] if severity[index] > 0]


def accuracy_by_class(
    classes: np.ndarray, label: np.ndarray, asked: np.ndarray, right: np.ndarray
) -> dict[str, tuple[int, float]]:
    """From how often each file was asked and was right."""
    files, asked, right = (np.bincount(label, weights, len(classes)) for weights in (None, asked, right))
    return {str(classes[k]): (int(files[k]), 100 * right[k] / asked[k]) for k in np.flatnonzero(asked)}
