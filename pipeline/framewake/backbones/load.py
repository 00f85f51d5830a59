"""Loading a backbone that `describe` has described. Each library is imported only if the spec names it."""

from pathlib import Path

from framewake.backbones.base import Backbone, TextTower
from framewake.backbones.fused_linear import make_plain
from framewake.backbones.hf_vision import load_hf
from framewake.backbones.model_card import find_card
from framewake.backbones.sources import Source, weights_hash
from framewake.backbones.spec import RANDOM, Spec, parse_spec
from framewake.errors import FramewakeError
from framewake.files import HASH_LENGTH, hash_file
from framewake.recipe import BackboneInfo

__all__ = ["Backbone", "TextTower", "load_backbone", "load_text_tower"]
_SHA256_DIGITS = 64


def load_backbone(spec: str, info: BackboneInfo, *, plain: bool = False) -> Backbone:
    """The frozen model on the CPU. With `plain`, every linear layer is an `nn.Linear`, to be tuned or exported."""
    parsed = parse_spec(spec, Path.cwd())
    backbone: Backbone
    if parsed.library == "hf":
        source = Source(parsed)
        backbone = load_hf(parsed, source, _checked(parsed, source.weights(), info), info.shape)
    else:
        card = find_card(parsed)
        _checked(parsed, card.files, info)
        backbone = card.build(info.shape)
    backbone.info = info
    if plain:
        make_plain(backbone)
    return backbone.eval().requires_grad_(False)


def load_text_tower(spec: str, info: BackboneInfo) -> TextTower:
    """The frozen text tower alone, on the CPU."""
    parsed = parse_spec(spec, Path.cwd())
    if not info.has_text:
        raise FramewakeError(f"The backbone {parsed.label} has no text tower. Choose a CLIP or SigLIP model.")
    if parsed.library == "hf":
        from framewake.backbones.hf_text import load_hf_text

        source = Source(parsed)
        tower = load_hf_text(parsed, source, _checked(parsed, source.weights(), info))
    else:
        card = find_card(parsed)
        _checked(parsed, card.files, info)
        assert card.build_text
        tower = card.build_text()
    return tower.eval().requires_grad_(False)


def _checked(spec: Spec, files: list[Path], info: BackboneInfo) -> list[Path]:
    def cached_name(file: Path) -> str:
        # The hub's cache names a large file by its SHA-256, which spares every job a pass over the weights.
        name = file.resolve().name
        return name[:HASH_LENGTH] if len(name) == _SHA256_DIGITS else ""

    same = any(weights_hash(files, way) == info.weights for way in (cached_name, hash_file))
    if not (info.weights == RANDOM if spec.random else same):
        raise FramewakeError(
            f"The weights of {spec.label} are not the ones that the stored features were made with. "
            "Restore those weights, or encode with the new ones: `framewake run` does so for local weights, and for "
            "a hub's once you delete data/manifests/<dataset>/inputs.json and .framewake/backbones/."
        )
    return files
