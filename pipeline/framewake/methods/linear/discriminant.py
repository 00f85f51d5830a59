"""Linear discriminant analysis with a shrunk covariance."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any, Self

import numpy as np

from framewake.backbones.geometry import token_grid
from framewake.heads.covariance import Scatter
from framewake.heads.read_outs import read_outs
from framewake.methods.linear.model import POOLED, LinearClassifier
from framewake.methods.linear.spec import DiscriminantSettings
from framewake.recipe import FeatureRequest
from framewake.store import Batch, FeatureSet
from framewake.tasks.classify.calibration import UNRANKED_NOTE, Calibration, least_loss, ranking_part
from framewake.tasks.classify.class_weights import counted_sizes
from framewake.tasks.model import Context

_KEPT_VALUES = 2**26  # of read-outs, which several candidates pass over
_DEFAULT_SPREAD = 2.0  # of a class mean's logits, where nothing calibrates them


class DiscriminantModel(LinearClassifier):
    Settings = DiscriminantSettings

    @classmethod
    def fit(cls, settings: DiscriminantSettings, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        sets, known = _candidates(context.needs), ranking_part(val, train.classes)
        vectors, chosen = _Vectors(train, train.inputs, context), dict[str, Any](classes=train.classes)
        if known is None:
            scatter = vectors.scatter(sets[0], train.classes)
            weight, bias = _layer(scatter, settings.shrinkages[0])
            spread = float((scatter.means @ weight.T + bias).std(axis=1).mean()) or 1.0
            chosen |= {"read_outs": sets[0], "shrinkage": settings.shrinkages[0], "scale": _DEFAULT_SPREAD / spread}
        else:
            held_out, targets, tried = _Vectors(known, train.inputs, context), known.targets(train.classes), []
            for names in sets:
                scatter = vectors.scatter(names, train.classes)
                for shrinkage in settings.shrinkages:
                    weight, bias = _layer(scatter, shrinkage)
                    logits = np.vstack([batch @ weight.T + bias for batch in held_out.batches(names)])
                    tried.append((Calibration.of(logits, targets, _prior(scatter)), names, shrinkage, scatter))
            calibration, names, shrinkage, scatter = tried[least_loss([each[0].losses for each in tried])]
            chosen |= {"read_outs": names, "shrinkage": shrinkage, "scale": calibration.scale}
        chosen["reads"] = ["features"] if chosen["read_outs"] == POOLED else train.inputs
        model = cls(settings, _weights(scatter, chosen), chosen, context)
        model.notes = [] if known else [UNRANKED_NOTE]
        return model

    def refit(self, data: FeatureSet) -> Self:
        scatter = _Vectors(data, self.chosen["reads"], self.context).scatter(self.chosen["read_outs"], self.classes)
        return type(self)(self.settings, _weights(scatter, self.chosen), self.chosen, self.context)


def _candidates(needs: Mapping[str, FeatureRequest]) -> list[list[str]]:
    """The sets of read-outs that these arrays allow. The first is the default, and holds the others."""
    if "tokens" in needs:
        return [[*POOLED, "moving", "place", "change"], [*POOLED, "moving"], ["moving", "place", "change"], POOLED]
    if "blocks" not in needs:
        return [POOLED]
    has_class_token = token_grid(needs["blocks"].recipe.backbone).prefix > 0
    return [
        [*POOLED, "mean_patch", "earlier_patches", *["earlier_class_tokens"] * has_class_token],
        [*POOLED, "mean_patch"],
        POOLED,
    ]


class _Vectors:
    """A split's read-outs in batches. They are kept while they are few, and else worked out in every pass."""

    def __init__(self, data: FeatureSet, reads: Sequence[str], context: Context) -> None:
        self._data, self._reads, self._needs, self._kept = data, reads, context.needs, list[Batch]()

    def batches(self, names: Sequence[str]) -> Iterator[np.ndarray]:
        """These read-outs side by side, `(n, D)`."""
        kept = []
        for found in self._kept or (read_outs(batch, self._needs) for batch in self._data.batches(self._reads)):
            if len(self._data) * sum(prod(values.shape[1:]) for values in found.values()) <= _KEPT_VALUES:
                kept.append(found)
            yield np.hstack([found[name] for name in names])
        self._kept = kept

    def scatter(self, names: Sequence[str], classes: Sequence[str]) -> Scatter:
        return Scatter.of(self.batches(names), self._data.targets(classes), len(classes))


def _layer(scatter: Scatter, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
    """The weight `(classes, D)` and bias that give −½ (x − μ)ᵀ Σ⁻¹ (x − μ), up to what all classes share."""
    weight = scatter.divide(scatter.means - scatter.centre, shrinkage)
    # The mean of n items is noisy, which adds about trace(shrunk Σ⁻¹ Σ) / n to a new item's squared distance from it.
    # In hundreds of dimensions that alone keeps a rare class from being predicted, so its excess is taken off.
    trace = (scatter.variances * scatter.gains(shrinkage, 1)[0]).sum()
    excess = trace * (1 / scatter.counts.clip(min=1) - 1 / _counted(scatter))
    return weight, 0.5 * (excess - (weight * (scatter.means + scatter.centre)).sum(axis=1))


def _counted(scatter: Scatter) -> np.ndarray:
    return counted_sizes(scatter.counts).astype(np.float32)


def _prior(scatter: Scatter) -> np.ndarray:
    return np.log(_counted(scatter) / scatter.counts.max())


def _weights(scatter: Scatter, chosen: dict[str, Any]) -> dict[str, np.ndarray]:
    weight, bias = _layer(scatter, chosen["shrinkage"])
    return {"weight": chosen["scale"] * weight, "bias": chosen["scale"] * bias + _prior(scatter)}
