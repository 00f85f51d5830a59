"""Setting runs beside the figures that a method's paper prints for the same benchmark."""

import re

from framewake.methods.papers import PaperBackbone, Quote, paper_of, papers
from framewake.report.table_runs import Measure, TableRun


def quotes(benchmarks: set[str], kind: str = "") -> list[Quote]:
    """The published rows that have a figure for one of the benchmarks. `kind` is that of a part, such as `type`."""
    rows = (quote for paper in papers() for table in paper.tables.get(kind, ()) for quote in paper.quotes(table))
    return [quote for quote in rows if any(benchmark in benchmarks for benchmark, _, _ in quote.values)]


def quoted_notes(experiment: str, benchmark: str) -> list[str]:
    """A published ablation as a sentence, since its rows and ours do not correspond one to one."""
    if not (paper := paper_of(benchmark)) or experiment not in paper.ablations:
        return []
    table, metric = paper.ablations[experiment]
    figures = [f"{quote.method} {value}" for quote in paper.quotes(table) if (value := quote.value(benchmark, metric))]
    return [f"Quoted from {paper.citation}, for its own backbone and split: {'; '.join(figures)}."] if figures else []


def _paper_backbone(entry: TableRun) -> PaperBackbone | None:
    """The paper's backbone that the entry used, at the paper's size and with pretrained weights."""
    used, benchmark = entry.run.record["recipe"]["backbone"], entry.manifest.benchmark
    for backbone in paper.backbones[benchmark] if (paper := paper_of(benchmark)) else ():
        if re.fullmatch(backbone.pattern, entry.backbone) and used["size"] == backbone.size:
            return None if used["weights"] == "random" else backbone
    return None


def departure(entry: TableRun) -> str:
    """Why a benchmark's figures do not compare with the published ones; empty where they do."""
    if not entry.manifest.official:
        return "is not the complete benchmark in its published split"
    if not (paper := paper_of(entry.manifest.benchmark)) or _paper_backbone(entry) is None:
        return "does not use the paper's backbone at the paper's size"
    return paper.departure(entry.run.record)


def paper_value(measure: Measure) -> float | None:
    """The published figure for the same dataset, split, backbone, method and metric."""
    entry, benchmark = measure.entry, measure.entry.manifest.benchmark
    if (backbone := _paper_backbone(entry)) is None or departure(entry):
        return None
    values = (
        quote.value(benchmark, measure.metric, measure.part)
        for quote in quotes({benchmark}, measure.part.partition(":")[0])
        if (quote.counterpart, quote.pretraining) == (entry.method, backbone.pretraining)
    )
    return next((value for value in values if value is not None), None)
