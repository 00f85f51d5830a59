"""The vectors that a linear classifier may read, and the classifier itself."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from framewake.backbones.geometry import token_grid
from framewake.heads.read_outs import read_outs
from framewake.recipe import FeatureRequest
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.classify.model import Refittable
from framewake.tasks.model import Context

if TYPE_CHECKING:
    from torch import Tensor

POOLED = ["feature"]


def candidates(needs: Mapping[str, FeatureRequest]) -> list[list[str]]:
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


def joined(found: Batch, names: Sequence[str]) -> np.ndarray:
    return np.hstack([found[name] for name in names])


class LinearClassifier(Refittable):
    """The arrays `weight` `(classes, D)` and `bias`, on the read-outs in `chosen`."""

    def predict(self, batch: Batch) -> np.ndarray:
        logits = self._array_logits(batch)
        weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))[None]

    def logits_of(self, data: FeatureSet) -> np.ndarray:
        return np.concatenate([self._array_logits(batch) for batch in data.batches(self.chosen["reads"])])

    def logits(self, batch: Mapping[str, "Tensor"]) -> "Tensor":
        import torch

        vectors = torch.cat(self._read_outs(batch), dim=1)
        weight, bias = (torch.tensor(self.weights[name], device=vectors.device) for name in ("weight", "bias"))
        return torch.nn.functional.linear(vectors, weight, bias)

    def save(self) -> Saved:
        return Saved({name: np.ascontiguousarray(value) for name, value in self.weights.items()}, self.chosen)

    @classmethod
    def load(cls, settings: Any, saved: Saved, context: Context) -> Self:
        return cls(settings, saved.weights, saved.chosen, context)

    def _read_outs(self, batch: Mapping[str, Any]) -> list[Any]:
        found = read_outs({name: batch[name] for name in self.chosen["reads"]}, self.context.needs)
        return [found[name] for name in self.chosen["read_outs"]]

    def _array_logits(self, batch: Batch) -> np.ndarray:
        return np.asarray(np.hstack(self._read_outs(batch)) @ self.weights["weight"].T + self.weights["bias"])
