"""A trained run with what it needs to predict: chosen in a workspace, or exported as a folder."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from platformdirs import user_cache_path

from framewake.backbones.describe import local_weights, resolve_spec
from framewake.backbones.spec import parse_spec
from framewake.console import say, warn
from framewake.errors import FramewakeError, suggest
from framewake.files import hash_file, hash_value, read_json, refuse_occupied, write_json
from framewake.methods.registry import BEST
from framewake.methods.training import preference
from framewake.migrate.runs import open_run
from framewake.params import ExtractSettings
from framewake.plan.resolve import IMPORTED, saved_dataset
from framewake.plan.runs import DatasetBackbone, with_backbones
from framewake.plan.workspace import MAIN, Workspace
from framewake.recipe import BackboneInfo, Recipe
from framewake.store.runs import RECORD, WEIGHTS, Run, is_run

MODEL = "model.json"
EXAMPLES = "examples"  # a folder, in an exported run and in a cache
_LOCAL = "backbone"


@dataclass(frozen=True)
class Trained:
    run: Run
    spec: str  # with any local path absolute
    descriptions: dict[str, list[str]]
    settings: ExtractSettings
    cache: Path  # for encoded examples

    @cached_property
    def identity(self) -> str:
        return hash_value([hash_file(self.run.folder / name) for name in (RECORD, WEIGHTS)])

    def on_cpu(self) -> "Trained":
        return replace(self, settings=self.settings.model_copy(update={"device": "cpu", "precision": "fp32"}))

    @property
    def info(self) -> BackboneInfo:
        return Recipe.from_json(self.run.record["recipe"]).backbone


def chosen_run(workspace: Workspace, dataset: str, method: str | None = None) -> Trained:
    """Of the main table's runs, the one that is best on validation data."""
    workspace.dataset(dataset)
    if not workspace.runs(MAIN, dataset).exists():
        raise FramewakeError(f"'{dataset}' is not trained yet. Use `framewake run` first.")
    resolved = saved_dataset(workspace, dataset)
    if resolved.dataset.path == IMPORTED:
        raise FramewakeError(f"'{dataset}' holds imported features, so there is no backbone to encode new files with.")
    pairs = with_backbones(workspace, resolved)
    runs = [(Run(run.folder), pair) for pair in pairs for run in pair.runs()]
    if not runs:
        raise FramewakeError(
            f"'{dataset}' has no labels, so nothing is trained. `framewake search` finds similar items."
        )
    if not all(is_run(run.folder) for run, _ in runs) and not (runs := _last_runs(workspace, pairs)):
        raise FramewakeError(f"'{dataset}' is not trained with its current settings. Use `framewake run` first.")
    names = {run.record["method"] for run, _ in runs}
    if method and method not in (BEST, *names):
        raise FramewakeError(f"'{dataset}' has no method '{method}'. {suggest(method, names)}")
    candidates = [(run, pair) for run, pair in runs if method in (None, BEST, run.record["method"])]
    run, pair = max(candidates, key=lambda candidate: preference(candidate[0]))
    if reason := run.record["left_out"]:
        raise FramewakeError(f"'{dataset}' has no model of {run.record['method']}: {reason}. Use another method.")
    spec = resolve_spec(pair.spec, workspace.root)
    return Trained(run, spec, resolved.descriptions, workspace.params.extract, workspace.state / EXAMPLES)


def _last_runs(workspace: Workspace, pairs: list[DatasetBackbone]) -> list[tuple[Run, DatasetBackbone]]:
    """The runs behind the last table, if the user has changed nothing since. An upgrade must not stop predictions."""
    folder = workspace.runs(MAIN, pairs[0].resolved.name)
    index = read_json(folder / "index.json", {"runs": {}})
    runs = [
        (open_run(folder / name), pair) for pair in pairs for name in index["runs"].get(pair.info.name, {}).values()
    ]
    is_usable = all(is_run(run.folder) and not _has_outdated_features(run) for run, _ in runs)
    return runs if is_usable and index.get("made_from") == pairs[0].resolved.made_from else []


def _has_outdated_features(run: Run) -> bool:
    return any(need.is_input and need.recipe.is_outdated for need in run.needs.values())


def export_run(trained: Trained, folder: Path) -> None:
    """JSON and safetensors. A local backbone is copied along; a hub's is named, and checked by its hash on loading."""
    refuse_occupied(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name in (RECORD, WEIGHTS):
        shutil.copyfile(trained.run.folder / name, folder / name)
    spec = parse_spec(trained.spec, folder)
    if spec.path:
        inside = Path(_LOCAL, spec.path.name)
        if spec.path.is_dir():
            shutil.copytree(spec.path, folder / inside, ignore=shutil.ignore_patterns(".*"))
        else:
            (folder / _LOCAL).mkdir()
            for file in local_weights(trained.spec, folder):
                shutil.copyfile(file, folder / _LOCAL / file.name)
        spec = replace(spec, path=inside)
    write_json(folder / MODEL, {"backbone": str(spec), "descriptions": trained.descriptions})
    say(f"Exported the run {trained.run.record['method']} to {folder}")


def exported_run(folder: Path) -> Trained:
    model = read_json(folder / MODEL)
    if model is None:
        raise FramewakeError(
            f"{folder} holds no {MODEL}. Make such a folder with `framewake export DATASET DIR --run`."
        )
    spec = resolve_spec(model["backbone"], folder.absolute())
    if _has_outdated_features(run := open_run(folder)):
        warn(
            f"{folder} was trained on features that an earlier framewake may have computed wrongly, so its answers "
            "may be worse than its scores. Use `framewake run` in its workspace, and export it again."
        )
    return Trained(run, spec, model["descriptions"], ExtractSettings(), user_cache_path("framewake") / EXAMPLES)
