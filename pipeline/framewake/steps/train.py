"""Stage 2: train the runs that do not exist yet."""

import sys
import time
from contextlib import nullcontext
from functools import cache
from importlib.metadata import version
from pathlib import Path

from framewake.console import say
from framewake.datasets.listing import counted
from framewake.files import write_json
from framewake.methods.base import Variant
from framewake.methods.cross_validation import cross_validated_runs
from framewake.methods.training import describe_run, evaluate_run, retested, train_runs
from framewake.plan.resolve import saved_dataset
from framewake.plan.runs import DatasetBackbone, WantedRun, run_indexes, with_backbones
from framewake.plan.workspace import MAIN, Workspace
from framewake.steps.gpus import claim_gpu
from framewake.store.runs import Run, RunResult, is_run, save_run

_RECORDED_VERSIONS = ("framewake", "torch", "transformers", "timm", "open_clip_torch", "numpy", "zarr")


def train(workspace: Workspace, name: str, rule: str = "") -> None:
    """Train a dataset's runs of the main table: all of them, or those of one of the Snakefile's rules."""
    pairs = with_backbones(workspace, saved_dataset(workspace, name)) if name in workspace.active else []
    for pair in pairs:
        train_missing(pair, [run for run in pair.runs() if rule in ("", run.rule)])
    folder, indexes = workspace.runs(MAIN, name), run_indexes(pairs)
    for file in [f"{rule}.json"] if rule else indexes:
        write_json(folder / file, indexes.get(file, {"runs": {}}))


def train_missing(pair: DatasetBackbone, runs: list[WantedRun]) -> None:
    for run in runs:
        if run.trained_in and not is_run(run.folder):
            save(pair, run, evaluate_run(Run(run.trained_in), pair.data))
        elif run.needs_retest():
            save(pair, run, retested(Run(run.folder), run.variant, pair.data))
    missing = {run.folder: run for run in runs if not is_run(run.folder)}
    if not missing:
        return
    wanted = {run.variant: run for run in missing.values()}

    def folder(variant: Variant) -> Path:
        return (wanted.get(variant) or pair.run(variant)).folder

    start, train_all = time.monotonic(), cross_validated_runs if pair.data.folds else train_runs
    for variant in wanted:
        variant.method.model_class()  # the linear methods load no torch, which takes longer than their fit
    with claim_gpu(pair.workspace) if "torch" in sys.modules else nullcontext():
        for variant, result in train_all(pair.data, list(wanted), folder):
            save(pair, wanted[variant], result)
    names = ", ".join(dict.fromkeys(run.variant.name for run in missing.values()))
    say(f"{pair.resolved.name}: trained {counted(len(missing), 'run')} in {time.monotonic() - start:.1f} s: {names}")


def save(pair: DatasetBackbone, run: WantedRun, result: RunResult) -> None:
    needs = list(run.variant.needs.values()) or [pair.setup.pooled]
    about = {
        "dataset": pair.resolved.name,
        "backbone": pair.info.name,
        "recipe": needs[0].recipe.to_json(),
        "stores": sorted({need.recipe.key for need in run.variant.needs.values()}),
        "data": pair.depends_on(run.variant),
        "versions": _versions(),
    }
    save_run(run.folder, result, about | describe_run(run.variant, pair.resolved.dataset))


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _RECORDED_VERSIONS}
