"""Logits against validation labels: the scale that makes them probabilities, and the choice among candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from framewake.store import FeatureSet
from framewake.tasks.classify.class_weights import effective_count, item_weights

UNRANKED_NOTE = "default settings, as validation data cannot rank them"
_LARGEST_SAY = 0.05  # of one rare item, in the weight of all validation items
_LOG_SCALES = (-4.0, 5.0)  # about logits of unit spread


def ranking_part(val: FeatureSet, classes: Sequence[str]) -> FeatureSet | None:
    """The validation items of these classes. None where they cannot rank models.

    That is where they have fewer than two classes, or where the few items of a rare class would decide everything.
    """
    known = val.take(np.flatnonzero(val.targets(classes) >= 0))
    if len(known.classes) < 2:
        return None
    weights = item_weights(known.targets(known.classes))
    return None if weights.max() > max(2 * weights.min(), _LARGEST_SAY * len(known)) else known


def log_losses(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`(n, classes)` → `(n,)`, weighted so that rare classes count.

    As in Platt scaling, one label in n + 2 is taken to be wrong. Otherwise a model with no error would become certain.
    """
    from scipy.special import log_softmax  # planning imports this module

    weights = item_weights(targets)
    log_probabilities, doubt = log_softmax(logits.astype(np.float64), axis=1), 1 / (effective_count(weights) + 2)
    own = log_probabilities[np.arange(len(targets)), targets]
    return np.asarray(-weights * ((1 - doubt) * own + doubt * log_probabilities.mean(axis=1)))


@dataclass(frozen=True)
class Calibration:
    scale: float
    losses: np.ndarray  # (n,)

    @classmethod
    def of(cls, logits: np.ndarray, targets: np.ndarray, prior: np.ndarray | float = 0.0) -> "Calibration":
        """The scale at which `scale · logits + prior` has the least loss."""
        from scipy.optimize import minimize_scalar

        spread = float(logits.std(axis=1).mean()) or 1.0

        def losses(log_scale: float) -> np.ndarray:
            return log_losses(np.exp(log_scale) / spread * logits + prior, targets)

        best = minimize_scalar(lambda value: losses(value).mean(), bounds=_LOG_SCALES, options={"xatol": 0.01}).x
        return cls(float(np.exp(best) / spread), losses(best))


def least_loss(losses: Sequence[np.ndarray]) -> int:
    """Of candidates' losses `(n,)`. The first is the default.

    Another must beat it by half the standard error of their paired difference.
    """
    differences = np.stack([each - losses[0] for each in losses])
    return int(np.argmin(differences.mean(axis=1) + 0.5 * differences.std(axis=1) / np.sqrt(differences.shape[1])))
