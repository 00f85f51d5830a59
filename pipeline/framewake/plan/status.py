"""What would run, why, and at what cost. It is worked out from the files on disk, never from an engine's memory."""

import shutil
from typing import Any

from framewake.datasets.collector import collector_paused
from framewake.datasets.listing import examples
from framewake.errors import FramewakeError, suggest
from framewake.files import read_derived
from framewake.plan.audits import is_audited
from framewake.plan.complete import rows_still_missing
from framewake.plan.graph import AUDIT, EXPERIMENT_STEPS, MAIN_STEPS, STEPS
from framewake.plan.reasons import manifest_reasons, run_reason, store_reasons
from framewake.plan.receipts import Receipt
from framewake.plan.resolve import ResolvedDataset, resolve_dataset, saved_manifest
from framewake.plan.runs import DatasetBackbone, run_index, with_backbones
from framewake.plan.stores import (
    MissingRows,
    check_media,
    frames_to_encode,
    missing_masks,
    store_index,
    wanted_stores,
)
from framewake.plan.workspace import Workspace
from framewake.store.runs import is_run

_SHRINK = {
    "trajectories": "fewer `augment.schedules` or `augment.steps`",
    "frames": "a larger `video.stride`",
    "tokens": "fewer `clips.frames` or `clips.views`, a smaller `size`, `clips.storage: int8`",
    "patches": "a smaller `size`, no `methods` that read tokens",
}


class Plan:
    """Making one checks every dataset, so a fault in the last is reported before the first is encoded."""

    @collector_paused()
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        if (source := workspace.params.transfer.train_on) not in (None, *workspace.params.datasets):
            raise FramewakeError(
                f"transfer.train_on names no dataset. {suggest(str(source), workspace.params.datasets)}"
            )
        self.datasets = {name: resolve_dataset(workspace, name) for name in workspace.active}
        self.missing: dict[str, list[MissingRows]] = {}
        self.pairs: list[DatasetBackbone] = []
        self._reasons: dict[tuple[str, str], list[str]] = {}
        if read_derived(workspace.root / STEPS["scan"].index) != self.scan_index:
            self._note(
                "scan", "", ["the list of datasets changed"] if workspace.manifests("").exists() else ["first run"]
            )
        for resolved in self.datasets.values():
            self._consider(resolved)

    @property
    def scan_index(self) -> dict[str, object]:
        return {"datasets": list(self.workspace.params.datasets), "active": self.workspace.active}

    def reasons(self, name: str, dataset: str = "") -> list[str]:
        """Why a step would run. With no reason it is current."""
        step = STEPS[name]
        if (name, dataset) not in self._reasons and step.receipt in step.outputs:
            if "scan" not in step.needs and any(stale in ("extract", "train") for stale, _ in self._reasons):
                self._note(name, "", ["its runs will change"])
            elif not Receipt(self.workspace, step, self.pairs).is_current():
                self._note(name, "", ["its inputs or its files changed"])
        if step == AUDIT and (name, dataset) not in self._reasons:
            first = next(pair for pair in self.pairs if pair.resolved.name == dataset)
            self._note(
                name,
                dataset,
                ["its features or labels changed"] * (any(self.missing[dataset]) or not is_audited(first)),
            )
        return self._reasons.get((name, dataset), [])

    def check_disk(self) -> None:
        needed = [missing for all_missing in self.missing.values() for missing in all_missing if missing.bytes]
        features = self.workspace.features("")
        size = sum(missing.bytes for missing in needed)
        if size > (free := shutil.disk_usage(features if features.exists() else self.workspace.root).free):
            largest = max(needed, key=lambda missing: missing.bytes).store
            raise FramewakeError(
                f"The new features need {size / 1e6:,.0f} MB, and the disk has {free / 1e6:,.0f} MB free. Free some "
                f"space (see `framewake gc`), or shrink '{largest.path.parent.name}' with "
                f"{', '.join(filter(None, [_SHRINK.get(largest.recipe.kind), '`max_per_class`']))}."
            )

    def summary(self) -> dict[str, Any]:
        all_missing = [missing for found in self.missing.values() for missing in found]
        places = [(step.name, name) for step in MAIN_STEPS for name in (self.datasets if step.per_dataset else [""])]
        return _cost(all_missing) | {
            "datasets": {name: _cost(found) for name, found in self.missing.items()},
            "steps": [
                {"step": name, "dataset": dataset or None, "reasons": reasons}
                for name, dataset in places
                if (reasons := self.reasons(name, dataset))
            ],
            "experiments_not_current": [step.name for step in EXPERIMENT_STEPS if self.reasons(step.name)],
            "notes": self.workspace.skip_notes,
        }

    def _note(self, step: str, dataset: str, reasons: list[str]) -> None:
        if reasons:
            self._reasons.setdefault((step, dataset), []).extend(reasons)

    def _consider(self, resolved: ResolvedDataset) -> None:
        workspace, name = self.workspace, resolved.name
        if not resolved.is_saved(workspace):
            changes = manifest_reasons(saved_manifest(workspace, name), resolved.manifest)
            self._note("scan", "", [f"{name}: {change}" for change in changes or ["settings or descriptions changed"]])

        all_missing = [rows_still_missing(workspace, resolved, store) for store in wanted_stores(workspace, resolved)]
        self.missing[name] = all_missing
        for missing in filter(None, all_missing):
            check_media(resolved, missing)
            self._note("extract", name, store_reasons(workspace, resolved, missing))
        if masked := missing_masks(workspace, resolved):
            self._note("extract", name, [f"masks not yet read: {examples(item.mask for item in masked)}"])
        if not any(all_missing) and read_derived(workspace.features(name) / "index.json") != store_index(
            workspace, resolved
        ):
            self._note("extract", name, ["the settings ask for stores that are complete already"])

        pairs = with_backbones(workspace, resolved)
        self.pairs += pairs
        untrained = [run_reason(pair, run) for pair in pairs for run in pair.runs() if not is_run(run.folder)]
        untrained += [
            f"{run.variant.name}: only its alarms change, and nothing is trained"
            for pair in pairs
            for run in pair.runs()
            if run.needs_retest()
        ]
        self._note("train", name, untrained)
        if not untrained and read_derived(workspace.root / STEPS["train"].index.format(dataset=name)) != run_index(
            pairs
        ):
            self._note("train", name, ["the settings ask for runs that are trained already"])
        elif not untrained and any(missing.jobs for missing in all_missing):
            self._note("train", name, ["extraction may skip files"])


def _cost(all_missing: list[MissingRows]) -> dict[str, int]:
    return {
        "items_to_encode": len({job.path for missing in all_missing for job in missing.jobs}),
        "frames_to_encode": frames_to_encode(all_missing),
        "texts_to_encode": sum(len(missing.texts) for missing in all_missing),
        "bytes": sum(missing.bytes for missing in all_missing),
    }
