"""timm's models, without their classifiers."""

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import timm
from timm.models import PretrainedCfg, ResNet, SwinTransformer
from torch import nn

from framewake.backbones.base import Backbone
from framewake.backbones.geometry import HIERARCHICAL_STRIDE, Shape, library_size, patch_grid
from framewake.backbones.model_card import ModelCard, assign_weights, building, misfit, unknown_model
from framewake.backbones.sources import Source
from framewake.backbones.spec import Spec
from framewake.backbones.timm_split import split_timm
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
    arguments = (
        arguments | {"num_classes": 0} | ({"img_size": library_size(shape)} if config["fixed_input_size"] else {})
    )
    with building(spec):
        model = timm.create_model(architecture, **arguments)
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
