"""The figures that papers print. A family of methods that has a paper declares it as `PAPER` in its `spec.py`.

Each published table is a CSV. Its first columns are the row's `method`, its `counterpart` among our methods (if any)
and its `pretraining`. The heading of every other column is `benchmark/metric`, or `benchmark/metric/part`.
"""

import csv
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from framewake.methods.registry import method_modules


@dataclass(frozen=True)
class PaperBackbone:
    pattern: str  # matches the whole of BackboneInfo.name
    size: int = 224
    pretraining: str = ""  # as the column of that name has it


@dataclass(frozen=True)
class Quote:
    """One row of a published table."""

    method: str
    counterpart: str
    pretraining: str
    values: dict[tuple[str, str, str], float]

    def value(self, benchmark: str, metric: str, part: str = "") -> float | None:
        return self.values.get(_cell(benchmark, metric, part))


@dataclass(frozen=True, eq=False)
class Paper:
    name: str
    citation: str
    backbones: Mapping[str, tuple[PaperBackbone, ...]]  # by benchmark, in the order of the paper's columns
    folder: Path  # of its tables
    tables: Mapping[str, tuple[str, ...]]  # by the kind of part that they break a score into; "" for the main ones
    ablations: Mapping[str, tuple[str, str]]  # by our experiment: the table and its metric
    departure: Callable[[Mapping[str, Any]], str]  # from a run's record: how it leaves the paper's protocol, if it does

    def quotes(self, table: str) -> list[Quote]:
        return _read_table(self.folder / f"{table}.csv")


def papers() -> list[Paper]:
    return [module.PAPER for module in method_modules() if hasattr(module, "PAPER")]


def paper_of(benchmark: str) -> Paper | None:
    return next((paper for paper in papers() if benchmark in paper.backbones), None)


def _cell(benchmark: str, metric: str, part: str = "") -> tuple[str, str, str]:
    return benchmark, metric, re.sub(r"[ _-]", "", part.lower())  # copies of a dataset differ in how they write a part


@cache
def _read_table(path: Path) -> list[Quote]:
    (_, _, _, *headings), *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    cells = [_cell(*heading.split("/")) for heading in headings]
    return [
        Quote(method, counterpart, pretraining, {at: float(x) for at, x in zip(cells, values, strict=True) if x})
        for method, counterpart, pretraining, *values in rows
    ]
