"""The record of what is up to date: a hash of what went into some files, and a fingerprint of each of them.

Runs need no receipt, as their folders are named by all that they depend on.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from framewake import __version__
from framewake.audit.findings import VERSION as AUDIT_VERSION
from framewake.datasets import SPLITS
from framewake.files import hash_file, hash_value, read_derived, stamps_below, write_cache, write_json
from framewake.plan.graph import EXPERIMENT_STEPS, Step
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.runs import DatasetBackbone, runs_of
from framewake.plan.stores import WantedStore
from framewake.plan.workspace import MAIN, PARAMS, Workspace
from framewake.store.runs import RECORD, is_run

Faults = TypeVar("Faults")


@dataclass(frozen=True)
class Receipt:
    file: Path
    inputs: Callable[[], object]  # any value that JSON can hold
    outputs: Callable[[], object]  # the fingerprint of the files that it vouches for

    def state(self) -> dict[str, object]:
        return {"inputs": hash_value([__version__, self.inputs()]), "outputs": self.outputs()}

    def is_current(self) -> bool:
        return self.file.is_file() and read_derived(self.file) == self.state()

    def save(self) -> None:
        write_json(self.file, self.state())

    def check(self, find_faults: Callable[[], Faults]) -> Faults | None:
        """Run a slow comparison, unless the receipt is current. One that finds nothing renews the receipt."""
        state = self.state()  # taken first, so that a change during the comparison is not vouched for
        if read_derived(self.file) == state:
            return None
        if not (faults := find_faults()):
            write_cache(self.file, state)
        return faults


def store_receipt(workspace: Workspace, resolved: ResolvedDataset, store: WantedStore) -> Receipt:
    """That a store is complete, as comparing a million rows with their manifest takes many seconds.

    It goes by the files' sizes and times, which spares reading them, and so holds on this machine alone.
    """

    def wanted() -> object:
        if store.recipe.is_text or not store.splits.issuperset(SPLITS):
            return [store.ids, store.views]
        return [resolved.manifest.items_hash, sorted(store.splits), store.views]

    file = workspace.state / "receipts" / resolved.name / f"{store.path.name}.json"
    return Receipt(file, wanted, lambda: hash_value(stamps_below([store.path, workspace.backup(store.path)])))


def audit_receipt(pair: DatasetBackbone) -> Receipt:
    folder = pair.workspace.audit(pair.resolved.name)
    return Receipt(
        folder / "receipt.json", lambda: audit_key(pair), lambda: _hashes(pair.workspace, folder.glob("*.csv"))
    )


def audit_key(pair: DatasetBackbone) -> str:
    ids = hash_value([item.id for item in pair.manifest.items])
    recipe = (pair.audited_tokens or pair.setup.pooled).recipe
    return hash_value([AUDIT_VERSION, recipe.key, pair.manifest.items_hash, ids, pair.manifest.task])


def result_receipt(workspace: Workspace, step: Step, pairs: list[DatasetBackbone]) -> Receipt:
    """Of the table, the report or an experiment."""

    def inputs() -> object:
        shown_runs = runs_of(step.name if step in EXPERIMENT_STEPS else MAIN, pairs)
        runs = [is_run(run.folder) and hash_file(run.folder / RECORD) for _, run in shown_runs]
        data = [
            [
                (pair.resolved.name, pair.info.name),
                [(recipe.key, store.views) for recipe, store in pair.stores.items()],
                pair.manifest.about() | {"items": pair.manifest.items_hash, "root": None, "drawn": None},
            ]
            for pair in pairs
        ]
        shown = [workspace.root / PARAMS, *built_figures(workspace, pairs)] if step.name == "report" else []
        return [runs, data, [hash_file(file) for file in shown]]

    def outputs() -> object:
        paths = [workspace.root / path for path in step.outputs if path != step.receipt]
        return _hashes(workspace, (file for path in paths for file in (path, *path.glob("[!.]*"))))

    return Receipt(workspace.root / step.receipt, inputs, outputs)


def built_figures(workspace: Workspace, pairs: list[DatasetBackbone]) -> list[Path]:
    """The figures of the experiments that are current. An older one would contradict the table beside it."""
    current = (step for step in EXPERIMENT_STEPS if result_receipt(workspace, step, pairs).is_current())
    return [file for step in current for file in sorted((workspace.results / "figures" / step.name).glob("*.png"))]


def _hashes(workspace: Workspace, files: Iterable[Path]) -> dict[str, str]:
    return {workspace.relative(file): hash_file(file) for file in files if file.is_file()}
