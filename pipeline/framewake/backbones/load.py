"""Loading a backbone that `describe` has described. Each library is imported only if the spec names it."""

from copy import copy
from dataclasses import replace
from pathlib import Path

from framewake.backbones.base import Backbone, TextTower
from framewake.backbones.hf_vision import load_hf
from framewake.backbones.model_card import find_card
from framewake.backbones.sources import Source
from framewake.backbones.spec import Spec, parse_spec
from framewake.device import reporting_memory
from framewake.errors import FramewakeError
from framewake.recipe import BackboneInfo


@reporting_memory("Loading the backbone")
def load_backbone(spec: str, info: BackboneInfo) -> Backbone:
    """The frozen model on the CPU."""
    parsed = _pinned(spec, info)
    backbone: Backbone
    if parsed.library == "hf":
        source = Source(parsed)
        backbone = load_hf(parsed, source, source.weights(), info.shape)
    else:
        backbone = find_card(parsed).build(info.shape)
    backbone.info = info
    return backbone.eval().requires_grad_(False)


def in_precision(backbone: Backbone, precision: str) -> Backbone:
    """The model to run under `autocast` in this precision."""
    if precision == "bf16_all":
        backbone = copy(backbone)  # it shares the weights
        backbone.exact_blocks = 0
    if precision != "int8":
        return backbone
    from framewake.backbones.int8 import in_int8  # loads numba

    return in_int8(backbone)


@reporting_memory("Loading the text tower")
def load_text_tower(spec: str, info: BackboneInfo) -> TextTower:
    """The frozen text tower alone, on the CPU."""
    parsed = _pinned(spec, info)
    if not info.has_text:
        raise FramewakeError(f"The backbone {parsed.label} has no text tower. Choose a CLIP or SigLIP model.")
    if parsed.library == "hf":
        from framewake.backbones.hf_text import load_hf_text

        source = Source(parsed)
        tower = load_hf_text(parsed, source, source.weights())
    else:
        card = find_card(parsed)
        assert card.build_text
        tower = card.build_text()
    return tower.eval().requires_grad_(False)


def _pinned(spec: str, info: BackboneInfo) -> Spec:
    return replace(parse_spec(spec, Path.cwd()), weights=info.weights, revision=info.revision)
