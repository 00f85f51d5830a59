"""The setting `class_weights`."""

from collections.abc import Collection

import numpy as np

from framewake.errors import FramewakeError, suggest
from framewake.params import DatasetParams
from framewake.store import FeatureSet


def check_class_weights(dataset: DatasetParams, classes: Collection[str]) -> None:
    for label in dataset.class_weights if isinstance(dataset.class_weights, dict) else ():
        if label not in classes:
            raise FramewakeError(f"`class_weights` names '{label}', which is no class. {suggest(label, classes)}")


def class_weights(dataset: DatasetParams, train: FeatureSet) -> np.ndarray | None:
    """In the order of `train.classes`."""
    if isinstance(dataset.class_weights, dict):
        return np.array([dataset.class_weights.get(label, 1.0) for label in train.classes])
    return None if dataset.class_weights is None else len(train) / np.bincount(train.targets(train.classes))
