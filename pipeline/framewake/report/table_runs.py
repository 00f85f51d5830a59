"""What tables and the report are made from: runs, and the scores that they hold."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from framewake.datasets import Manifest
from framewake.datasets.listing import counted
from framewake.methods.base import Method
from framewake.methods.best import Standing, best_of
from framewake.methods.registry import BEST, find_method
from framewake.report.folds import combined_run, seen_from_fold
from framewake.rounding import one_decimal
from framewake.store.runs import Run, score_record
from framewake.tasks import Task, task_named
from framewake.tasks.results import Results

DEMO_ROOT = "data/demo/"
SYNTHETIC_DEMOS = ("zooms", "intruders", "scratches")
WITHOUT_DUPLICATES = "without_duplicates"  # the part of the test set that has no near-duplicate in another split

Member = TypeVar("Member")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, eq=False)
class TableRun:
    """A run in the place that it takes in a table. That is not always the dataset that it was trained on."""

    dataset: str
    backbone: str  # BackboneInfo.name
    run: Run
    manifest: Manifest  # its `skipped` includes the files that extraction skipped
    tags: dict[str, Any] = field(default_factory=dict)  # its columns in an experiment's table
    is_best: bool = False  # it is the row that repeats the chosen run
    remarks: tuple[str, ...] = ()  # on its place among the other rows
    leaked: frozenset[str] = frozenset()  # the test files that have a near-duplicate in another split
    position: int = 0  # among its dataset's runs in the order of params.yaml, which settles a tie for `best`

    @property
    def task(self) -> Task:
        return task_named(self.run.record["task"], self.run.record["medium"])

    @property
    def method(self) -> str:
        return BEST if self.is_best else str(self.run.record["method"])

    @property
    def declared(self) -> Method:
        return find_method(self.task.name, self.run.record["model"])

    @property
    def control(self) -> str:
        return self.declared.control or self.task.control

    @property
    def place(self) -> tuple[bool, int, bool, str]:
        """A sort key that puts an experiment's variant right after its method."""
        return self.is_best, self.declared.place, self.method != self.declared.name, self.method

    @property
    def is_demo(self) -> bool:
        return self.manifest.root.startswith(DEMO_ROOT)

    @property
    def is_synthetic(self) -> bool:
        return self.is_demo and self.manifest.root.removeprefix(DEMO_ROOT).split("/")[0] in SYNTHETIC_DEMOS

    @property
    def supervision(self) -> str:
        """The labels that an anomaly run learned from; empty for other tasks."""
        return str(self.run.record["chosen"].get("supervision", ""))

    @cached_property
    def results(self) -> Results:
        return self.task.results(self.run, self.manifest)

    @cached_property
    def tests_picked_files(self) -> bool:
        """Whether over a tenth of its test files were picked for labelling, and so are no sample of the others."""
        ids = self.run.prediction("id") if self.manifest.picked else None
        return ids is not None and 10 * len(set(ids.tolist()).intersection(self.manifest.picked)) > len(ids)

    @cached_property
    def measures(self) -> list["Measure"]:
        """The saved scores with all that bears on them in their notes, then those without near-duplicates."""
        saved = [Measure(self, index, **score) for index, score in enumerate(self.run.record["scores"])]
        cleaned = {
            score.metric: Measure(self, None, **score_record(replace(score, part=WITHOUT_DUPLICATES, headline=False)))
            for score in (self.results.without(self.leaked) if self.leaked else ())
        }
        noted = (self._noted(each, cleaned.get(each.metric)) if each.headline else each for each in saved)
        return [*noted, *cleaned.values()]

    def _noted(self, measure: "Measure", cleaned: "Measure | None") -> "Measure":
        notes = [*self.remarks, measure.note]
        if measure.value is not None:
            untested = len(self.results.untested())
            notes += [f"no test file for {counted(untested, 'class')}" if untested else "", measure.triviality]
            if self.tests_picked_files:
                notes.append("tested on picked files, not a random sample, so no estimate for the unlabelled ones")
            if self.leaked:
                files = counted(len(self.leaked), "test file")
                notes.append(f"a near-duplicate or a look-alike in another split for {files}")
            if self.is_best and cleaned and cleaned.value is not None:
                notes.append(f"{one_decimal(cleaned.value)} without near-duplicates")
        return replace(measure, note="; ".join(filter(None, notes)))

    def measure(self, metric: str, part: str = "") -> "Measure | None":
        return next((each for each in self.measures if (each.metric, each.part) == (metric, part)), None)


@dataclass(frozen=True, eq=False)
class Measure:
    """One saved score of an entry; the fields after `index` are those of `store.runs.Score`."""

    entry: TableRun
    index: int | None  # among the run's saved scores
    metric: str
    value: float | None
    ci95: float | None  # half the width of the 95% interval
    seeds: int
    n_test: int
    note: str
    part: str
    headline: bool

    @cached_property
    def replicates(self) -> np.ndarray | None:
        return None if self.index is None else self.entry.run.replicates(self.index)

    @property
    def triviality(self) -> str:
        """A remark, where a model that ignores its input would score about as much."""
        return "" if self.value is None else self.entry.results.triviality(self.metric, self.value - (self.ci95 or 0))


def in_table_order(entries: Iterable[TableRun]) -> list[TableRun]:
    """The rows of the main table: each says which row above it is the same computation, and `best` comes last."""
    rows = []
    for group in comparable_groups(sorted(entries, key=lambda entry: (entry.dataset, entry.backbone, entry.place))):
        first_with: dict[str, str] = {}
        for entry in group:
            outputs = entry.run.record["outputs"]
            twin = first_with.setdefault(outputs, entry.method) if outputs else entry.method
            rows.append(entry if twin == entry.method else replace(entry, remarks=(f"same as {twin}",)))
        rows.append(replace(best_row(group), is_best=True))
    return rows


def best_row(group: Sequence[TableRun]) -> TableRun:
    """The featured run as it is tested. Under cross-validation, each fold chooses on its own validation files.

    The mean of those figures chooses the featured run. It has seen every file, so it must not choose what is scored.
    """
    best = featured(group)
    peers = [entry for entry in group if entry.backbone == best.backbone]
    chosen = []
    for place in range(len(best.run.record.get("folds", ()))):
        views = {replace(entry, run=seen_from_fold(entry.run, place)): entry for entry in peers}
        chosen.append(views[featured(views)])
    if all(entry is best for entry in chosen):
        return replace(best, remarks=(f"same as {best.method}, chosen {how_chosen(best)}",))
    remark = f"predict uses {best.method}; the folds chose {', '.join(entry.method for entry in chosen)}"
    return replace(best, run=combined_run(best.run, [entry.run for entry in chosen], best.manifest), remarks=(remark,))


def featured(group: Iterable[TableRun]) -> TableRun:
    """The run that predictions use."""
    return best_of(sorted(group, key=lambda entry: entry.position), lambda entry: Standing.of(entry.run))


def how_chosen(best: TableRun) -> str:
    return "by default, with no validation score" if best.run.record["validation"] is None else "on validation data"


def by_dataset(entries: Iterable[TableRun]) -> dict[str, list[TableRun]]:
    return grouped(entries, lambda entry: entry.dataset)


def measures_of(entries: Iterable[TableRun]) -> list[Measure]:
    return [measure for entry in entries for measure in entry.measures]


def grouped(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    """Members by key, both in the order of their first appearance."""
    groups: dict[Key, list[Member]] = {}
    for member in members:
        groups.setdefault(key(member), []).append(member)
    return groups


def comparable_groups(entries: Iterable[TableRun]) -> list[list[TableRun]]:
    """Entries that share a dataset and a backbone, and so differ by their method alone."""
    return list(grouped(entries, lambda entry: (entry.dataset, entry.backbone)).values())
