"""A backbone whose blocks multiply in 8 bits."""

from copy import deepcopy
from functools import lru_cache, partial

import torch
from torch import Tensor, nn

from framewake.backbones.base import Backbone
from framewake.backbones.calibration import calibration_pixels
from framewake.backbones.fused_linear import FusedLinear
from framewake.backbones.int8_linear import Int8Linear
from framewake.backbones.vit import Block, attend_in_bf16
from framewake.device import pick_precision

_NORM_BEFORE = {"qkv": "norm1", "up": "norm2"}
_AFTER_ACTIVATION = ("down", "fc2", "c_proj")  # in our blocks, timm's and open_clip's


@lru_cache(maxsize=1)
@torch.inference_mode()
def in_int8(backbone: Backbone) -> Backbone:
    """A twin of a ViT on the CPU, for inference. The backbone itself is left as it is, for methods that train on it."""
    twin = deepcopy(backbone, {id(tensor): tensor for tensor in [*backbone.parameters(), *backbone.buffers()]})
    first = max(len(twin.layers) // 6, 1)  # the first blocks stay out of int8, as later ones magnify their rounding
    tokens = twin.blocks(twin.stem(calibration_pixels(twin.info)), 0, first)
    for index in range(first, len(twin.layers)):
        block = twin.layers[index]
        for name, layer in block.named_modules():
            if isinstance(layer, FusedLinear | nn.Linear):
                layer.register_forward_pre_hook(partial(_replace, block, name))
        tokens = twin.block(index, tokens)
    if pick_precision("auto", torch.device("cpu")) == "bf16":  # beside 8 bits, its rounding does not show
        for index, block in enumerate(twin.layers):
            if index < first:
                twin.layers[index] = _InBf16(block)
            elif isinstance(block, Block):
                block.attend = attend_in_bf16
    return twin


class _InBf16(nn.Module):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block

    def forward(self, tokens: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            return self.block(tokens)


def _replace(block: nn.Module, name: str, layer: FusedLinear | nn.Linear, inputs: tuple[Tensor, ...]) -> None:
    """From its next call on, the layer runs in 8 bits, scaled for inputs like these."""
    # Each picture fires a few of an MLP's neurons, so other pictures say nothing of which will be loud.
    sample = None if name.rpartition(".")[2] in _AFTER_ACTIVATION else inputs[0]
    fused = layer if isinstance(layer, FusedLinear) else FusedLinear(layer.weight, layer.bias)
    norm = getattr(block, _NORM_BEFORE[name]) if isinstance(block, Block) and name in _NORM_BEFORE else None
    if type(norm) is nn.LayerNorm and norm.bias is not None:
        block.set_submodule(_NORM_BEFORE[name], nn.Identity())
    else:
        norm = None
    block.set_submodule(name, Int8Linear(fused, sample, norm))
