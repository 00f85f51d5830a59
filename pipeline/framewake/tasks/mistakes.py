"""What the tasks share in reading a run's saved predictions."""

from dataclasses import dataclass

import numpy as np

from framewake.store.runs import Run

WORST = 12  # mistakes shown for a dataset and backbone


@dataclass(frozen=True)
class Mistake:
    id: str
    label: str
    answer: str
    detail: str
    timeline: tuple[np.ndarray, np.ndarray] | None = None  # a video's scores, 0-1 over the test set, and its truth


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
