"""Training on a finished workspace's stores, with other items or settings. The workspace is left as it is."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from framewake.api.dataset import encoded_pairs
from framewake.datasets import Item
from framewake.intervals import percentile_interval
from framewake.methods.base import PlanningContext
from framewake.methods.best import Standing, best_of
from framewake.methods.registry import dataset_params, experiments, main_variants
from framewake.methods.training import describe_run, train_runs
from framewake.params.file import merged
from framewake.plan.runs import DatasetBackbone
from framewake.plan.workspace import Workspace
from framewake.store.runs import Run, save_run

Line = tuple[str, dict[str, Any]]
Runs = Mapping[str, Run]


def datasets(work: Path, *names: str) -> Iterator[tuple[str, DatasetBackbone]]:
    """Those of these datasets that the workspace has."""
    workspace = Workspace(work)
    return ((name, encoded_pairs(workspace, name)[0]) for name in names if name in workspace.active)


def main_runs(pair: DatasetBackbone) -> Runs:
    return with_best({run.variant.name: Run(run.folder) for run in pair.runs()})


def with_best(runs: Runs) -> Runs:
    return {**runs, "best": best_of(runs.values(), Standing.of)}


@contextmanager
def trial(pair: DatasetBackbone, items: Iterable[Item] = (), experiment: str = "", **entry: Any) -> Iterator[Runs]:
    """The rows of the table or of an experiment. `entry` changes the dataset's keys."""
    dataset = dataset_params(**merged(pair.resolved.dataset.model_dump(), entry))
    manifest = replace(pair.manifest, items=tuple(items) or pair.manifest.items)
    setup = PlanningContext.of(dataset, pair.info, manifest)
    variants = experiments()[experiment].variants(setup) if experiment else main_variants(setup)
    with TemporaryDirectory() as scratch:
        changed = replace(pair.data, dataset=dataset, manifest=manifest)
        for row, result in train_runs(changed, variants, lambda row: Path(scratch, row.name)):
            about = {"backbone": pair.info.name, "recipe": setup.pooled.recipe.to_json()}
            save_run(Path(scratch, row.name), result, about | describe_run(row, dataset))
        yield with_best({row.name: Run(Path(scratch, row.name)) for row in variants})


def few_a_class(items: Iterable[Item], count: int, seed: int = 0) -> list[Item]:
    """Each class keeps this many training items, and at most as many validation items."""
    items, kept, taken = list(items), [], {}
    for item in (items[n] for n in np.random.default_rng(seed).permutation(len(items))):
        taken[item.label, item.split] = taken.get((item.label, item.split), 0) + 1
        kept += [item] * (item.split == "test" or taken[item.label, item.split] <= count)
    return sorted(kept, key=lambda item: item.id)


def score(run: Run, metric: str = "", part: str = "") -> float:
    """By default its first."""
    return run.record["scores"][_place(run, metric, part)]["value"]


def scores(runs: Runs, metric: str = "") -> dict[str, float]:
    return {name: round(score(run, metric), 1) for name, run in runs.items() if not run.record["left_out"]}


def gain(run: Run, other: Run, metric: str = "") -> list[float]:
    """The difference, and the ends of its paired interval."""
    ours, theirs = (each.replicates(_place(each, metric)) for each in (run, other))
    return with_interval(score(run, metric) - score(other, metric), ours - theirs)


def with_interval(value: float, replicates: np.ndarray) -> list[float]:
    return [round(float(each), 1) for each in (value, *percentile_interval(replicates))]


def _place(run: Run, metric: str, part: str = "") -> int:
    found = enumerate(run.record["scores"])
    return next(n for n, each in found if metric in ("", each["metric"]) and each["part"] == part)
