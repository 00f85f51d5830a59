"""The perceiver inside every adapter (eq. 1-3 and Fig. 3)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framewake.methods.tsam.design import Design

_HEADS = 4


def zero_linear(in_width: int, out_width: int) -> nn.Linear:
    """A layer that adds nothing until it is trained."""
    layer = nn.Linear(in_width, out_width)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def inner_width(backbone_width: int, design: Design) -> int:
    return _HEADS * math.ceil(backbone_width / design.reduction / _HEADS)


class Perceiver(nn.Module):
    """Compresses a clip into one state for each frame and token."""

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
