"""From a store's arrays to frame features `(B, T, C)`.

Each encoder names the arrays that it `reads`. With `and_reversed` it returns `(2B, T, C)`: the clips, then the
same clips played backwards. Frames are independent up to the first adapter, so that part is computed once.
"""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framewake.device import autocast, pick_precision
from framewake.methods.tsam.settings import Design
from framewake.recipe import Clips, Recipe, Tokens

if TYPE_CHECKING:
    from framewake.backbones.base import Backbone


_HEADS = 4


class Perceiver(nn.Module):
    """The core of every adapter (eq. 1-3, Fig. 3). It compresses a clip into one state for each frame and token."""

    def __init__(self, design: Design, *, in_width: int, out_width: int, width: int, frames: int) -> None:
        super().__init__()
        self.temporal_weight = design.temporal_weight
        self.temporal = nn.Linear(in_width, width)
        self.spatial = nn.Linear(out_width, width)
        self.query_norm = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, _HEADS, batch_first=True)
        self.queries = nn.Parameter(0.02 * torch.randn(frames, width)) if design.perceiver == "simple" else None

    def forward(self, inputs: Tensor, outputs: Tensor, token: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The states `(B, T, Q, width)`, and the temporal token's.

        `inputs` (B, T, Q, W) enter the block and `outputs` (B, T, N, W') leave it. `token` is (B, T, 1, width).
        """
        temporal = self.temporal(F.layer_norm(inputs, inputs.shape[-1:]))  # eq. 1
        spatial = self.spatial(F.layer_norm(outputs, outputs.shape[-1:]))
        if token is None:
            return self._states(temporal, spatial), None
        states = self._states(torch.cat([temporal, token], 2), torch.cat([spatial, token], 2))
        return states[:, :, :-1], states[:, :, -1:]

    def _states(self, temporal: Tensor, spatial: Tensor) -> Tensor:
        if self.queries is not None:
            seen = self._attend(self.queries.expand(len(spatial), -1, -1), spatial.flatten(1, 2))
            return seen[:, :, None] + self.temporal_weight * temporal
        states = [temporal[:, 0]]
        for frame_temporal, frame_spatial in zip(temporal.unbind(1), spatial.unbind(1), strict=True):
            states.append(self._attend(states[-1], frame_spatial) + self.temporal_weight * frame_temporal)  # eq. 2
        return torch.stack(states[1:], 1)

    def _attend(self, queries: Tensor, tokens: Tensor) -> Tensor:
        # The residual carries earlier frames forward. Without it they only steer the attention, and order is lost.
        return queries + self.attention(self.query_norm(queries), tokens, tokens, need_weights=False)[0]


class Frozen(nn.Module):
    """The backbone's own features. Every adapted encoder equals this one until it is trained."""

    reads = ("features",)

    def forward(self, clips: Mapping[str, Tensor], and_reversed: bool = False) -> Tensor:
        return _directions(clips["features"], and_reversed)


class BlockAdapters(nn.Module):
    """The paper's encoder: a perceiver in parallel with each of the last blocks (eq. 1-3)."""

    reads = ("tokens",)

    def __init__(self, design: Design, recipe: Recipe, backbone: "Backbone") -> None:
        super().__init__()
        assert design.adapters
        frames, cut = _frames_and_cut(recipe)
        shapes = recipe.backbone.token_shapes
        self.cut, self.adapted = cut, range(recipe.backbone.depth - design.adapters, recipe.backbone.depth)
        # Bound methods keep the shared, frozen backbone out of this module's parameters and saved weights.
        self._blocks, self.readout, self._precision = backbone.blocks, backbone.readout, backbone.precision
        self.class_token_readout = backbone.class_token_readout
        self.adapter_weight = design.adapter_weight
        width = _inner_width(shapes[-1][1], design)
        self.perceivers = nn.ModuleList(
            Perceiver(design, in_width=shapes[i][1], out_width=shapes[i + 1][1], width=width, frames=frames)
            for i in self.adapted
        )
        self.ups = nn.ModuleList(zero_linear(width, shapes[i + 1][1]) for i in self.adapted)
        self.token = _temporal_token(design, width)

    def blocks(self, tokens: Tensor, start: int, stop: int) -> Tensor:
        """The frozen blocks are nearly all of the work, and run in the precision that encoded the tokens."""
        if self._precision == "fp32":
            return self._blocks(tokens, start, stop)
        with autocast(tokens.device, pick_precision(self._precision, tokens.device)):
            return self._blocks(tokens, start, stop).float()

    def forward(self, clips: Mapping[str, Tensor], and_reversed: bool = False) -> Tensor:
        first = self.adapted[0]
        with torch.no_grad():  # nothing that trains lies before the first adapter
            inputs = _by_frame(self.blocks, clips["tokens"], self.cut, first)
            outputs = _by_frame(self.blocks, inputs, first, first + 1)
        inputs, outputs = _directions(inputs, and_reversed), _directions(outputs, and_reversed)
        token = _for_each_frame(self.token, inputs)
        for index, perceiver, up in zip(self.adapted, self.perceivers, self.ups, strict=True):
            if index > first:
                outputs = _by_frame(self.blocks, inputs, index, index + 1)
            needed = 1 if index == self.adapted[-1] and self.class_token_readout else None
            states, token = perceiver(_on_grid_of(outputs, inputs)[:, :, :needed], outputs, token)
            inputs = _add_scaled(outputs[:, :, :needed], self.adapter_weight * up(states))  # eq. 3
        return _by_frame(self.readout, inputs)


class SideAdapter(nn.Module):
    """One perceiver on the cached input and output of the last blocks, added at the read-out. It runs no block."""

    reads = ("tokens", "outputs", "features")

    def __init__(self, design: Design, recipe: Recipe) -> None:
        super().__init__()
        frames, cut = _frames_and_cut(recipe)
        in_width, out_width = (recipe.backbone.token_shapes[i][1] for i in (cut, -1))
        width = _inner_width(out_width, design)
        self.adapter_weight = design.adapter_weight
        self.perceiver = Perceiver(design, in_width=in_width, out_width=out_width, width=width, frames=frames)
        self.up = zero_linear(width, recipe.backbone.channels)
        self.token = _temporal_token(design, width)

    def forward(self, clips: Mapping[str, Tensor], and_reversed: bool = False) -> Tensor:
        # The read-out takes one vector a frame, so one query is enough: the mean token.
        inputs = _directions(clips["tokens"].mean(2, keepdim=True), and_reversed)
        outputs, features = (_directions(clips[name], and_reversed) for name in ("outputs", "features"))
        states, _ = self.perceiver(inputs, outputs, _for_each_frame(self.token, inputs))
        return _add_scaled(features, self.adapter_weight * self.up(states[:, :, 0]))


def zero_linear(in_width: int, out_width: int) -> nn.Linear:
    """A layer that adds nothing until it is trained."""
    layer = nn.Linear(in_width, out_width)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _inner_width(backbone_width: int, design: Design) -> int:
    return _HEADS * math.ceil(backbone_width / design.reduction / _HEADS)


def _frames_and_cut(recipe: Recipe) -> tuple[int, int]:
    assert isinstance(recipe.sampling, Clips) and isinstance(recipe.output, Tokens)
    return recipe.sampling.frames, recipe.output.cut


def _temporal_token(design: Design, width: int) -> nn.Parameter | None:
    return nn.Parameter(0.02 * torch.randn(width)) if design.temporal_token else None


def _for_each_frame(token: Tensor | None, clips: Tensor) -> Tensor | None:
    return None if token is None else token.expand(*clips.shape[:2], 1, -1)


def _directions(clips: Tensor, and_reversed: bool) -> Tensor:
    return torch.cat([clips, clips.flip(1)]) if and_reversed else clips


def _by_frame(function: Callable[..., Tensor], clips: Tensor, *arguments: int) -> Tensor:
    return function(clips.flatten(0, 1), *arguments).unflatten(0, clips.shape[:2])


def _add_scaled(vectors: Tensor, change: Tensor) -> Tensor:
    """Add `change` in units of each vector's RMS, so that one learning rate suits every backbone."""
    rms = torch.linalg.vector_norm(vectors.detach(), dim=-1, keepdim=True) / math.sqrt(vectors.shape[-1])
    return torch.addcmul(vectors, rms, change)


def _on_grid_of(outputs: Tensor, inputs: Tensor) -> Tensor:
    """`inputs` with as many tokens as `outputs`. The first block of a ResNet stage halves the square grid."""
    if inputs.shape[2] == outputs.shape[2]:
        return inputs
    maps = inputs.flatten(0, 1).mT.unflatten(2, (math.isqrt(inputs.shape[2]), -1))
    return F.adaptive_avg_pool2d(maps, math.isqrt(outputs.shape[2])).flatten(2).mT.unflatten(0, inputs.shape[:2])
