"""The vectors that a linear head may read of a picture or a clip.

They work on arrays, so that fitting a picture's head loads no torch, and on tensors, which an export traces.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from framewake.recipe import FeatureRequest, Recipe


def read_outs(batch: Mapping[str, Any], needs: Mapping[str, FeatureRequest]) -> dict[str, Any]:
    """`(n, D)` each, made of parts of unit length, so that no block outweighs another."""
    features = batch["features"]
    found = {"feature": _unit(features if features.ndim == 2 else features.mean(1))}
    if "blocks" in batch:
        blocks, n = _unit(batch["blocks"]), features.shape[0]  # (n, blocks, class token and mean patch, width)
        found["mean_patch"], found["earlier_patches"] = blocks[:, -1, 1], blocks[:, :-1, 1].reshape(n, -1)
        found["earlier_class_tokens"] = blocks[:, :-1, 0].reshape(n, -1)
    return found | (_of_clips(batch, needs["tokens"].recipe) if "tokens" in batch else {})


def _unit(values: Any) -> Any:
    return values / (values * values).sum(-1)[..., None].clip(min=1e-24) ** 0.5


def _of_clips(batch: Mapping[str, Any], recipe: Recipe) -> dict[str, Any]:
    import torch

    from framewake.heads.motion.descriptors import clip_read_outs

    if not isinstance(batch["tokens"], np.ndarray):
        return clip_read_outs(batch, recipe)
    clips = {name: torch.from_numpy(np.require(batch[name], requirements="W")) for name in ("tokens", "outputs")}
    return {name: values.numpy() for name, values in clip_read_outs(clips, recipe).items()}
