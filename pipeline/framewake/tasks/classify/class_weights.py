"""How much each class counts: rare ones by default, and any under the setting `class_weights`."""

from collections.abc import Collection

import numpy as np

from framewake.errors import FramewakeError, suggest
from framewake.params import DatasetParams
from framewake.store import FeatureSet

_MOST_UNEVEN = 5  # the ratio of class sizes up to which every file counts the same


def counted_sizes(sizes: np.ndarray) -> np.ndarray:
    """The sizes that classes count as in fitting and choosing, where a rare class would otherwise never be predicted.

    A class counts as at least a fifth of the largest. The mean size caps that, or many rare classes would together
    outweigh the rest of the data.
    """
    return np.asarray(np.maximum(sizes, min(sizes.max() / _MOST_UNEVEN, sizes[sizes > 0].mean())))


def item_weights(targets: np.ndarray) -> np.ndarray:
    """`(n,)`, with a mean of 1: the weights that give each class its counted size."""
    sizes = np.bincount(targets)
    weights = counted_sizes(sizes)[targets] / sizes[targets]
    return np.asarray(weights / weights.mean())


def effective_count(weights: np.ndarray) -> float:
    """How many equally weighted items these are worth (Kish's formula)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def check_class_weights(dataset: DatasetParams, classes: Collection[str]) -> None:
    for label in dataset.class_weights if isinstance(dataset.class_weights, dict) else ():
        if label not in classes:
            raise FramewakeError(f"`class_weights` names '{label}', which is no class. {suggest(label, classes)}")


def class_weights(dataset: DatasetParams, data: FeatureSet, *, is_evened: bool) -> np.ndarray | None:
    """What the setting multiplies each of `data.classes` by. `is_evened` says that they have their counted sizes."""
    if isinstance(dataset.class_weights, dict):
        return np.array([dataset.class_weights.get(label, 1.0) for label in data.classes])
    sizes = np.bincount(data.targets(data.classes))
    return None if dataset.class_weights is None else len(data) / (counted_sizes(sizes) if is_evened else sizes)


def validation_weights(dataset: DatasetParams, val: FeatureSet) -> np.ndarray:
    """`(n,)`: how much each item counts when `best` is chosen."""
    targets, weights = val.targets(val.classes), class_weights(dataset, val, is_evened=True)
    return item_weights(targets) * (1 if weights is None else weights[targets])
