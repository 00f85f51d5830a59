"""Few-shot episodes, as row indices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from framewake.errors import FramewakeError


@dataclass(frozen=True)
class Episodes:
    """Episodes with one query a class. Position n of each array belongs to the same class."""

    classes: np.ndarray  # (episodes, n_way) indices of the sorted labels
    support: np.ndarray  # (episodes, n_way, n_shot) rows
    query: np.ndarray  # (episodes, n_way) rows, none of them in the episode's support


def draw_episodes(
    labels: Sequence[str], *, n_way: int, n_shot: int, n_episodes: int, generator: np.random.Generator
) -> Episodes:
    """Draw classes uniformly, then clips uniformly within each class. `labels` has the label of each row."""
    names, label_of_row, counts = np.unique(np.asarray(labels, dtype=object), return_inverse=True, return_counts=True)
    if len(names) < n_way:
        raise FramewakeError(
            f"A {n_way}-way episode needs {n_way} classes, but the split has {len(names)}. "
            "Add classes, or lower tsam.n_way."
        )
    if counts.min() <= n_shot:
        raise FramewakeError(
            f"A {n_shot}-shot episode needs {n_shot + 1} clips of each class, but '{names[counts.argmin()]}' has "
            f"{counts.min()}. Add clips, or lower tsam.shots."
        )
    classes = _distinct(np.full(n_episodes, len(names)), n_way, generator)
    within_class = _distinct(counts[classes], n_shot + 1, generator)
    class_starts = np.cumsum(counts) - counts
    rows = np.argsort(label_of_row, kind="stable")[class_starts[classes][..., None] + within_class]
    return Episodes(classes, support=rows[..., 1:], query=rows[..., 0])


def _distinct(sizes: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """For each size, `count` different numbers below it: `(*sizes.shape, count)`. The cost ignores the sizes."""
    drawn = np.empty((*sizes.shape, count), dtype=np.int64)
    for position in range(count):
        number = generator.integers(sizes - position)
        for taken in np.moveaxis(np.sort(drawn[..., :position]), -1, 0):  # step over those that are already drawn
            number += number >= taken
        drawn[..., position] = number
    return drawn
