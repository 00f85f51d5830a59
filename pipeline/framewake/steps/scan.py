"""The first step: check every dataset, and save what the later steps work from."""

from framewake.console import say, warn
from framewake.datasets.checks import labels_advice
from framewake.files import hash_file, write_json
from framewake.plan.graph import FIGURE_LIST, STEPS
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace


def scan(workspace: Workspace, plan: Plan | None = None) -> None:
    """A `plan` that was just made has looked at the files already."""
    plan = plan or Plan(workspace)
    plan.check_resources()
    for resolved in plan.datasets.values():
        if not resolved.is_saved(workspace):
            introduce(resolved)
            resolved.save(workspace)
    for name in workspace.params.datasets.keys() - plan.datasets.keys():
        write_json(workspace.manifests(name) / "skipped.json", {})  # DVC needs each dataset's folder to exist
    for note in workspace.skip_notes:
        say(note)
    write_json(workspace.root / STEPS["scan"].index, plan.scan_index)
    figures = workspace.results.glob("figures/*/*.png")
    write_json(workspace.root / FIGURE_LIST, {workspace.relative(file): hash_file(file) for file in figures})


def introduce(resolved: ResolvedDataset) -> None:
    """Tell the user what was recognised."""
    for note in resolved.manifest.notes:
        say(f"{resolved.name}: {note}")
    for warning in resolved.manifest.warnings:
        warn(f"{resolved.name}: {warning}")
    if resolved.manifest.awaits_labels:
        say(f"{resolved.name}: {labels_advice(resolved.name, resolved.manifest)}")
    for info in resolved.backbones.values():
        if resolved.dataset.int8 and not info.is_vit:
            warn(f"{resolved.name}: int8 speeds up only a ViT, so {info.name} runs as it would without it.")
