"""The vectors that a linear head may read of a picture or a clip."""

from collections.abc import Mapping

from torch import Tensor
from torch.nn import functional

from framewake.heads.motion.descriptors import clip_read_outs
from framewake.recipe import FeatureRequest
from framewake.tasks.classify.tensor_model import Tensors


def read_outs(batch: Tensors, needs: Mapping[str, FeatureRequest]) -> dict[str, Tensor]:
    """`(n, D)` each, made of parts of unit length, so that no block outweighs another."""
    features = batch["features"]
    found = {"feature": functional.normalize(features if features.ndim == 2 else features.mean(1), dim=-1)}
    if "blocks" in batch:
        class_tokens, patches = functional.normalize(batch["blocks"], dim=-1).unbind(2)
        found["mean_patch"], found["earlier_patches"] = patches[:, -1], patches[:, :-1].flatten(1)
        found["earlier_class_tokens"] = class_tokens[:, :-1].flatten(1)
    return found | (clip_read_outs(batch, needs["tokens"].recipe) if "tokens" in batch else {})
