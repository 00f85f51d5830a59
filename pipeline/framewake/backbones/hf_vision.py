"""Hugging Face vision transformers, built straight from their checkpoints: importing transformers takes seconds."""

from collections.abc import Sequence
from math import isqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from framewake.backbones.fused_linear import FusedLinear
from framewake.backbones.geometry import Shape
from framewake.backbones.hf_config import VisionConfig, vision_config
from framewake.backbones.sources import Source
from framewake.backbones.spec import Spec
from framewake.backbones.vit import Block, PatchStem, ProbeHead, VisionTransformer, class_token_head
from framewake.backbones.weights import read_weights, seeded
from framewake.errors import FramewakeError


class _BlockNames(NamedTuple):
    """What a family's checkpoints call the parts of a block."""

    block: str
    norm1: str
    qkv: tuple[str, ...]
    out: str
    norm2: str
    up: str
    down: str


_VIT = _BlockNames(
    block="encoder.layer",
    norm1="layernorm_before",
    qkv=("attention.attention.query", "attention.attention.key", "attention.attention.value"),
    out="attention.output.dense",
    norm2="layernorm_after",
    up="intermediate.dense",
    down="output.dense",
)
_DINOV2 = _VIT._replace(norm1="norm1", norm2="norm2", up="mlp.fc1", down="mlp.fc2")
_DINOV2_GATED = _DINOV2._replace(up="mlp.weights_in", down="mlp.weights_out")
_CLIP = _BlockNames(
    block="encoder.layers",
    norm1="layer_norm1",
    qkv=("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    out="self_attn.out_proj",
    norm2="layer_norm2",
    up="mlp.fc1",
    down="mlp.fc2",
)


class _Checkpoint:
    """Hands out layers by name, and refuses weights that do not fit the configuration."""

    def __init__(self, spec: Spec, config: VisionConfig, tensors: dict[str, Tensor]) -> None:
        self.spec, self.config = spec, config
        # A model with a classifier or a text tower keeps the vision transformer under a prefix.
        self.tensors = {
            name.removeprefix(f"{config.family}.").removeprefix("vision_model."): tensor
            for name, tensor in tensors.items()
        }

    def misfit(self, detail: str) -> FramewakeError:
        return FramewakeError(
            f"The weights of {self.spec.label} do not fit its config.json: {detail}. Download or save the model again."
        )

    def __getitem__(self, name: str) -> Tensor:
        if name not in self.tensors:
            raise self.misfit(f"'{name}' is missing")
        return self.tensors[name].float()

    def get(self, name: str) -> Tensor | None:
        return self[name] if name in self.tensors else None

    def linear(self, name: str, activation: str = "none", scale: Tensor | None = None) -> FusedLinear:
        return FusedLinear(self[f"{name}.weight"], self[f"{name}.bias"], activation, scale)

    def norm(self, name: str) -> nn.LayerNorm:
        norm = nn.LayerNorm(self.config.hidden_size, self.config.layer_norm_eps)
        if self[f"{name}.weight"].shape != norm.weight.shape:
            raise self.misfit(f"'{name}' is not {self.config.hidden_size} wide")
        norm.load_state_dict({"weight": self[f"{name}.weight"], "bias": self[f"{name}.bias"]})
        return norm


def load_hf(spec: Spec, source: Source, files: Sequence[Path], shape: Shape) -> VisionTransformer:
    config = vision_config(spec, source.settings("config.json"))
    saved = _Checkpoint(spec, config, _random_weights(source) if spec.random else read_weights(files))
    names = {"vit": _VIT, "clip": _CLIP, "siglip": _CLIP}.get(config.family, _DINOV2)
    names = _DINOV2_GATED if config.use_swiglu_ffn else names
    if saved.get(f"{names.block}.{config.num_hidden_layers}.{names.norm1}.weight") is not None:
        raise saved.misfit(f"they have more than {config.num_hidden_layers} blocks")
    blocks = [_block(saved, names, index) for index in range(config.num_hidden_layers)]
    stem = _stem(saved, (shape[0] // config.patch_size, shape[1] // config.patch_size))
    return VisionTransformer(stem, blocks, _head(saved), class_token_readout=config.family != "siglip")


def _random_weights(source: Source) -> dict[str, Tensor]:
    from transformers import AutoConfig, AutoModel, CLIPVisionModelWithProjection

    config = AutoConfig.from_pretrained(source.require("config.json"))
    build = CLIPVisionModelWithProjection if config.model_type == "clip_vision_model" else AutoModel.from_config
    # Saving turns the names that transformers uses in memory into those of its checkpoints.
    with seeded(), TemporaryDirectory() as folder:
        build(config).save_pretrained(folder)
        tensors = read_weights(list(Path(folder).glob("*.safetensors")))
        return {name: tensor.clone() for name, tensor in tensors.items()}


def _block(saved: _Checkpoint, names: _BlockNames, index: int) -> Block:
    at, config = f"{names.block}.{index}", saved.config
    scales = [saved[f"{at}.layer_scale{n}.lambda1"] if "dinov2" in config.family else None for n in (1, 2)]
    weight = torch.cat([saved[f"{at}.{name}.weight"] for name in names.qkv])
    biased = saved.get(f"{at}.{names.qkv[0]}.bias") is not None
    return Block(
        heads=config.num_attention_heads,
        norm1=saved.norm(f"{at}.{names.norm1}"),
        qkv=FusedLinear(weight, torch.cat([saved[f"{at}.{name}.bias"] for name in names.qkv]) if biased else None),
        out=saved.linear(f"{at}.{names.out}", scale=scales[0]),
        norm2=saved.norm(f"{at}.{names.norm2}"),
        up=saved.linear(f"{at}.{names.up}", config.activation),
        down=saved.linear(f"{at}.{names.down}", scale=scales[1]),
    )


def _stem(saved: _Checkpoint, grid: Shape) -> PatchStem:
    config = saved.config
    if config.family in ("clip", "siglip"):
        patches, positions = "embeddings.patch_embedding", saved["embeddings.position_embedding.weight"]
        prefix = saved["embeddings.class_embedding"][None] if config.family == "clip" else positions[:0]
    else:
        patches, positions = "embeddings.patch_embeddings.projection", saved["embeddings.position_embeddings"][0]
        prefix = saved["embeddings.cls_token"][0]
    if saved[f"{patches}.weight"].shape[-1] != config.patch_size:
        raise saved.misfit(f"their patches are not {config.patch_size} px wide")
    prefix, positions = prefix + positions[: len(prefix)], positions[len(prefix) :]
    if config.num_register_tokens:
        prefix = torch.cat([prefix, saved["embeddings.register_tokens"][0]])
    if grid != (isqrt(len(positions)),) * 2:
        table = positions.T.unflatten(1, (isqrt(len(positions)), -1))[None]
        antialias = config.family == "dinov2_with_registers"
        table = functional.interpolate(table, grid, mode="bicubic", antialias=antialias)
        positions = table[0].flatten(1).T.contiguous()
    norm = saved.norm("pre_layrnorm") if config.family == "clip" else nn.Identity()  # the checkpoints' spelling
    return PatchStem(saved[f"{patches}.weight"], saved.get(f"{patches}.bias"), prefix, positions, norm)


def _head(saved: _Checkpoint) -> nn.Module:
    config = saved.config
    if config.family == "clip":
        return class_token_head(saved.norm("post_layernorm"), FusedLinear(saved["visual_projection.weight"], None))
    if config.family != "siglip":
        return class_token_head(saved.norm("layernorm"))
    width = config.hidden_size
    weight, bias = saved["head.attention.in_proj_weight"], saved["head.attention.in_proj_bias"]
    return ProbeHead(
        heads=config.num_attention_heads,
        norm1=saved.norm("post_layernorm"),
        query=functional.linear(saved["head.probe"], weight[:width], bias[:width]),
        keys_values=FusedLinear(weight[width:], bias[width:]),
        out=saved.linear("head.attention.out_proj"),
        norm2=saved.norm("head.layernorm"),
        up=saved.linear("head.mlp.fc1", config.activation),
        down=saved.linear("head.mlp.fc2"),
    )
