"""Finding what params.yaml no longer refers to."""

import shutil
from dataclasses import replace
from pathlib import Path

from framewake.plan.graph import EXPERIMENT_STEPS
from framewake.plan.probes import FRAME_COUNTS
from framewake.plan.resolve import MANIFEST, resolve_dataset, saved_manifest
from framewake.plan.runs import runs_of, with_backbones
from framewake.plan.stores import missing_rows
from framewake.plan.workspace import MAIN, Workspace
from framewake.store.ledger import read_header


def unreferenced(workspace: Workspace) -> list[Path]:
    """Stores and runs that the current settings do not use. A dataset that is listed with no path keeps its own."""
    pairs = [pair for name in workspace.active for pair in with_backbones(workspace, resolve_dataset(workspace, name))]
    all_missing = [missing_rows(workspace, pair.resolved, store) for pair in pairs for store in pair.stores.values()]
    stores = {missing.store.path for missing in all_missing}
    # A renamed dataset's old store is in use until its rows have been taken.
    stores |= {reused.store for missing in all_missing for reused in missing.reused}
    groups = (MAIN, *(step.name for step in EXPERIMENT_STEPS))
    used = stores | set(map(workspace.backup, stores))
    used |= {run.folder for group in groups for _, run in runs_of(group, pairs)}
    paused = workspace.params.datasets.keys() - set(workspace.active)
    stored = sorted(workspace.features("").glob("*/*.zarr"))
    for store in stored:
        read_header(store)  # refuses a newer format, whose keys this version cannot work out
    orphans = sorted(set(workspace.backups.glob("*/*.zarr")) - set(map(workspace.backup, stored)))
    runs = [folder for folder in sorted(workspace.root.glob("runs/*/*/*-*")) if _is_ours(folder)]
    return [path for path in (*stored, *orphans, *runs) if path not in used and path.parent.name not in paused]


def _is_ours(run: Path) -> bool:
    return (run / "run.json").is_file() or (run / "checkpoint").is_dir()


def delete(workspace: Workspace, paths: list[Path]) -> list[Path]:
    """Gives those that it kept: while the user made up their mind, params.yaml may have come to refer to them."""
    with workspace.lock():
        still = set(unreferenced(Workspace(workspace.root)))
        for path in still.intersection(paths):
            shutil.rmtree(path)
            if path.suffix == ".zarr":
                shutil.rmtree(workspace.backup(path), ignore_errors=True)
    return [path for path in paths if path.exists()]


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
