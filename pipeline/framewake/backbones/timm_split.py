"""Splitting a timm model into a stem, blocks and a read-out."""

from typing import Any

from timm import layers
from timm.models import resnet, swin_transformer, vision_transformer
from torch import Tensor, nn

from framewake.backbones.base import Backbone
from framewake.backbones.fused_linear import FusedLinear, activation_name
from framewake.backbones.geometry import Shape
from framewake.backbones.hierarchical import HierarchicalBackbone, WholeBackbone
from framewake.backbones.vit import Block, VisionTransformer


def split_timm(model: Any, projection: nn.Module, shape: Shape) -> Backbone:
    """The backbone that computes `projection(model(pixels))`. It takes over the model's layers."""
    # A subclass may have another forward, so only the exact types are split.
    if type(model) is vision_transformer.VisionTransformer:
        blocks = [_fused(block) for block in model.blocks]
        del model.blocks
        head = nn.Sequential(model.norm, _Method(model, "forward_head"), projection)
        stem = nn.Sequential(model.patch_embed, _Method(model, "_pos_embed"), model.norm_pre)
        by_class_token = model.global_pool == "token" and model.attn_pool is None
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
        return getattr(self.model, self.name)(tokens)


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
