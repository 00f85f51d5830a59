"""What would run, why, and at what cost. It is worked out from the files on disk, never from an engine's memory."""

import shutil
from collections import Counter
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from framewake.datasets.collector import collector_paused
from framewake.datasets.listing import examples
from framewake.errors import FramewakeError, suggest
from framewake.files import can_link, read_derived
from framewake.plan.graph import EXPERIMENT_STEPS, STEPS, upstream
from framewake.plan.reasons import manifest_reasons, run_reason, store_reasons
from framewake.plan.receipts import audit_receipt, result_receipt, store_receipt
from framewake.plan.resolve import ResolvedDataset, resolve_dataset, saved_manifest
from framewake.plan.runs import DatasetBackbone, run_indexes, with_backbones
from framewake.plan.split import awaits_split
from framewake.plan.stores import (
    MissingRows,
    WantedStore,
    check_media,
    frames_to_encode,
    missing_masks,
    missing_rows,
    store_index,
)
from framewake.plan.workspace import MAIN, Workspace
from framewake.store.jobs import job_for, job_rows
from framewake.store.runs import is_run

_SHRINK = {
    "trajectories": "fewer `augment.schedules` or `augment.steps`",
    "frames": "a larger `video.stride`",
    "tokens": "fewer `clips.frames` or `clips.views`, a smaller `size`, `clips.storage: int8`",
    "patches": "a smaller `size`, no `methods` that read tokens",
}


class Plan:
    """Making one checks every dataset, so a fault in the last is reported before the first is encoded.

    Listing the rows that a store lacks is slow for a large dataset, so it is done only when an answer depends on it.
    """

    @collector_paused()
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        if (source := workspace.params.transfer.train_on) not in (None, *workspace.params.datasets):
            raise FramewakeError(
                f"transfer.train_on names no dataset. {suggest(str(source), workspace.params.datasets)}"
            )
        self.datasets = {name: resolve_dataset(workspace, name) for name in workspace.active}
        self._pairs = {name: with_backbones(workspace, resolved) for name, resolved in self.datasets.items()}
        self.missing, self.reasons = cache(self._missing), cache(self._reasons)

    @property
    def pairs(self) -> list[DatasetBackbone]:
        return [pair for pairs in self._pairs.values() for pair in pairs]

    @property
    def scan_index(self) -> dict[str, object]:
        return {"datasets": list(self.workspace.params.datasets), "active": self.workspace.active}

    @property
    def trained_datasets(self) -> list[str]:
        """Those that have rows in the table."""
        return [name for name, resolved in self.datasets.items() if any(resolved.variants.values())]

    @cached_property
    def outdated_audits(self) -> list[str]:
        """The datasets whose audit was written once, and no longer holds."""
        audited = (name for name in self.datasets if any(self.workspace.audit(name).glob("*.csv")))
        return [name for name in audited if self.is_stale("audit", name)]

    def training_rules(self, dataset: str) -> set[str]:
        """The Snakefile's rules that train some of a dataset's runs before the last one does the rest."""
        return {run.rule for pair in self._pairs.get(dataset, ()) for run in pair.runs() if run.rule}

    def jobs(self, step: str) -> list[tuple[str, str]]:
        """A step with each dataset that it runs for, or with "" if it serves them all at once."""
        return [(step, name) for name in (self.datasets if STEPS[step].per_dataset else [""])]

    def jobs_to_run(self, targets: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """What must run for these jobs, in order. Both `framewake run` and the Snakefile go by it.

        A result follows any earlier step that runs, and then checks its own receipt. Else Snakemake, which skips every
        job below one that runs unless a changed file leads there, would skip a user's rule that reads that result.
        """
        due: list[tuple[str, str]] = []
        for step, dataset in self._with_earlier_jobs(targets):
            follows = STEPS[step].index.startswith("results/") and any(earlier != step for earlier, _ in due)
            if follows or self.is_stale(step, dataset):
                due.append((step, dataset))
        return due

    def is_stale(self, step: str, dataset: str = "") -> bool:
        return (step == "extract" and self._has_new_store(dataset)) or bool(self.reasons(step, dataset))

    def will_encode(self, dataset: str) -> bool:
        return self._has_new_store(dataset) or any(missing.jobs for missing in self.missing(dataset))

    def check_resources(self) -> None:
        """Refuse a run whose media are absent, or whose features would not fit on the disk."""
        for name, resolved in self.datasets.items():
            if not (self.workspace.root / resolved.manifest.root / resolved.manifest.items[0].id).exists():
                self.missing(name)
        features = self.workspace.features("")
        disk = features if features.exists() else self.workspace.root
        free, copies = shutil.disk_usage(disk).free, 1 if can_link(disk) else 2  # the shards' backup is links or copies
        whole = sum(_whole_size(each, store) for name, each in self.datasets.items() for store in self._stores(name))
        if copies * whole < free:
            return
        needed = [missing for name in self.datasets for missing in self.missing(name)]
        if (size := copies * sum(missing.bytes for missing in needed)) > free:
            largest = max(needed, key=lambda missing: missing.bytes).store
            raise FramewakeError(
                f"The new features need {size / 1e6:,.0f} MB, and the disk has {free / 1e6:,.0f} MB free. Free some "
                f"space (see `framewake gc`), or shrink '{largest.path.parent.name}' with "
                f"{', '.join(filter(None, [_SHRINK.get(largest.recipe.kind), '`max_per_class`']))}."
            )

    def summary(self) -> dict[str, Any]:
        experiments = [step for step in EXPERIMENT_STEPS if self.is_stale(step.name)]
        receipts = {step.name: result_receipt(self.workspace, step, self.pairs) for step in experiments}
        outdated = " ".join(name for name, each in receipts.items() if each.file.exists() and not each.is_current())
        notes = [f"Some experiments' results are out of date. Build them again with `framewake run {outdated}`."]
        return _cost([missing for name in self.datasets for missing in self.missing(name)]) | {
            "datasets": {name: _cost(self.missing(name)) for name in self.datasets},
            "steps": [
                {"step": step, "dataset": dataset or None, "reasons": reasons}
                for step, dataset in self._with_earlier_jobs([("report", "")])
                if (reasons := self.reasons(step, dataset))
            ],
            "experiments_not_current": [step.name for step in experiments],
            "notes": self.workspace.skip_notes + (notes if outdated else []),
        }

    def _with_earlier_jobs(self, targets: list[tuple[str, str]]) -> list[tuple[str, str]]:
        wanted = {
            (name, other)
            for step, dataset in targets
            for name in (*upstream(STEPS[step]), step)
            for _, other in self.jobs(name)
            if not dataset or other in ("", dataset)
        }
        if ("report", "") in wanted:
            wanted |= {("audit", name) for name in self.outdated_audits}
        steps = sorted(STEPS, key=lambda name: name == "report")  # last, as it shows whatever figures are built
        return [job for step in steps for job in self.jobs(step) if job in wanted]

    def _stores(self, dataset: str) -> list[WantedStore]:
        return [store for pair in self._pairs[dataset] for store in pair.stores.values()]

    def _items_may_change(self, dataset: str) -> bool:
        return self.will_encode(dataset) or awaits_split(self.workspace, self.datasets[dataset])

    def _has_new_store(self, dataset: str) -> bool:
        return not all(store.path.exists() for store in self._stores(dataset))

    @collector_paused()
    def _missing(self, dataset: str) -> list[MissingRows]:
        """What each of a dataset's stores lacks."""
        resolved, found = self.datasets[dataset], []
        for store in self._stores(dataset):
            receipt = store_receipt(self.workspace, resolved, store)
            missing = receipt.check(partial(missing_rows, self.workspace, resolved, store)) or MissingRows(store)
            check_media(resolved, missing)
            found.append(missing)
        return found

    def _reasons(self, step: str, dataset: str = "") -> list[str]:
        """Why a step would run. With no reason it is current."""
        if step == "scan":
            return self._scan_reasons()
        if step == "extract":
            return self._extract_reasons(self.datasets[dataset])
        if step == "train" or step in self.training_rules(dataset):
            return self._train_reasons(dataset, "" if step == "train" else step)
        if step == "audit":
            is_current = not self._items_may_change(dataset) and audit_receipt(self._pairs[dataset][0]).is_current()
            return [] if is_current else ["its features or labels changed"]
        earlier = (*self.jobs("extract"), *self.jobs("train")) if "scan" not in STEPS[step].needs else ()
        if any(self.is_stale(*job) for job in earlier):
            return ["its runs will change"]
        is_current = result_receipt(self.workspace, STEPS[step], self.pairs).is_current()
        return [] if is_current else ["its inputs or its files changed"]

    def _scan_reasons(self) -> list[str]:
        workspace, reasons = self.workspace, []
        if read_derived(workspace.root / STEPS["scan"].index) != self.scan_index:
            reasons.append("the list of datasets changed" if workspace.manifests("").exists() else "first run")
        for name, resolved in self.datasets.items():
            if not resolved.is_saved(workspace):
                changes = manifest_reasons(saved_manifest(workspace, name), resolved.manifest)
                reasons += [f"{name}: {change}" for change in changes or ["settings or descriptions changed"]]
        return reasons

    def _extract_reasons(self, resolved: ResolvedDataset) -> list[str]:
        workspace, lacking = self.workspace, list(filter(None, self.missing(resolved.name)))
        reasons = [reason for missing in lacking for reason in store_reasons(workspace, resolved, missing)]
        if masked := missing_masks(workspace, resolved):
            reasons.append(f"masks not yet read: {examples(item.mask for item in masked)}")
        if not lacking and awaits_split(workspace, resolved):
            reasons.append("related files have yet to be found")
        index = read_derived(workspace.features(resolved.name) / "index.json")
        if not lacking and index != store_index(workspace, resolved):
            reasons.append("the settings ask for stores that are complete already")
        return reasons

    def _train_reasons(self, dataset: str, rule: str = "") -> list[str]:
        pairs = self._pairs[dataset]
        runs = [(pair, run) for pair in pairs for run in pair.runs() if rule in ("", run.rule)]
        reasons = [run_reason(pair, run) for pair, run in runs if not is_run(run.folder)]
        retested = [run.variant.name for _, run in runs if run.needs_retest()]
        if reasons or retested:
            return reasons + [f"{name}: only its alarms change, and nothing is trained" for name in retested]
        folder = self.workspace.runs(MAIN, dataset)
        if not rule and any(read_derived(folder / file) != index for file, index in run_indexes(pairs).items()):
            return ["the settings ask for runs that are trained already"]
        return ["extraction may skip files or change the split"] if self._items_may_change(dataset) else []


def _whole_size(resolved: ResolvedDataset, store: WantedStore) -> int:
    """The bytes that a store takes once it is complete. Files of one length and split take the same."""
    whole = MissingRows(store)
    items = (item for item in resolved.manifest.items if item.split in store.splits and not store.recipe.is_text)
    for (length, views), count in Counter((item.frames, store.views_of(item)) for item in items).items():
        if job := job_for(store.recipe, "", Path(), views=views, length=length):
            whole.rows += count * job_rows(store.recipe, job)
    return whole.bytes


def _cost(all_missing: list[MissingRows]) -> dict[str, int]:
    return {
        "items_to_encode": len({job.path for missing in all_missing for job in missing.jobs}),
        "frames_to_encode": frames_to_encode(all_missing),
        "texts_to_encode": sum(len(missing.texts) for missing in all_missing),
        "bytes": sum(missing.bytes for missing in all_missing),
    }
