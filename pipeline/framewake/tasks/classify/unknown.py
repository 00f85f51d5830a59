"""Telling a file of no known class, from its pooled feature."""

from dataclasses import dataclass

import numpy as np

from framewake.store import FeatureSet
from framewake.vectors import unit_length

KEPT_SHARE = 0.95  # of the validation items, which are all of known classes
_MOST_EXAMPLES, _MOST_VALIDATED, _FEWEST_VALIDATED = 2048, 4096, 10


@dataclass(frozen=True)
class UnknownGate:
    """A file is strange where it lies far from every training example, and hardly nearer to one class than to the next.

    It does not depend on the classifier, whose confidence alone tells little: a linear head is surest far away.
    """

    examples: np.ndarray  # (n, C) float16 unit features, centred
    labels: np.ndarray  # (n,)
    centre: np.ndarray  # (C,)
    threshold: np.ndarray  # ()

    @classmethod
    def fit(cls, train: FeatureSet, val: FeatureSet) -> "UnknownGate | None":
        """None where there are too few validation items to set a threshold."""
        known = np.flatnonzero(val.targets(train.classes) >= 0)[:_MOST_VALIDATED]
        if len(known) < _FEWEST_VALIDATED or len(train.classes) < 2:
            return None
        targets = train.targets(train.classes)
        order = np.argsort(targets, kind="stable")
        place_in_class = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
        rows = np.sort(order[np.argsort(place_in_class, kind="stable")[: max(_MOST_EXAMPLES, len(train.classes))]])
        features = unit_length(train.take(rows).vectors())
        centre = features.mean(axis=0)
        examples = unit_length(features - centre).astype(np.float16)
        scores = cls(examples, targets[rows], centre, np.zeros(())).strangeness(val.take(known).vectors())
        return cls(examples, targets[rows], centre, np.asarray(np.quantile(scores, KEPT_SHARE, method="higher")))

    def strangeness(self, features: np.ndarray) -> np.ndarray:
        """`(n, C)` → `(n,)`: the logs of the distance to the nearest example, and of its ratio to the next class's."""
        distances = np.maximum(
            1 - unit_length(unit_length(features) - self.centre) @ self.examples.T.astype(np.float32), 1e-6
        )
        rivals = np.where(self.labels == self.labels[distances.argmin(axis=1), None], np.inf, distances)
        return np.asarray(2 * np.log(distances.min(axis=1)) - np.log(rivals.min(axis=1)))

    def declines(self, features: np.ndarray) -> bool:
        """For one file's `(C,)`, or its frames' `(frames, C)`."""
        return bool(self.strangeness(np.atleast_2d(features).mean(axis=0)[None])[0] > self.threshold)
