"""open_clip's models: CLIP's ViTs and ResNets, and the towers that it takes from timm, such as SigLIP's."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import open_clip
from open_clip.model import convert_to_custom_text_state_dict, resize_pos_embed
from open_clip.modified_resnet import ModifiedResNet
from open_clip.timm_model import TimmModel
from open_clip.tokenizer import HFTokenizer, SimpleTokenizer
from open_clip.transformer import ResidualAttentionBlock
from torch import Tensor, nn

from framewake.backbones.base import Backbone, TextTower
from framewake.backbones.fused_linear import FusedLinear, activation_name
from framewake.backbones.geometry import HIERARCHICAL_STRIDE, Shape, library_size, patch_grid
from framewake.backbones.hf_config import tokenizer_folder
from framewake.backbones.hierarchical import HierarchicalBackbone, WholeBackbone
from framewake.backbones.model_card import ModelCard, assign_weights, building, misfit, unknown_model
from framewake.backbones.sources import Source
from framewake.backbones.spec import Spec
from framewake.backbones.timm_models import check_patches, split_timm
from framewake.backbones.vit import Block, PatchStem, VisionTransformer, class_token_head
from framewake.backbones.weights import read_weights
from framewake.errors import FramewakeError, suggest
from framewake.files import hash_value

_QUICK = "-quickgelu"
_TWO_TOWER_KEYS = {"embed_dim", "vision_cfg", "text_cfg", "quick_gelu"}
_IGNORED_KEYS = {"custom_text", "init_logit_scale", "init_logit_bias", "nonscalar_logit_scale"}


def find_card(spec: Spec) -> ModelCard:
    name, _, tag = spec.name.partition("/")
    if spec.name:
        config, preprocessing = _registered(spec, name, tag)
    else:
        saved = Source(spec).settings("open_clip_config.json")
        config, preprocessing = saved.get("model_cfg", {}), saved.get("preprocess_cfg", {})
    config = {key: value for key, value in config.items() if key not in _IGNORED_KEYS}
    text = config.get("text_cfg", {})
    if {*config, "quick_gelu"} != _TWO_TOWER_KEYS or "hf_model_name" in text or "tokenizer_type" in text:
        raise FramewakeError(
            f"The backbone {spec.label} is not supported: open_clip: takes CLIP and SigLIP models "
            "with open_clip's own text tower. Choose one of those, such as open_clip:ViT-B-16-quickgelu/openai."
        )
    files, size = _files(spec, preprocessing), config["vision_cfg"].get("image_size", 224)
    ambiguous = spec.path and not tag and name + _QUICK in open_clip.list_models()
    return ModelCard(
        architecture=name or f"open_clip-{hash_value(config)[:12]}",
        files=files,
        size=size,
        resize=size,
        interpolation=preprocessing.get("interpolation", "bicubic"),
        mean=preprocessing.get("mean", open_clip.OPENAI_DATASET_MEAN),
        std=preprocessing.get("std", open_clip.OPENAI_DATASET_STD),
        build=partial(_build, spec, config, files, size),
        try_tokenizer=lambda: _tokenize(_tokenizer(spec, text), ["a photo"]),
        build_text=partial(_build_text, spec, config, files),
        caution=f"{spec.label} runs with plain GELU. OpenAI's weights need {name}{_QUICK}." if ambiguous else None,
    )


def _registered(spec: Spec, name: str, tag: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The model's configuration, and the entry of its weights in open_clip's list."""
    if name not in open_clip.list_models():
        raise unknown_model(spec, name, open_clip.list_models(), "open_clip.list_pretrained()")
    config, tags = open_clip.get_model_config(name), open_clip.list_pretrained_tags_by_model(name)
    if not tag:
        if not (spec.path or spec.random):
            raise FramewakeError(
                f"{spec} names no pretrained weights. Write {spec}/TAG or {spec}=FILE. {suggest('', tags)}"
            )
        return config, open_clip.get_pretrained_cfg(name, tags[0]) if tags else {}
    plain = name.removesuffix(_QUICK)
    entry = open_clip.get_pretrained_cfg(name, tag) or open_clip.get_pretrained_cfg(plain, tag)
    if not entry:
        raise FramewakeError(f"open_clip has no weights '{tag}' for {name}. {suggest(tag, tags)}")
    quick = entry.get("quick_gelu", False)
    if quick != config.get("quick_gelu", False):
        raise FramewakeError(
            f"The weights '{tag}' were trained {'with' if quick else 'without'} QuickGELU, unlike {name}, so its "
            f"features would be wrong. Use open_clip:{plain}{_QUICK if quick else ''}/{tag}."
        )
    return config, entry


def _files(spec: Spec, entry: dict[str, Any]) -> list[Path]:
    if spec.path or spec.random:
        return Source(spec).weights()
    repository, _, name = entry.get("hf_hub", "").rpartition("/")
    if not repository:
        raise FramewakeError(f"The weights of {spec} are not on the Hugging Face hub. Give them as {spec}=FILE.")
    return Source(spec, repository).weights(*filter(None, [name]))


def _tower(spec: Spec, config: dict[str, Any], files: list[Path], part: str) -> Any:
    """The `visual` or the `text` tower. The other one's weights are never read."""
    with building(spec):
        model = open_clip.CustomTextCLIP(**config)
    tower = getattr(model, part)
    if files:
        saved = convert_to_custom_text_state_dict(read_weights(files))
        tensors = {name: tensor.float() for name, tensor in saved.items() if name.startswith(f"{part}.")}
        try:
            resize_pos_embed(tensors, model)
        except RuntimeError as error:
            raise misfit(spec, "their positions are not a square grid") from error
        assign_weights(spec, tower, {name.removeprefix(f"{part}."): tensor for name, tensor in tensors.items()})
    return tower


def _build(spec: Spec, config: dict[str, Any], files: list[Path], native: int, shape: Shape) -> Backbone:
    config = deepcopy(config)
    vision = config["vision_cfg"]
    vision["timm_model_pretrained"] = False
    if not vision.get("timm_model_name"):
        is_resnet = isinstance(vision.get("layers"), list | tuple)
        patch_grid(spec, shape, HIERARCHICAL_STRIDE if is_resnet else vision.get("patch_size", 16), native)
        vision["image_size"] = library_size(shape)
    visual = _tower(spec, config, files, "visual")
    if isinstance(visual, TimmModel):
        check_patches(spec, visual.trunk, shape, native)
        if shape != (native, native):
            visual.set_input_size(shape)
        return split_timm(visual.trunk, visual.head, shape)
    if isinstance(visual, ModifiedResNet):
        first = [getattr(visual, f"{kind}{index}") for index in (1, 2, 3) for kind in ("conv", "bn", "act")]
        stem = nn.Sequential(*first, visual.avgpool, visual.layer1, visual.layer2, visual.layer3)
        return HierarchicalBackbone(stem, visual.layer4, visual.attnpool, shape, channels_first=True)
    return _split_vit(visual)


def _split_vit(visual: Any) -> Backbone:
    blocks = visual.transformer.resblocks
    plain = type(blocks[0]) is ResidualAttentionBlock and activation_name(blocks[0].mlp.gelu)
    if not plain or visual.attn_pool is not None or visual.pool_type != "tok":
        return WholeBackbone(visual)
    positions = visual.positional_embedding
    stem = PatchStem(visual.conv1.weight, None, visual.class_embedding + positions[:1], positions[1:], visual.ln_pre)
    head = class_token_head(visual.ln_post, FusedLinear(visual.proj.T.contiguous(), None))
    return VisionTransformer(stem, [_fused(block) for block in blocks], head, class_token_readout=True)


def _fused(block: Any) -> Block:
    attention, mlp = block.attn, block.mlp
    return Block(
        heads=attention.num_heads,
        norm1=block.ln_1,
        qkv=FusedLinear(attention.in_proj_weight, attention.in_proj_bias),
        out=FusedLinear(attention.out_proj.weight, attention.out_proj.bias, scale=getattr(block.ls_1, "gamma", None)),
        norm2=block.ln_2,
        up=FusedLinear(mlp.c_fc.weight, mlp.c_fc.bias, activation_name(mlp.gelu)),
        down=FusedLinear(mlp.c_proj.weight, mlp.c_proj.bias, scale=getattr(block.ls_2, "gamma", None)),
    )


def _build_text(spec: Spec, config: dict[str, Any], files: list[Path]) -> TextTower:
    config = deepcopy(config)
    config["vision_cfg"]["timm_model_pretrained"] = False
    tokenize = partial(_tokenize, _tokenizer(spec, config["text_cfg"]))
    return TextTower(_tower(spec, config, files, "text"), tokenize, lambda model, ids: model(ids))


def _tokenizer(spec: Spec, text: dict[str, Any]) -> Any:
    options = {**text.get("tokenizer_kwargs", {}), "context_length": text.get("context_length", 77)}
    if repository := text.get("hf_tokenizer_name"):
        # A model's folder holds its tokenizer. A bare weights file does not.
        on_hub = replace(spec, path=None, revision=None)  # the weights' commit is one of another repository
        folder = tokenizer_folder(Source(on_hub, repository) if spec.name else Source(spec))
        if folder is None:
            raise FramewakeError(
                f"The backbone {spec.label} has no tokenizer. Put the files of {repository} beside it."
            )
        options |= {"trust_remote_code": False, "tokenizer_mode": text.get("tokenizer_mode")}
        return HFTokenizer(folder, **options)
    return SimpleTokenizer(**options)


def _tokenize(tokenizer: Any, texts: list[str]) -> tuple[Tensor, list[int]]:
    if isinstance(tokenizer, HFTokenizer):
        lengths = [len(tokenizer.tokenizer(tokenizer.clean_fn(text), verbose=False).input_ids) for text in texts]
    else:
        lengths = [len(tokenizer.encode(text)) + 2 for text in texts]  # with the start and the end token
    return tokenizer(texts), [max(length - tokenizer.context_length, 0) for length in lengths]
