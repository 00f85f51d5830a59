"""One vision transformer that runs the weights of every library's plain ViTs.

The libraries' own blocks cannot compute the class token alone, or fuse a layer with what follows it.
"""

from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from framewake.backbones.base import Backbone, finer_than_bf16
from framewake.backbones.fused_linear import FusedLinear, needs_gradient, takes_int16


def _attend(query: Tensor, keys_values: Tensor, heads: int) -> Tensor:
    """Queries (B, Q, W), and keys beside values (B, N, 2W), to (B, Q, W)."""
    if takes_int16(query, query.shape[-1] ** 2) and not needs_gradient(query, keys_values):
        from framewake.backbones.int16_layers import attend_in_int16  # loads numba

        return attend_in_int16(query, keys_values, heads)
    key, value = keys_values.unflatten(-1, (2, heads, -1)).permute(2, 0, 3, 1, 4)
    query = query.unflatten(-1, (heads, -1)).transpose(1, 2)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


def attend_in_bf16(query: Tensor, keys_values: Tensor, heads: int) -> Tensor:
    """The same, with scores that are rounded too. On a CPU with bf16 it takes half the time of the fused kernel."""
    key, value = keys_values.bfloat16().unflatten(-1, (2, heads, -1)).permute(2, 0, 3, 1, 4)
    scaled = (query * key.shape[-1] ** -0.5).bfloat16().unflatten(-1, (heads, -1)).transpose(1, 2)
    return ((scaled @ key.mT).softmax(dim=-1) @ value).transpose(1, 2).flatten(2).to(query.dtype)


def _without_key_bias(layer: FusedLinear, first: int, width: int) -> FusedLinear:
    """The keys' bias shifts a query's scores alike, which softmax undoes. In bf16 a large one drowns the keys."""
    layer.bias = layer.bias.index_fill(0, torch.arange(first, first + width), 0)
    return layer


class Block(nn.Module):
    """A pre-norm transformer block."""

    def __init__(
        self,
        *,
        heads: int,
        norm1: nn.Module,
        qkv: FusedLinear,
        out: FusedLinear,
        norm2: nn.Module,
        up: FusedLinear,
        down: FusedLinear,
    ) -> None:
        super().__init__()
        width = len(qkv.bias) // 3
        self.heads, self.norm1, self.qkv, self.out = heads, norm1, _without_key_bias(qkv, width, width), out
        self.norm2, self.up, self.down, self.attend = norm2, up, down, _attend

    def forward(self, tokens: Tensor, count: int | None = None) -> Tensor:
        """With `count`, only the first so many tokens of the output. The others skip attention and the MLP."""
        width = tokens.shape[-1]
        query, keys_values = self.qkv(self.norm1(tokens)).split((width, 2 * width), dim=-1)
        tokens = self.out(self.attend(query[:, :count], keys_values, self.heads), tokens[:, :count])
        return self.down(self.up(self.norm2(tokens)), tokens)


class PatchStem(nn.Module):
    """Patches plus positions, behind the prefix tokens. Both tables are ready for the chosen size."""

    prefix: Tensor
    positions: Tensor

    def __init__(self, weight: Tensor, bias: Tensor | None, prefix: Tensor, positions: Tensor, norm: nn.Module) -> None:
        super().__init__()
        self.patch, self.embed, self.norm = weight.shape[-1], FusedLinear(weight.flatten(1), bias), norm
        self.register_buffer("prefix", prefix.detach())
        self.register_buffer("positions", positions.detach())

    def forward(self, pixels: Tensor) -> Tensor:
        patches = pixels.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        tokens = self.embed(patches.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)) + self.positions
        return self.norm(torch.cat([self.prefix.expand(pixels.shape[0], -1, -1), tokens], dim=1))


class _FirstToken(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        return tokens[:, 0]


def class_token_head(*layers: nn.Module) -> nn.Module:
    return nn.Sequential(_FirstToken(), *layers)


class ProbeHead(nn.Module):
    """SigLIP's read-out: one learned query attends to all tokens."""

    query: Tensor

    def __init__(
        self,
        *,
        heads: int,
        norm1: nn.Module,
        query: Tensor,
        keys_values: FusedLinear,
        out: FusedLinear,
        norm2: nn.Module,
        up: FusedLinear,
        down: FusedLinear,
    ) -> None:
        super().__init__()
        self.register_buffer("query", query)
        self.keys_values = _without_key_bias(keys_values, 0, len(keys_values.bias) // 2)
        self.heads, self.norm1, self.out = heads, norm1, out
        self.norm2, self.up, self.down = norm2, up, down

    def forward(self, tokens: Tensor) -> Tensor:
        query = self.query.expand(tokens.shape[0], -1, -1)
        pooled = self.out(_attend(query, self.keys_values(self.norm1(tokens)), self.heads)[:, 0])
        return self.down(self.up(self.norm2(pooled)), pooled)


class VisionTransformer(Backbone):
    """The stem and the first quarter of the blocks run in bf16 only under the precision `bf16_all`.

    Later blocks magnify their rounding so much that a few pictures would fall under a cosine of 0.999 to fp32.
    """

    def __init__(
        self,
        stem: nn.Module,
        blocks: Sequence[nn.Module],
        head: nn.Module,
        *,
        class_token_readout: bool,
    ) -> None:
        super().__init__()
        self.embed, self.layers, self.head = stem, nn.ModuleList(blocks), head
        self.class_token_readout, self.exact_blocks = class_token_readout, len(blocks) // 4
        self.takes_any_tokens = all(isinstance(block, Block) for block in blocks)

    def stem(self, pixels: Tensor) -> Tensor:
        with finer_than_bf16(pixels.device):
            return self.embed(pixels)

    def block(self, index: int, tokens: Tensor) -> Tensor:
        with finer_than_bf16(tokens.device) if index < self.exact_blocks else nullcontext():
            return super().block(index, tokens)

    def class_token_after(self, index: int, tokens: Tensor) -> Tensor:
        block = self.layers[index]
        return block(tokens, count=1) if isinstance(block, Block) else super().class_token_after(index, tokens)

    def readout(self, tokens: Tensor) -> Tensor:
        return self.head(tokens)
