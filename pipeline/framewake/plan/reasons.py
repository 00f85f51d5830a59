"""Naming the setting or file that made a step stale."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from framewake import __version__
from framewake.datasets import Manifest
from framewake.datasets.listing import examples
from framewake.files import read_derived
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.runs import DatasetBackbone, WantedRun
from framewake.plan.stores import MissingRows
from framewake.plan.workspace import Workspace
from framewake.recipe import OUTDATED_FEATURES, Clips
from framewake.store.ledger import read_attributes
from framewake.store.runs import RECORD

# Where a recipe's field has another name in params.yaml; fields that follow from these are left unsaid.
_SETTING_NAMES = {
    "backbone.name": "backbone",
    "backbone.size": "size",
    "backbone.width": "width",
    "crop": "crop",
    "value_range": "value_range",
    "backbone.resize": "resize",
    "backbone.int8": "int8",
    "backbone.weights": "the weights' hash",
    "cut": "the cut (clips.cached_blocks)",
}


def differences(old: Any, new: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from differences(old.get(key), new.get(key), f"{name}.{key}" if name else key)
    elif old != (list(new) if isinstance(new, tuple) else new):
        yield name, old, new


def manifest_reasons(old: Manifest | None, new: Manifest) -> list[str]:
    if old is None:
        return ["new dataset"]
    before, after = ({item.id: item for item in manifest.items} for manifest in (old, new))
    changes = {
        "added": sorted(after.keys() - before.keys()),
        "removed": sorted(before.keys() - after.keys()),
        "changed": [name for name, item in after.items() if before.get(name, item) != item],
    }
    return [f"{verb} {examples(names)}" for verb, names in changes.items() if names]


def store_reasons(workspace: Workspace, resolved: ResolvedDataset, missing: MissingRows) -> list[str]:
    if missing.faults:
        return missing.faults
    if missing.reused and not (missing.jobs or missing.texts):
        return [f"{missing.store.path.name} takes its rows from {', '.join(missing.sources)}"]
    if not (missing.jobs or missing.texts):
        return [f"the index of {missing.store.path.name} needs writing"]
    recipe, path = missing.store.recipe, missing.store.path
    if not path.exists():
        earlier = (path.with_name(replace(recipe, algorithm=n).store_name) for n in range(1, recipe.algorithm))
        if outdated := [store.name for store in earlier if store.exists()]:
            return [f"{outdated[-1]} holds {OUTDATED_FEATURES}"]
        return _recipe_changes(workspace, resolved, missing) or [f"{missing.store.path.name} is new"]
    if missing.texts:
        return [f"new descriptions: {examples(missing.texts)}"]
    names = {content: item_id for item_id, content in missing.store.ids.items()}
    files = examples(sorted(names[job.hash] for job in missing.jobs))
    if all(job.views and not job.clean and 0 not in job.views for job in missing.jobs):
        setting = "clips.views" if isinstance(missing.store.recipe.sampling, Clips) else "augment.schedules"
        return [f"{setting} is {missing.store.views}, which asks for more views of {files}"]
    return [f"not yet encoded: {files}"]


def _recipe_changes(workspace: Workspace, resolved: ResolvedDataset, missing: MissingRows) -> list[str]:
    """Compare the recipe with the nearest one that the last run used."""
    recipe, folder = missing.store.recipe, workspace.features(resolved.name)
    used = read_derived(folder / "index.json", {"stores": []})["stores"]
    earlier = [read_attributes(folder / name).get("recipe") for name in used if name.startswith(recipe.kind)]
    new = recipe.to_json()
    section = "clips" if isinstance(recipe.sampling, Clips) else "video"
    changes = []
    for name, old, value in min((list(differences(old, new)) for old in earlier if old), key=len, default=[]):
        if name in _SETTING_NAMES or not name.startswith(("backbone.", "algorithm")):
            setting = _SETTING_NAMES.get(name, name if "." in name else f"{section}.{name}")
            changes.append(f"{setting} changed from {old} to {value}")
    return changes


def run_reason(pair: DatasetBackbone, run: WantedRun) -> str:
    """Compare a run that is not yet trained with the one of its method behind the last table."""
    method, folder = run.variant.name, run.folder.parent
    last = read_derived(folder / "index.json", {"runs": {}})["runs"].get(pair.info.name, {}).get(method)
    record = read_derived(folder / last / RECORD) if last else None
    if record is None:
        return f"{method} is not yet trained"
    if record["framewake"] != __version__:
        return f"{method} was trained by framewake {record['framewake']}"
    settings = differences(record["settings"], run.variant.settings.model_dump(mode="json"))
    changes = [f"{name} changed from {old} to {new}" for name, old, new in settings]
    changes += [f"its {name} changed" for name, _, _ in differences(record["data"], pair.depends_on(run.variant))]
    return f"{method}: {', '.join(changes) or 'its files are missing'}"
