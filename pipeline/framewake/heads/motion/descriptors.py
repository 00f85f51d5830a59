"""What moves in a clip, from its tokens. Nothing here is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from framewake.backbones.geometry import token_grid
from framewake.recipe import Recipe, Tokens

MOVING_PATCHES = 16  # of each frame
_TIME_STEPS = 3  # that a fixed-class read-out keeps of a clip's order


@dataclass(frozen=True)
class Moving:
    """Of each frame, the layer-normed patches that differ most from the clip's mean at their place."""

    patches: Tensor  # (B, T, k, W)
    changes: Tensor  # (B, T, k, W), those differences
    weights: Tensor  # (B, T, k), by the fourth power of their length; they sum to 1 in a frame
    places: Tensor  # (B, T, N), every patch's root-mean-square difference

    @classmethod
    def of(cls, tokens: Tensor, prefix: int) -> "Moving":
        patches = functional.layer_norm(tokens[:, :, prefix:], tokens.shape[-1:])
        changes = patches - patches.mean(dim=1, keepdim=True)
        places = torch.linalg.vector_norm(changes, dim=-1) * tokens.shape[-1] ** -0.5
        lengths, top = places.topk(min(MOVING_PATCHES, places.shape[-1]), dim=-1)
        top = top[..., None].expand(-1, -1, -1, tokens.shape[-1])
        weights = functional.normalize(lengths**4 + 1e-8, p=1, dim=-1)
        return cls(patches.gather(2, top), changes.gather(2, top), weights, places)

    def mean(self, values: Tensor) -> Tensor:
        """`(B, T, k, D)` → `(B, T, D)`."""
        return (self.weights[:, :, None] @ values)[:, :, 0]


def moving_patches(clips: Mapping[str, Tensor], recipe: Recipe) -> dict[str, Moving]:
    """At the cut, and after the last block."""
    assert isinstance(recipe.output, Tokens)
    blocks = {"early": ("tokens", recipe.output.cut), "late": ("outputs", -1)}
    return {key: Moving.of(clips[name], token_grid(recipe.backbone, n).prefix) for key, (name, n) in blocks.items()}


def clip_read_outs(clips: Mapping[str, Tensor], recipe: Recipe) -> dict[str, Tensor]:
    """`(B, D)` each: `moving` has no order; `change` and `place` follow the clip's beginning, middle and end."""
    early, late = moving_patches(clips, recipe).values()

    def unit(frames: Tensor, steps: int) -> Tensor:
        return functional.normalize(functional.adaptive_avg_pool1d(frames.mT, steps).flatten(1), dim=-1)

    spread = late.mean(late.changes.square()).sqrt()
    parts = (early.mean(early.patches), late.mean(late.patches), spread)
    return {
        "moving": torch.cat([unit(each, 1) for each in parts], 1),
        "change": 0.5 * unit(late.mean(late.changes), _TIME_STEPS),
        "place": 0.5 * unit(early.places, _TIME_STEPS),
    }
