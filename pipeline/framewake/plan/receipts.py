"""Receipts of the steps that write results/: a hash of what went in, and of each file that came out."""

from pathlib import Path

from framewake import __version__
from framewake.files import hash_file, hash_value, read_derived, write_json
from framewake.plan.graph import EXPERIMENT_STEPS, Step
from framewake.plan.runs import TRANSFER, DatasetBackbone, transfers
from framewake.plan.workspace import MAIN, PARAMS, Workspace
from framewake.store.runs import RECORD, is_run


def run_folders(workspace: Workspace, name: str, pairs: list[DatasetBackbone]) -> list[Path]:
    """The runs that a step's results are made from."""
    if name == TRANSFER:
        return [tested.folder for _, _, tested in transfers(workspace, pairs)]
    return [run.folder for pair in pairs for run in pair.runs(MAIN if name in ("table", "report") else name)]


def built_figures(workspace: Workspace, pairs: list[DatasetBackbone]) -> list[Path]:
    """The figures of the experiments that are current. An older one would contradict the table beside it."""
    figures = {step: sorted((workspace.results / "figures" / step.name).glob("*.png")) for step in EXPERIMENT_STEPS}
    return [
        f for step, files in figures.items() if files and Receipt(workspace, step, pairs).is_current() for f in files
    ]


class Receipt:
    def __init__(self, workspace: Workspace, step: Step, pairs: list[DatasetBackbone]) -> None:
        self._workspace, self._step, self._pairs = workspace, step, pairs

    def is_current(self) -> bool:
        return bool(read_derived(self._workspace.root / self._step.receipt) == self._state())

    def save(self) -> None:
        write_json(self._workspace.root / self._step.receipt, self._state())

    def _state(self) -> dict[str, object]:
        workspace, step = self._workspace, self._step
        runs = [is_run(run) and hash_file(run / RECORD) for run in run_folders(workspace, step.name, self._pairs)]
        data = [
            [
                (pair.resolved.name, pair.info.name),
                [(recipe.key, store.views) for recipe, store in pair.stores.items()],
                pair.manifest.about() | {"items": pair.manifest.items_hash, "root": None, "drawn": None},
            ]
            for pair in self._pairs
        ]
        shown = [workspace.root / PARAMS, *built_figures(workspace, self._pairs)] if step.name == "report" else []
        outputs = [
            workspace.root / path for path in step.outputs if path != step.receipt and path.startswith("results")
        ]
        files = [file for path in outputs for file in (path, *sorted(path.glob("[!.]*"))) if file.is_file()]
        return {
            "inputs": hash_value([__version__, runs, data, [hash_file(file) for file in shown]]),
            "outputs": {workspace.relative(file): hash_file(file) for file in files},
        }
