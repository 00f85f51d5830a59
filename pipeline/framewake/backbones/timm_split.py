"""Splitting a timm model into a stem, blocks and a read-out."""

from typing import Any

import torch
from timm import layers
from timm.models import deit, eva, resnet, swin_transformer, vision_transformer
from torch import Tensor, nn

from framewake.backbones.base import Backbone
from framewake.backbones.fused_linear import FusedLinear, activation_name
from framewake.backbones.geometry import Shape
from framewake.backbones.hierarchical import HierarchicalBackbone, WholeBackbone
from framewake.backbones.vit import Block, VisionTransformer


def split_timm(model: Any, projection: nn.Module, shape: Shape) -> Backbone:
    """The backbone that computes `projection(model(pixels))`. It takes over the model's layers."""
    # A subclass may have another forward, so only the exact types are split.
    if type(model) in (vision_transformer.VisionTransformer, deit.VisionTransformerDistilled, eva.Eva):
        blocks = _rotary_blocks(model, shape) if type(model) is eva.Eva else list(map(_fused, model.blocks))
        del model.blocks
        head = nn.Sequential(model.norm, _Method(model, "forward_head"), projection)
        stem = nn.Sequential(model.patch_embed, _Method(model, "_pos_embed"), model.norm_pre)
        by_class_token = model.global_pool == "token" and model.attn_pool is None and not hasattr(model, "dist_token")
        return VisionTransformer(stem, blocks, head, class_token_readout=by_class_token)
    if type(model) is resnet.ResNet:
        stem = nn.Sequential(
            model.conv1, model.bn1, model.act1, model.maxpool, model.layer1, model.layer2, model.layer3
        )
        head = nn.Sequential(model.global_pool, model.fc, projection)
        return HierarchicalBackbone(stem, model.layer4, head, shape, channels_first=True)
    if type(model) is swin_transformer.SwinTransformer:
        *stages, last = model.layers
        stem = nn.Sequential(model.patch_embed, *stages, last.downsample)
        return HierarchicalBackbone(
            stem, last.blocks, nn.Sequential(model.norm, model.head, projection), shape, channels_first=False
        )
    return WholeBackbone(nn.Sequential(model, projection))


class _Method(nn.Module):
    """A model's method as a layer."""

    def __init__(self, model: nn.Module, name: str) -> None:
        super().__init__()
        self.model, self.name = model, name

    def forward(self, tokens: Tensor) -> Tensor:
        result = getattr(self.model, self.name)(tokens)
        return result[0] if isinstance(result, tuple) else result  # EVA's positions come with their rotations


class _Rotary(nn.Module):
    """A block of EVA-02 or DINOv3, with the rotations of one input size."""

    def __init__(self, block: nn.Module, rope: Tensor | None) -> None:
        super().__init__()
        self.block = block
        self.register_buffer("rope", rope, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.block(tokens, rope=self.rope)


@torch.no_grad()
def _rotary_blocks(model: Any, shape: Shape) -> list[nn.Module]:
    _, rope = model.eval()._pos_embed(model.patch_embed(torch.zeros(1, 3, *shape)))
    by_depth = getattr(model, "rope_mixed", False) and rope is not None
    return [_Rotary(block, rope[depth] if by_depth else rope) for depth, block in enumerate(model.blocks)]


def _fused(block: Any) -> nn.Module:
    """Our block with these weights, or timm's own where it has parts that ours lacks."""
    if type(block) is not vision_transformer.Block or type(block.mlp) is not layers.Mlp:
        return block
    attention, mlp = block.attn, block.mlp
    parts = {name for name, part in attention.named_children() if not isinstance(part, nn.Identity | nn.Dropout)}
    plain = type(attention) is layers.Attention and parts == {"qkv", "proj"} and isinstance(mlp.norm, nn.Identity)
    activation = activation_name(mlp.act)
    if not (plain and activation and attention.qkv.out_features == 3 * attention.qkv.in_features):
        return block
    return Block(
        heads=attention.num_heads,
        norm1=block.norm1,
        qkv=FusedLinear(attention.qkv.weight, attention.qkv.bias),
        out=FusedLinear(attention.proj.weight, attention.proj.bias, scale=getattr(block.ls1, "gamma", None)),
        norm2=block.norm2,
        up=FusedLinear(mlp.fc1.weight, mlp.fc1.bias, activation),
        down=FusedLinear(mlp.fc2.weight, mlp.fc2.bias, scale=getattr(block.ls2, "gamma", None)),
    )
