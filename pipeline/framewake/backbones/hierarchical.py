"""Backbones that run their library's own layers: those with stages, and those that cannot be split.

None runs in bf16, in which a ResNet-50 falls to a cosine of 0.997 to fp32, and a Swin-T to 0.97.
"""

from collections.abc import Iterable
from math import isqrt

import torch
from torch import Tensor, nn

from framewake.backbones.base import Backbone, finer_than_bf16
from framewake.backbones.geometry import Shape
from framewake.errors import FramewakeError


class HierarchicalBackbone(Backbone):
    """A ResNet or a Swin. Its blocks are the last stage's, and its tokens are the positions of a map."""

    def __init__(
        self, stem: nn.Module, blocks: Iterable[nn.Module], head: nn.Module, shape: Shape, *, channels_first: bool
    ) -> None:
        super().__init__()
        self.embed, self.layers, self.head = stem, nn.ModuleList(blocks), head
        self._shape, self._channels_first = shape, channels_first

    def stem(self, pixels: Tensor) -> Tensor:
        with finer_than_bf16(pixels.device):
            # In this memory format convolutions are faster, and a map turns into tokens with no copy.
            return self._tokens(self.embed(pixels.contiguous(memory_format=torch.channels_last)))

    def block(self, index: int, tokens: Tensor) -> Tensor:
        with finer_than_bf16(tokens.device):
            return self._tokens(self.layers[index](self._map(tokens)))

    def readout(self, tokens: Tensor) -> Tensor:
        with finer_than_bf16(tokens.device):
            return self.head(self._map(tokens))

    def _tokens(self, grid: Tensor) -> Tensor:
        return (grid.permute(0, 2, 3, 1) if self._channels_first else grid).flatten(1, 2)

    def _map(self, tokens: Tensor) -> Tensor:
        height, width = self._shape
        grid = tokens.unflatten(1, (isqrt(tokens.shape[1] * height // width), -1))
        return grid.permute(0, 3, 1, 2) if self._channels_first else grid


class WholeBackbone(Backbone):
    """A model that offers `features` alone."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model, self.layers = model, nn.ModuleList()

    def stem(self, pixels: Tensor) -> Tensor:
        raise FramewakeError(f"The backbone {self.info.name} cannot be split into blocks. Use a ViT, ResNet or Swin.")

    def features(self, pixels: Tensor) -> Tensor:
        with finer_than_bf16(pixels.device):
            return self.model(pixels)
