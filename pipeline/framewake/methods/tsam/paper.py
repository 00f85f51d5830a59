"""TSAM's published figures, and what a run needs to stand beside them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from framewake.methods.papers import Paper, PaperBackbone

_WAYS = 5
_BACKBONES = (
    PaperBackbone(r"open_clip:ViT-B-16-quickgelu/openai", pretraining="CLIP-ViT-B"),
    PaperBackbone(r"open_clip:RN50-quickgelu/openai", pretraining="CLIP-RN50"),
)


def _departure(record: Mapping[str, Any]) -> str:
    return "" if record["settings"].get("n_way", _WAYS) == _WAYS else f"is not tested on {_WAYS}-way episodes"


PAPER = Paper(
    "TSAM",
    "Li et al., Frame Order Matters (arXiv 2408.12475)",
    backbones=dict.fromkeys(("ssv2_small", "ssv2_full", "hmdb51", "ucf101", "kinetics100"), _BACKBONES),
    folder=Path(__file__).with_name("quoted"),
    tables={"": ("table1",)},
    ablations={"components": ("table2", "1shot"), "reversal": ("table3", "1shot")},
    departure=_departure,
)
