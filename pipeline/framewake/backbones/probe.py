"""Describes a timm or open_clip backbone by building it and running one frame. `describe` runs this as a program."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from framewake.backbones.base import Backbone
from framewake.backbones.fused_linear import FusedLinear
from framewake.backbones.geometry import Shape, input_fields, input_shape, warn_if_shrunk_siglip
from framewake.backbones.model_card import ModelCard, find_card
from framewake.backbones.spec import Spec, parse_spec
from framewake.console import warn
from framewake.errors import FramewakeError


def probe(spec: Spec, size: int | None, width: int | None) -> dict[str, Any]:
    """The fields of BackboneInfo, apart from the name and the weights, and the weights' `files`."""
    card = find_card(spec)
    shape = input_shape(size, width, card.size)
    if shape[0] != shape[1] and shape[0] * shape[1] == card.size**2:
        raise FramewakeError(
            f"The backbone {spec.label} cannot take {shape[1]} x {shape[0]} px: its library would take the positions "
            f"of {card.size} x {card.size} px unchanged, as they are as many. Choose another width."
        )
    try:
        backbone = card.build(shape).eval()
        shapes, channels = _shapes(backbone, shape)
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        remedy = "Choose another backbone." if set(shape) == {card.size} else f"It was trained at {card.size} px."
        asked = shape[0] if shape[0] == shape[1] else f"{shape[1]} x {shape[0]}"
        raise FramewakeError(f"The backbone {spec.label} cannot take {asked} px ({cause}). {remedy}") from error
    if card.caution:
        warn(card.caution)
    if "siglip" in f"{card.architecture} {spec.label}".lower():
        warn_if_shrunk_siglip(spec, shape, card.size)
    return {
        "files": [str(file) for file in card.files],
        "architecture": card.architecture,
        "activation": _activation(backbone),
        **input_fields(shape, card.size, card.resize, card.interpolation),
        "mean": card.mean,
        "std": card.std,
        "channels": channels,
        "token_shapes": shapes,
        "has_text": card.build_text is not None and _reads_text(spec, card),
    }


def _reads_text(spec: Spec, card: ModelCard) -> bool:
    try:
        card.try_tokenizer()
    except Exception as error:  # tokenizers fail in their libraries' own ways
        cause = str(error).strip().partition("\n")[0]
        warn(f"The tokenizer of {spec.label} does not work ({cause}), so its text tower is not used.")
        return False
    return True


@torch.no_grad()
def _shapes(backbone: Backbone, shape: Shape) -> tuple[list[torch.Size], int]:
    """The tokens' shapes from block to block, and the read-out's width."""
    pixels = torch.zeros(1, 3, *shape)
    if not backbone.layers:
        return [], backbone.features(pixels).shape[1]
    tokens = backbone.stem(pixels)
    shapes = [tokens.shape[1:]]
    for index in range(len(backbone.layers)):
        tokens = backbone.block(index, tokens)
        shapes.append(tokens.shape[1:])
    return shapes, backbone.readout(tokens).shape[1]


def _activation(backbone: Backbone) -> str:
    names = (
        part.activation if isinstance(part, FusedLinear) else type(part).__name__.lower() for part in backbone.modules()
    )
    return next((name for name in names if re.search("elu|silu|swish|mish", name)), "other")


def main(spec: str, revision: str | None, size: int | None, width: int | None) -> None:
    try:
        answer = probe(replace(parse_spec(spec, Path.cwd()), revision=revision), size, width)
    except FramewakeError as error:
        answer = {"error": str(error)}
    print(f"\n{json.dumps(answer)}")  # on a line of its own, whatever a library has printed


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
