"""Ablations, sweeps and figures. None encodes anything."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from framewake.console import say
from framewake.files import write_json
from framewake.methods.base import Experiment
from framewake.methods.registry import experiments
from framewake.plan.graph import STEPS
from framewake.plan.receipts import result_receipt
from framewake.plan.runs import DatasetBackbone, WantedRun, runs_of
from framewake.plan.workspace import Workspace
from framewake.recipe import Augmented
from framewake.steps.results import entry, saved_pairs
from framewake.steps.train import train_missing
from framewake.store.runs import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = Iterator[tuple[str, "Figure | None"]]
_SHEET_IMAGES, _SHEET_SIDE = 2, 128


def experiment(workspace: Workspace, name: str) -> None:
    step, declared, pairs = STEPS[name], experiments()[name], saved_pairs(workspace)
    receipt = result_receipt(workspace, step, pairs)
    if receipt.is_current():
        return
    from framewake.report.figures import save_figure
    from framewake.report.tables import write_experiment_tables

    runs = runs_of(name, pairs)
    for pair in pairs:
        train_missing(pair, [run for owner, run in runs if owner is pair])
    entries = [entry(pair, run) for pair, run in runs]
    figures = _figures(declared, runs) if declared.reads_runs else _sheets(declared, workspace, pairs)

    folder = workspace.results / "figures" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for stem, figure in figures:
        if figure:
            save_figure(figure, folder / f"{stem}.png")
    written = sorted(map(workspace.relative, folder.iterdir()))
    if declared.has_table:
        write_experiment_tables(name, entries, workspace.results)
        used = [workspace.relative(shown.run.folder) for shown in entries]
        write_json(workspace.root / "runs" / name / "index.json", {"runs": used})
        written += [step.index] if entries else []
    receipt.save()
    say(f"Wrote {', '.join(written)}" if written else f"No dataset here suits the experiment '{name}'.")


def _figures(declared: Experiment, runs: list[tuple[DatasetBackbone, WantedRun]]) -> Figures:
    """One for each dataset and backbone, or one for all where the experiment goes across datasets."""
    by_file = defaultdict(list)
    for pair, run in runs:
        backbone = "." + re.sub(r"\W+", "-", pair.info.name) if len(pair.resolved.backbones) > 1 else ""
        stem = declared.name if declared.across_datasets else pair.resolved.name + backbone
        by_file[stem].append((Run(run.folder), run.variant.tags))
    return ((stem, declared.draw(tagged)) for stem, tagged in by_file.items())


def _sheets(declared: Experiment, workspace: Workspace, pairs: list[DatasetBackbone]) -> Figures:
    for pair in {pair.resolved.name: pair for pair in pairs}.values():
        resolved, root = pair.resolved, workspace.root / pair.manifest.root
        one_a_class = {item.label: root / item.id for item in pair.manifest.split("train")}
        shown = [(label, path) for label, path in one_a_class.items() if path.is_file()][:_SHEET_IMAGES]
        if shown and any(isinstance(recipe.sampling, Augmented) for recipe in pair.stores):
            from framewake.extract.preview import augmented_sheet

            paths, timeout = [path for _, path in shown], workspace.params.extract.decode_timeout
            pixels = augmented_sheet(paths, resolved.dataset.augment, _SHEET_SIDE, timeout)
            yield resolved.name, declared.draw(pixels, [label for label, _ in shown])
