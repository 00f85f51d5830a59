"""SEQ's published figures, and what a run needs to stand beside them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from framewake.methods.papers import Paper, PaperBackbone

_CLIP_VIT = PaperBackbone(r"open_clip:ViT-B-16-quickgelu/openai")


def _departure(record: Mapping[str, Any]) -> str:
    uses_frame_labels = record["chosen"].get("supervision") == "frames"
    return "is trained on frame labels, which the paper's protocol withholds" if uses_frame_labels else ""


PAPER = Paper(
    "SEQ",
    "Ding et al., Learning Time in Static Classifiers (arXiv 2511.12321)",
    backbones={
        "cars": (PaperBackbone(r"timm:vit_large_patch14_clip_224\.openai_ft_in1k"),),
        # The paper says ViT-B/16 on ImageNet-1K, and its code normalises as DeiT does. The choice is our inference.
        "dogs": (PaperBackbone(r"timm:deit_base_patch16_224(\.fb_in1k)?"),),
        "flowers102": (_CLIP_VIT,),
        # CLE-ViT's weights have no hub name, so the name of the user's file has to vouch for them.
        "soyaging": (PaperBackbone(r"(?i)timm:swin_base[^=]*=.*cle[-_]?vit.*", size=448),),
        "msad": (_CLIP_VIT,),
    },
    folder=Path(__file__).with_name("quoted"),
    tables={"": ("table1", "table2"), "type": ("table2",), "scenario": ("table3",)},
    ablations={"ablation": ("ablation", "accuracy")},
    departure=_departure,
)
