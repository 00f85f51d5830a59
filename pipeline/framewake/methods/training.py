"""Stage 2 for any method: fit on training and validation data, then let the task test."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framewake.console import warn
from framewake.datasets import Manifest
from framewake.methods.base import Variant
from framewake.methods.registry import find_method
from framewake.params import DatasetParams
from framewake.recipe import BackboneInfo, FeatureRequest
from framewake.store import FeatureSet, FeatureStore
from framewake.store.masks import MaskFolder
from framewake.store.runs import Run, RunResult
from framewake.tasks import task_named, task_of
from framewake.tasks.model import Context, Fit, Fitted

if TYPE_CHECKING:
    from framewake.backbones.base import Backbone


def backbone_loader(spec: str, info: BackboneInfo) -> Callable[[], "Backbone"]:
    @cache
    def load() -> "Backbone":
        from framewake.backbones.load import load_backbone

        return load_backbone(spec, info)

    return load


@dataclass(frozen=True, eq=False)
class TrainingData:
    """One dataset as one backbone sees it: stores and labels, and never the media."""

    name: str
    dataset: DatasetParams
    manifest: Manifest  # unreadable files are already left out
    locate: Callable[
        [FeatureRequest], tuple[FeatureRequest, FeatureStore]
    ]  # the store that serves a need, and the need as it does
    backbone: Callable[[], "Backbone"]
    device: str = "cpu"
    descriptions: Mapping[str, list[str]] = field(default_factory=dict)
    masks: MaskFolder = MaskFolder(Path())  # noqa: RUF009 (it is frozen)

    def features(self, needs: Mapping[str, FeatureRequest]) -> FeatureSet:
        found = {name: self.locate(need) for name, need in needs.items()}
        served, stores = ({name: pair[side] for name, pair in found.items()} for side in (0, 1))
        return FeatureSet(self.name, self.manifest.items, served, stores, self.descriptions, self.masks)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class PendingRun:
    """A variant that is not yet trained."""

    variant: Variant
    folder: Path
    members: Sequence[Path] = ()  # the runs of the variant's members


def train_runs(data: TrainingData, pending: Sequence[PendingRun]) -> Iterator[tuple[PendingRun, RunResult]]:
    """Each result as soon as it is known. Save it before taking the next, which may build on it."""
    task = task_of(data.dataset)
    together = defaultdict(list)  # variants of one model can share their work
    for run in pending:
        if reason := run.variant.left_out:
            warn(f"{data.name}: {run.variant.name} is left out: {reason}.")
            yield run, RunResult(task.empty_scores(data.dataset, reason), left_out=reason)
        else:
            together[_generation(run.variant), run.variant.method.model].append(run)
    for _, runs in sorted(together.items(), key=lambda group: group[0][0]):
        fits = {_fit(data, run): run for run in runs}
        for fit, model in task.fit(runs[0].variant.method.model_class(), list(fits), data.dataset):
            validation = task.validate(model, fit.val, data.dataset) if model.validation is None else model.validation
            refit_bonus = 0.0 if validation is None else task.refit_bonus(model, validation, fit.val)
            yield fits[fit], replace(_tested(data, fits[fit].variant.needs, model, validation), refit_bonus=refit_bonus)


def _generation(variant: Variant) -> int:
    return max((1 + _generation(member) for member in variant.members), default=0)


def _fit(data: TrainingData, run: PendingRun) -> Fit:
    variant, load = run.variant, partial(load_model, device=data.device, backbone=data.backbone)
    members = {member.name: load(Run(folder)) for member, folder in zip(variant.members, run.members, strict=True)}
    context = Context(variant.name, variant.needs, data.device, data.backbone, run.folder / "checkpoint", members)
    features = data.features(variant.needs)
    return Fit(variant.settings, features.split("train"), features.split("val"), context)


def _tested(
    data: TrainingData, needs: Mapping[str, FeatureRequest], model: Fitted, validation: float | None
) -> RunResult:
    saved = model.save()
    found = task_of(data.dataset).evaluate(model, data.features(needs).split("test"), data.dataset)
    return RunResult(
        found.scores,
        validation,
        saved.chosen,
        dict(model.curves),
        saved.weights,
        found.predictions,
        found.outputs,
        notes=list(model.notes),
    )


def load_model(run: Run, *, device: str, backbone: Callable[[], "Backbone"], settings: Any = None) -> Fitted:
    """By default with the settings that it was trained with."""
    record = run.record
    model = find_method(record["task"], record["model"]).model_class()
    context = Context(record["method"], run.needs, device, backbone)
    settings = settings or model.Settings.model_validate(record["settings"])
    return task_named(record["task"], record["medium"]).load(model, settings, run.saved(), context)


def evaluate_run(run: Run, data: TrainingData) -> RunResult:
    """Test a trained run on another dataset that has the same stores. Nothing is trained or chosen there."""
    return _tested(data, run.needs, load_model(run, device=data.device, backbone=data.backbone), None)


def retested(run: Run, variant: Variant, data: TrainingData) -> RunResult:
    """A trained run under other `decision_settings`."""
    model, record = load_model(run, device=data.device, backbone=data.backbone, settings=variant.settings), run.record
    model.notes, model.curves = record["notes"], record["curves"]
    return replace(_tested(data, variant.needs, model, record["validation"]), refit_bonus=record["allowance"])


def describe_run(variant: Variant, dataset: DatasetParams) -> dict[str, Any]:
    """The part of a run's record that `load_model` reads."""
    return {
        "task": dataset.task,
        "medium": task_of(dataset).medium,
        "method": variant.name,
        "model": variant.method.name,
        "settings": variant.settings.model_dump(mode="json"),
        "needs": {name: need.to_json() for name, need in variant.needs.items()},
    }


def preference(run: Run) -> tuple[bool, bool, float, int]:
    """`best` is the run where this is highest."""
    record = run.record
    priority = find_method(record["task"], record["model"]).priority
    figure = (record["validation"] or 0) + record.get("allowance", 0)
    return not record["left_out"], priority >= 0, round(figure, 9), priority
