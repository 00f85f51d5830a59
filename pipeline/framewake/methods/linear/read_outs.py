"""The vectors that a linear classifier may read, and the classifier itself."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from framewake.backbones.geometry import token_grid
from framewake.heads.read_outs import read_outs
from framewake.recipe import FeatureRequest
from framewake.tasks.classify.tensor_model import TensorClassifier, Tensors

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


def joined(found: Tensors, names: Sequence[str]) -> Tensor:
    return torch.cat([found[name] for name in names], dim=1)


class LinearClassifier(TensorClassifier):
    """`weight` `(classes, D)` and `bias`, on the read-outs in `chosen`."""

    def logits(self, batch: Tensors) -> Tensor:
        own = {name: batch[name] for name in self.chosen["reads"]}
        vectors = joined(read_outs(own, self.context.needs), self.chosen["read_outs"])
        return functional.linear(vectors, self.weights["weight"], self.weights["bias"])
