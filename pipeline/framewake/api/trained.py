"""A trained run with what it needs to predict: chosen in a workspace, or exported as a folder."""

import shutil
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from platformdirs import user_cache_path

from framewake.backbones.describe import local_weights, resolve_spec
from framewake.backbones.spec import parse_spec
from framewake.console import warn
from framewake.datasets import SPLITS
from framewake.errors import FramewakeError, suggest
from framewake.files import hash_file, hash_value, read_json, write_json
from framewake.methods.best import Standing, best_of
from framewake.methods.registry import BEST
from framewake.migrate.runs import open_run
from framewake.params import ExtractSettings, read_yaml
from framewake.plan.changes import changes_since_scan
from framewake.plan.resolve import IMPORTED, saved_dataset
from framewake.plan.runs import DatasetBackbone, with_backbones
from framewake.plan.workspace import MAIN, PARAMS, Workspace
from framewake.recipe import OUTDATED_FEATURES, BackboneInfo, Recipe
from framewake.runtime.predictor import is_onnx
from framewake.store.runs import RECORD, WEIGHTS, Run, is_run

MODEL = "model.json"
EXAMPLES = "examples"  # a folder, in an exported run and in a cache
_LOCAL, _LEARNED = "backbone", "learned_from.json"


@dataclass(frozen=True)
class Trained:
    run: Run
    spec: str  # with any local path absolute
    descriptions: dict[str, list[str]]
    settings: ExtractSettings
    cache: Path  # for encoded examples
    learned_from: Callable[[], list[str]] = list  # gives the hashes of the files that it was fitted or chosen on
    home: Path = Path()  # the workspace, or else the current folder
    features: Path | None = None  # the workspace's folder of stores

    @cached_property
    def identity(self) -> str:
        return hash_value([hash_file(self.run.folder / name) for name in (RECORD, WEIGHTS)])

    def on_cpu(self) -> "Trained":
        return replace(self, settings=self.settings.model_copy(update={"device": "cpu", "precision": "fp32"}))

    @property
    def info(self) -> BackboneInfo:
        return Recipe.from_json(self.run.record["recipe"]).backbone


def find_run(name: str, method: str | None = None) -> Trained:
    """The run of a dataset, or an exported one. A dataset wins over a folder of its name; `./name` is the folder."""
    if is_onnx(name):
        raise FramewakeError("Only `predict` and `serve` take an ONNX file. Name its dataset, or an exported folder.")
    is_export = (Path(name) / MODEL).is_file()
    if "/" not in name and not (is_export and name not in _dataset_names()):
        return chosen_run(Workspace.find(), name, method)
    if method:
        raise FramewakeError("An exported folder holds one run. Leave out --method.")
    return exported_run(Path(name))


def _dataset_names() -> Container[str]:
    """Of the workspace around the current folder, if there is one. A params.yaml may also be another tool's."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / PARAMS).is_file():
            values = read_yaml(folder / PARAMS)
            datasets = values.get("datasets") if isinstance(values, dict) else None
            return list(map(str, datasets)) if isinstance(datasets, dict) else ()
    return ()


def chosen_run(workspace: Workspace, dataset: str, method: str | None = None) -> Trained:
    """Of the main table's runs, the one that is best on validation data."""
    workspace.dataset(dataset)
    if not workspace.runs(MAIN, dataset).exists():
        raise FramewakeError(f"'{dataset}' is not trained yet. Use `framewake run` first.")
    resolved = saved_dataset(workspace, dataset)
    if resolved.dataset.path == IMPORTED:
        raise FramewakeError(f"'{dataset}' holds imported features, so there is no backbone to encode new files with.")
    if changes := changes_since_scan(workspace, resolved):
        raise FramewakeError(
            f"'{dataset}' has changed since it was trained: {'; '.join(changes)}. Use `framewake run` first."
        )
    pairs = with_backbones(workspace, resolved)
    runs = [(Run(run.folder), pair) for pair in pairs for run in pair.runs()]
    if not runs:
        raise FramewakeError(
            f"'{dataset}' has no labels, so nothing is trained. `framewake search` finds similar items."
        )
    if not all(is_run(run.folder) for run, _ in runs) and not (runs := _last_runs(workspace, pairs)):
        raise FramewakeError(f"'{dataset}' is not trained with its current settings. Use `framewake run` first.")
    if any(_has_outdated_features(run) for run, _ in runs):
        raise FramewakeError(f"'{dataset}' was trained on {OUTDATED_FEATURES}. Use `framewake run` first.")
    names = {run.record["method"] for run, _ in runs}
    if method and method not in (BEST, *names):
        raise FramewakeError(f"'{dataset}' has no method '{method}'. {suggest(method, names)}")
    candidates = [(run, pair) for run, pair in runs if method in (None, BEST, run.record["method"])]
    run, pair = best_of(candidates, lambda candidate: Standing.of(candidate[0]))
    if reason := run.record["left_out"]:
        raise FramewakeError(f"'{dataset}' has no model of {run.record['method']}: {reason}. Use another method.")
    spec = resolve_spec(pair.spec, workspace.root)
    splits = SPLITS if run.record.get("folds") else ("train", "val")

    def learned_from() -> list[str]:
        return sorted({item.hash for item in pair.manifest.items if item.split in splits})

    settings, cache = workspace.params.extract, workspace.state / EXAMPLES
    return Trained(
        run, spec, resolved.descriptions, settings, cache, learned_from, workspace.root, workspace.features("")
    )


def _last_runs(workspace: Workspace, pairs: list[DatasetBackbone]) -> list[tuple[Run, DatasetBackbone]]:
    """The runs behind the last table, if the user has changed nothing since. An upgrade must not stop predictions."""
    folder = workspace.runs(MAIN, pairs[0].resolved.name)
    index = read_json(folder / "index.json", {"runs": {}})
    runs = [
        (open_run(folder / name), pair) for pair in pairs for name in index["runs"].get(pair.info.name, {}).values()
    ]
    is_usable = all(is_run(run.folder) for run, _ in runs)
    return runs if is_usable and index.get("made_from") == pairs[0].resolved.made_from else []


def _has_outdated_features(run: Run) -> bool:
    return any(need.is_input and need.recipe.is_outdated for need in run.needs.values())


def export_run(trained: Trained, folder: Path) -> None:
    """JSON and safetensors. A local backbone is copied along; a hub's is named by its commit and its hash."""
    for name in (RECORD, WEIGHTS):
        shutil.copyfile(trained.run.folder / name, folder / name)
    spec = parse_spec(trained.spec, folder)
    if spec.path:
        inside = Path(_LOCAL, spec.path.name)
        if spec.path.is_dir():
            for file in spec.path.rglob("*"):  # `copytree` would hide a full disk in a list of errors
                if file.is_file() and not any(part.startswith(".") for part in file.relative_to(spec.path).parts):
                    (copy := folder / inside / file.relative_to(spec.path)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)
        else:
            (folder / _LOCAL).mkdir()
            for file in local_weights(trained.spec, folder):
                shutil.copyfile(file, folder / _LOCAL / file.name)
        spec = replace(spec, path=inside)
    write_json(folder / _LEARNED, trained.learned_from())
    write_json(folder / MODEL, {"backbone": str(spec), "descriptions": trained.descriptions})


def exported_run(folder: Path) -> Trained:
    model = read_json(folder / MODEL)
    if model is None:
        raise FramewakeError(
            f"{folder} holds no {MODEL}. Make such a folder with `framewake export DATASET DIR --run`."
        )
    spec = resolve_spec(model["backbone"], folder.absolute())
    if _has_outdated_features(run := open_run(folder)):
        warn(
            f"{folder} was trained on {OUTDATED_FEATURES}, so its answers may be worse than its scores. "
            "Use `framewake run` in its workspace, and export it again."
        )
    cache, learned_from = user_cache_path("framewake") / EXAMPLES, partial(read_json, folder / _LEARNED, [])
    return Trained(run, spec, model["descriptions"], ExtractSettings(), cache, learned_from)
