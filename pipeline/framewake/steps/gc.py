"""Finding what params.yaml no longer refers to."""

import shutil
from dataclasses import replace
from pathlib import Path

from framewake.plan.graph import EXPERIMENT_STEPS
from framewake.plan.receipts import run_folders
from framewake.plan.resolve import FRAME_COUNTS, MANIFEST, resolve_dataset, saved_manifest
from framewake.plan.runs import with_backbones
from framewake.plan.stores import wanted_stores
from framewake.plan.workspace import Workspace
from framewake.store.ledger import read_header


def unreferenced(workspace: Workspace) -> list[Path]:
    """Stores and runs that the current settings do not use. A dataset that is listed with no path keeps its own."""
    datasets = [resolve_dataset(workspace, name) for name in workspace.active]
    pairs = [pair for resolved in datasets for pair in with_backbones(workspace, resolved)]
    stores = [store.path for resolved in datasets for store in wanted_stores(workspace, resolved)]
    groups = ("table", *(step.name for step in EXPERIMENT_STEPS))
    used = {
        *stores,
        *map(workspace.shelf, stores),
        *(run for name in groups for run in run_folders(workspace, name, pairs)),
    }
    paused = workspace.params.datasets.keys() - set(workspace.active)
    stored = sorted(workspace.features("").glob("*/*.zarr"))
    for store in stored:
        read_header(store)  # refuses a newer format, whose keys this version cannot work out
    shelved = {workspace.shelf(store) for store in stored}
    orphans = [shelf for shelf in sorted(workspace.state.glob("shelf/*/*.zarr")) if shelf not in shelved]
    runs = [folder for folder in sorted(workspace.root.glob("runs/*/*/*-*")) if _is_ours(folder)]
    return [path for path in (*stored, *orphans, *runs) if path not in used and path.parent.name not in paused]


def _is_ours(run: Path) -> bool:
    return (run / "run.json").is_file() or (run / "checkpoint").is_dir()


def delete(workspace: Workspace, paths: list[Path]) -> None:
    with workspace.lock():
        for path in paths:
            shutil.rmtree(path)
            if path.suffix == ".zarr":
                shutil.rmtree(workspace.shelf(path), ignore_errors=True)


def forget_skipped(workspace: Workspace) -> None:
    """Make the next run try every skipped file again, as after a timeout on a busy machine."""
    with workspace.lock():
        for group in workspace.features("").glob("*/*.zarr/skipped"):
            read_header(group.parent)
            shutil.rmtree(group)
        (workspace.state / FRAME_COUNTS).unlink(missing_ok=True)
        for name in workspace.active:
            if manifest := saved_manifest(workspace, name):
                replace(manifest, undecodable={}).save(workspace.manifests(name) / MANIFEST)
