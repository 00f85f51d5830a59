"""A backbone whose blocks multiply in 8 bits."""

from copy import deepcopy
from functools import lru_cache, partial

import torch
from torch import Tensor, nn

from framewake.backbones.base import Backbone
from framewake.backbones.calibration import calibration_pixels
from framewake.backbones.fused_linear import FusedLinear
from framewake.backbones.int8_linear import Int8Linear, has_8_bit_instructions
from framewake.backbones.vit import Block
from framewake.console import warn

_NORM_BEFORE = {"qkv": "norm1", "up": "norm2"}


@lru_cache(maxsize=1)
@torch.inference_mode()
def in_int8(backbone: Backbone) -> Backbone:
    """A twin of a ViT on the CPU, for inference. The backbone itself is left as it is, for methods that train on it."""
    if not has_8_bit_instructions():
        warn("This CPU lacks AVX-512 VNNI, so int8 gains nothing here, and may be slower. Its features are valid.")
    twin = deepcopy(backbone, {id(tensor): tensor for tensor in [*backbone.parameters(), *backbone.buffers()]})
    first = max(len(twin.layers) // 6, 1)  # the first blocks stay in fp32, as later ones magnify their rounding
    tokens = twin.blocks(twin.stem(calibration_pixels(twin.info)), 0, first)
    for index in range(first, len(twin.layers)):
        block = twin.layers[index]
        for name, layer in block.named_modules():
            if isinstance(layer, FusedLinear | nn.Linear):
                layer.register_forward_pre_hook(partial(_replace, block, name))
        tokens = twin.block(index, tokens)
    return twin


def _replace(block: nn.Module, name: str, layer: FusedLinear | nn.Linear, inputs: tuple[Tensor, ...]) -> None:
    """From its next call on, the layer runs in 8 bits, scaled for inputs like these."""
    deviation, mean = torch.std_mean(inputs[0].flatten(0, -2), dim=0)
    fused = layer if isinstance(layer, FusedLinear) else FusedLinear(layer.weight, layer.bias)
    norm = getattr(block, _NORM_BEFORE[name]) if isinstance(block, Block) and name in _NORM_BEFORE else None
    if type(norm) is nn.LayerNorm and norm.bias is not None:
        block.set_submodule(_NORM_BEFORE[name], nn.Identity())
    else:
        norm = None
    block.set_submodule(name, Int8Linear(fused, mean, deviation, norm))
