"""Whether a dataset's labelled files are still those of the last scan. A prediction asks, so it has to be quick."""

import os
from dataclasses import replace
from pathlib import Path

from framewake.datasets import Manifest
from framewake.datasets.descriptions import class_texts, corpus_path
from framewake.files import hash_value, stamps_below
from framewake.plan.reasons import manifest_reasons
from framewake.plan.receipts import Receipt
from framewake.plan.resolve import ResolvedDataset, current_manifest
from framewake.plan.workspace import Workspace


def changes_since_scan(workspace: Workspace, saved: ResolvedDataset) -> list[str]:
    """Phrases such as `changed cat/1.jpg`. The files are scanned only if one was touched since the last clean check."""
    receipt = Receipt(
        workspace.state / "unchanged" / f"{saved.name}.json",
        lambda: [saved.made_from, saved.descriptions],
        lambda: hash_value(stamps_below(_watched(workspace, saved))),
    )
    return receipt.check(lambda: _scan_for_changes(workspace, saved)) or []


def _scan_for_changes(workspace: Workspace, saved: ResolvedDataset) -> list[str]:
    changes = manifest_reasons(_labelled(saved.manifest), _labelled(current_manifest(workspace, saved.name)))
    texts = saved.descriptions and class_texts(saved.name, saved.dataset, saved.manifest, workspace.root)
    if texts != saved.descriptions:
        changes.append("changed class descriptions")
    return changes


def _labelled(manifest: Manifest) -> Manifest:
    return replace(manifest, items=tuple(item for item in manifest.items if item.label))


def _watched(workspace: Workspace, saved: ResolvedDataset) -> list[Path | str]:
    """Every file and folder that a scan reads."""
    dataset, manifest = saved.dataset, saved.manifest
    named = [Path(path).expanduser() for path in (dataset.path, dataset.splits, dataset.scenarios) if path]
    paths = [workspace.root / path for path in named]
    paths += [workspace.root / "labels", corpus_path(saved.name, dataset, workspace.root)]
    root = workspace.root / manifest.root
    files = [*manifest.skipped, *(name for item in manifest.items for name in (item.id, item.mask) if name)]
    # The files of a folder are found by walking it. A list may name files anywhere.
    is_folder = paths[0].is_dir() and paths[0].samefile(root) if root.exists() else False
    return [*paths, *(os.path.join(root, name) for name in files if not is_folder or name.startswith(".."))]
