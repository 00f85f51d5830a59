"""The figures that the two papers print. `quoted/` holds one file for each of their tables.

A file's first columns are the row's `method`, its `counterpart` here (if any) and its `pretraining`. The heading of
every other column is `benchmark/metric`, or `benchmark/metric/part`.
"""

import csv
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from framewake.report.table_runs import Measure, TableRun

SEQ_PAPER = "Ding et al., Learning Time in Static Classifiers (arXiv 2511.12321)"
TSAM_PAPER = "Li et al., Frame Order Matters (arXiv 2408.12475)"
PAPER_WAYS = 5


@dataclass(frozen=True)
class PaperBackbone:
    pattern: str  # matches the whole of BackboneInfo.name
    size: int = 224
    pretraining: str = ""  # as TSAM's Table 1 calls it


_CLIP_VIT = r"open_clip:ViT-B-16-quickgelu/openai"
_ACTION_BACKBONES = (
    PaperBackbone(_CLIP_VIT, pretraining="CLIP-ViT-B"),
    PaperBackbone(r"open_clip:RN50-quickgelu/openai", pretraining="CLIP-RN50"),
)
# In the order of the papers' columns.
BACKBONES: dict[str, tuple[PaperBackbone, ...]] = {
    "cars": (PaperBackbone(r"timm:vit_large_patch14_clip_224\.openai_ft_in1k"),),
    "dogs": (PaperBackbone(r"hf:google/vit-base-patch16-224"),),
    "flowers102": (PaperBackbone(_CLIP_VIT),),
    # CLE-ViT's weights have no hub name, so the name of the user's file has to vouch for them.
    "soyaging": (PaperBackbone(r"(?i)timm:swin_base[^=]*=.*cle[-_]?vit.*", size=448),),
    "msad": (PaperBackbone(_CLIP_VIT),),
    **dict.fromkeys(("ssv2_small", "ssv2_full", "hmdb51", "ucf101", "kinetics100"), _ACTION_BACKBONES),
}


@dataclass(frozen=True)
class Quote:
    """One row of a published table."""

    method: str
    counterpart: str
    pretraining: str
    values: dict[tuple[str, str, str], float] = field(default_factory=dict)

    def value(self, benchmark: str, metric: str, part: str = "") -> float | None:
        return self.values.get(_cell(benchmark, metric, part))


def _cell(benchmark: str, metric: str, part: str = "") -> tuple[str, str, str]:
    return benchmark, metric, re.sub(r"[ _-]", "", part.lower())  # copies of MSAD differ in how they write a part


@cache
def _table(name: str) -> list[Quote]:
    text = (Path(__file__).parent / "quoted" / f"{name}.csv").read_text(encoding="utf-8")
    (_, _, _, *headings), *rows = csv.reader(text.splitlines())
    cells = [_cell(*heading.split("/")) for heading in headings]
    return [
        Quote(method, counterpart, pretraining, {at: float(x) for at, x in zip(cells, values, strict=True) if x})
        for method, counterpart, pretraining, *values in rows
    ]


def quotes(table: str, benchmarks: set[str]) -> list[Quote]:
    """The rows of a file in `quoted/` that have a figure for one of the benchmarks."""
    return [quote for quote in _table(table) if any(benchmark in benchmarks for benchmark, _, _ in quote.values)]


def quoted_notes(table: str, benchmark: str, metric: str) -> list[str]:
    """A published ablation as a sentence, since its rows and ours do not correspond one to one."""
    paper = SEQ_PAPER if table.startswith("seq") else TSAM_PAPER
    figures = [f"{quote.method} {quote.value(benchmark, metric)}" for quote in quotes(table, {benchmark})]
    return [f"Quoted from {paper}, for its own backbone and split: {'; '.join(figures)}."] if figures else []


def paper_backbone(entry: TableRun) -> PaperBackbone | None:
    """The paper's backbone that the entry used, at the paper's size and with pretrained weights."""
    used = entry.run.record["recipe"]["backbone"]
    for backbone in BACKBONES.get(entry.manifest.benchmark, ()):
        if re.fullmatch(backbone.pattern, entry.backbone) and used["size"] == backbone.size:
            return None if used["weights"] == "random" else backbone
    return None


def departure(entry: TableRun) -> str:
    """Why a benchmark's figures do not compare with the published ones; empty where they do."""
    if not entry.manifest.official:
        return "is not the complete benchmark in its published split"
    if paper_backbone(entry) is None:
        return "does not use the paper's backbone at the paper's size"
    if entry.run.record["settings"].get("n_way", PAPER_WAYS) != PAPER_WAYS:
        return f"is not tested on {PAPER_WAYS}-way episodes"
    if entry.supervision == "frames":
        return "is trained on frame labels, which the paper's protocol withholds"
    return ""


def paper_value(measure: Measure) -> float | None:
    """The published figure for the same dataset, split, backbone, method and metric."""
    entry = measure.entry
    backbone = paper_backbone(entry)
    if backbone is None or departure(entry):
        return None
    values = (
        quote.value(entry.manifest.benchmark, measure.metric, measure.part)
        for table in ("seq_table1", "seq_table2", "seq_table3", "tsam_table1")
        for quote in _table(table)
        if (quote.counterpart, quote.pretraining) == (entry.method, backbone.pretraining)
    )
    return next((value for value in values if value is not None), None)
