"""timm's models, without their classifiers, and split into a stem, blocks and a read-out."""

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models import PretrainedCfg, ResNet, SwinTransformer, deit, eva, vision_transformer
from torch import Tensor, nn

from framewake.backbones.base import Backbone
from framewake.backbones.fused_linear import FusedLinear, activation_name
from framewake.backbones.geometry import HIERARCHICAL_STRIDE, Shape, library_size, patch_grid
from framewake.backbones.hierarchical import HierarchicalBackbone, WholeBackbone
from framewake.backbones.model_card import ModelCard, assign_weights, building, misfit, unknown_model
from framewake.backbones.sources import Source
from framewake.backbones.spec import Spec
from framewake.backbones.vit import Block, VisionTransformer
from framewake.backbones.weights import read_weights
from framewake.errors import FramewakeError, suggest
from framewake.files import hash_value


def find_card(spec: Spec) -> ModelCard:
    saved: dict[str, Any] = {} if spec.name else Source(spec).settings("config.json")
    if not (spec.name or "architecture" in saved):
        raise FramewakeError(f"The config.json of {spec.label} is not timm's. For a transformers model use hf:.")
    architecture, _, tag = (spec.name or saved["architecture"]).partition(".")
    if not timm.is_model(architecture):
        raise unknown_model(spec, architecture, timm.list_models(), "timm.list_models()")
    tags = [name.partition(".")[2] for name in timm.list_pretrained(f"{architecture}.*")]
    if tag and tag not in tags:
        raise FramewakeError(f"timm has no weights '{tag}' for {architecture}. {suggest(tag, tags)}")
    own = saved.get("pretrained_cfg", {})
    tag = tag or (own["tag"] if own.get("tag") in tags else "")
    config = asdict(timm.get_pretrained_cfg(f"{architecture}.{tag}" if tag else architecture) or PretrainedCfg())
    if tag or not (spec.path or spec.random):
        _check_activation(spec, architecture, config)
    config |= own
    arguments = saved.get("model_args") or {}
    if "global_pool" in saved:
        arguments = {"global_pool": saved["global_pool"], **arguments}
    files, size = _files(spec, config), config["input_size"][-1]
    return ModelCard(
        architecture=f"{architecture}-{hash_value(arguments)[:12]}" if arguments else architecture,
        files=files,
        size=size,
        resize=int(size / config["crop_pct"]),
        interpolation=config["interpolation"],
        mean=config["mean"],
        std=config["std"],
        build=partial(_build, spec, architecture, arguments, config, files),
    )


def _check_activation(spec: Spec, architecture: str, config: dict[str, Any]) -> None:
    # timm records the mismatch only as a note on the weights.
    if "quickgelu" in str(config["notes"]).lower() and "quickgelu" not in architecture:
        twin = architecture.replace("_clip_", "_clip_quickgelu_")
        raise FramewakeError(
            f"The weights of {spec.label} were trained with QuickGELU, and {architecture} has plain GELU, so its "
            f"features would be wrong. Use timm:{twin}.{config['tag']}."
        )


def _files(spec: Spec, config: dict[str, Any]) -> list[Path]:
    if spec.path or spec.random:
        return Source(spec).weights()
    if not config["hf_hub_id"]:
        raise FramewakeError(
            f"timm has no pretrained weights for {spec.name} on the Hugging Face hub. Give your own as {spec}=FILE."
        )
    source, name = Source(spec, config["hf_hub_id"]), config["hf_hub_filename"]
    if name == "open_clip_pytorch_model.bin":
        return source.weights("open_clip_model.safetensors", name)
    return source.weights(name) if name else source.weights()


def _build(
    spec: Spec, architecture: str, arguments: dict[str, Any], config: dict[str, Any], files: list[Path], shape: Shape
) -> Backbone:
    size = {"img_size": library_size(shape)} if config["fixed_input_size"] else {}
    with building(spec):
        model = timm.create_model(architecture, **arguments | {"num_classes": 0} | size)
    check_patches(spec, model, shape, config["input_size"][-1])
    if files:
        assign_weights(spec, model, _converted(spec, model, read_weights(files)))
    return split_timm(model, nn.Identity(), shape)


def check_patches(spec: Spec, model: Any, shape: Shape, native: int) -> None:
    if shape[0] != shape[1] and type(model) in (ResNet, SwinTransformer):  # so that a map keeps the input's proportions
        patch_grid(spec, shape, HIERARCHICAL_STRIDE, native)
    patches = getattr(model, "patch_embed", None)
    if isinstance(patches, timm.layers.PatchEmbed):
        patch_grid(spec, shape, patches.patch_size[0], native)


def _converted(spec: Spec, model: Any, tensors: dict[str, Any]) -> dict[str, Any]:
    """The weights under timm's present names, with position tables for the model's size, and with no heads."""
    convert = getattr(sys.modules[type(model).__module__], "checkpoint_filter_fn", None)
    try:
        tensors = convert(tensors, model) if convert else tensors
    except Exception as error:  # the converters assume that the weights are their architecture's
        raise misfit(spec, f"timm cannot convert them ({error})") from error
    classifiers = model.pretrained_cfg.get("classifier") or ()
    heads = {name.partition(".")[0] for name in ([classifiers] if isinstance(classifiers, str) else classifiers)}
    wanted = model.state_dict()

    def is_head(name: str) -> bool:
        # A part that the model has no place for is a head that some training script added.
        part = name.partition(".")[0]
        return name not in wanted and (part in heads or not hasattr(model, part))

    return {name: tensor for name, tensor in tensors.items() if not is_head(name)}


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
    if type(model) is ResNet:
        stem = nn.Sequential(
            model.conv1, model.bn1, model.act1, model.maxpool, model.layer1, model.layer2, model.layer3
        )
        head = nn.Sequential(model.global_pool, model.fc, projection)
        return HierarchicalBackbone(stem, model.layer4, head, shape, channels_first=True)
    if type(model) is SwinTransformer:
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
    if type(block) is not vision_transformer.Block or type(block.mlp) is not timm.layers.Mlp:
        return block
    attention, mlp = block.attn, block.mlp
    parts = {name for name, part in attention.named_children() if not isinstance(part, nn.Identity | nn.Dropout)}
    plain = type(attention) is timm.layers.Attention and parts == {"qkv", "proj"} and isinstance(mlp.norm, nn.Identity)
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
