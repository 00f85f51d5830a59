"""A backbone whose blocks multiply in 8 bits."""

from copy import copy
from functools import lru_cache
from typing import TypeVar

import torch
from skimage import data
from torch import Tensor, nn
from torch.nn import functional

from framewake.backbones.base import Backbone
from framewake.backbones.fused_linear import FusedLinear
from framewake.backbones.int8_linear import Int8Linear
from framewake.recipe import BackboneInfo

M = TypeVar("M", bound=nn.Module)

# They come with scikit-image. Calibrating on a user's pictures would make each row depend on the others.
_PICTURES = ("astronaut", "chelsea", "coffee", "rocket", "camera", "immunohistochemistry")
_FP32_BLOCKS = 1  # later blocks magnify the first one's rounding most


@lru_cache(maxsize=1)
@torch.inference_mode()
def in_int8(backbone: Backbone) -> Backbone:
    """A twin of a ViT on the CPU, for inference. The backbone itself is left as it is, for methods that train on it."""
    twin = _shallow_copy(backbone)
    twin.layers = nn.ModuleList(backbone.layers[:_FP32_BLOCKS])
    tokens = backbone.blocks(backbone.stem(_calibration_pixels(backbone.info)), 0, _FP32_BLOCKS)
    for block in backbone.layers[_FP32_BLOCKS:]:
        tokens, quantised = _calibrated(block, tokens)
        twin.layers.append(quantised)
    return twin


def _calibrated(block: nn.Module, tokens: Tensor) -> tuple[Tensor, nn.Module]:
    """The block's output, and its twin for inputs like these."""
    twin = _shallow_copy(block)
    names = {layer: name for name, layer in block.named_children() if isinstance(layer, FusedLinear)}

    def replace(layer: FusedLinear, inputs: tuple[Tensor, ...]) -> None:
        deviation, mean = torch.std_mean(inputs[0].flatten(0, 1), dim=0)
        setattr(twin, names[layer], Int8Linear(layer, mean, deviation))

    hooks = [layer.register_forward_pre_hook(replace) for layer in names]
    tokens = block(tokens)
    for hook in hooks:
        hook.remove()
    return tokens, twin


def _shallow_copy(module: M) -> M:
    twin = copy(module)
    twin._modules = dict(module._modules)
    return twin


def _calibration_pixels(info: BackboneInfo) -> Tensor:
    pictures = (torch.tensor(getattr(data, name)()) for name in _PICTURES)
    coloured = (torch.atleast_3d(picture).expand(-1, -1, 3).permute(2, 0, 1)[None] / 255 for picture in pictures)
    pixels = torch.cat(
        [functional.interpolate(picture, info.shape, mode="bilinear", antialias=True) for picture in coloured]
    )
    mean, std = torch.tensor([info.mean, info.std])[..., None, None]
    return (pixels - mean) / std
