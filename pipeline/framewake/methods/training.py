"""Stage 2 for any method: fit on training and validation data, then let the task test."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framewake.console import warn
from framewake.datasets import Manifest
from framewake.methods.base import Variant
from framewake.methods.best import Standing
from framewake.methods.registry import find_method
from framewake.params import DatasetParams
from framewake.recipe import BackboneInfo, FeatureRequest, Recipe
from framewake.store import FeatureSet, FeatureStore
from framewake.store.masks import MaskFolder
from framewake.store.runs import Run, RunResult
from framewake.tasks import task_named, task_of
from framewake.tasks.model import Context, Fit, Fitted

if TYPE_CHECKING:
    from framewake.backbones.base import Backbone


def backbone_loader(spec: str, info: BackboneInfo, precision: str = "fp32") -> Callable[[], "Backbone"]:
    @cache
    def load() -> "Backbone":
        from framewake.backbones.load import load_backbone

        backbone = load_backbone(spec, info)
        backbone.precision = precision
        return backbone

    return load


@dataclass(frozen=True, eq=False)
class TrainingData:
    """One dataset as one backbone sees it: stores and labels, and never the media."""

    name: str
    dataset: DatasetParams
    manifest: Manifest  # unreadable files are already left out
    open: Callable[[Recipe], FeatureStore]
    backbone: Callable[[], "Backbone"]
    device: str = "cpu"
    descriptions: Mapping[str, list[str]] = field(default_factory=dict)
    masks: MaskFolder = MaskFolder(Path())  # noqa: RUF009 (it is frozen)
    folds: Mapping[str, int] = field(default_factory=dict)  # id -> the fold that tests it, under cross-validation

    def features(self, needs: Mapping[str, FeatureRequest]) -> FeatureSet:
        stores = {name: self.open(need.recipe) for name, need in needs.items()}
        return FeatureSet(self.name, self.manifest.items, needs, stores, self.descriptions, self.masks)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted variant, with the figure that `best` is chosen by."""

    variant: Variant
    model: Fitted
    validation: float | None
    margin: float

    @property
    def standing(self) -> Standing:
        return Standing(self.variant.method.priority, self.validation, self.margin)


def fit_variants(
    data: TrainingData,
    variants: Sequence[Variant],
    checkpoint: Callable[[Variant], Path],
    fitted: Callable[[Variant], Fitted],
    earlier: Mapping[Variant, Fitted] = {},
) -> Iterator[Candidate]:
    """Each model as soon as it is ready. `fitted` must give the models of a variant's members, which come before it."""
    task = task_of(data.dataset)
    together = defaultdict(list)  # variants of one model can share their work
    for variant in variants:
        together[_generation(variant), variant.method.model].append(variant)
    for _, some in sorted(together.items(), key=lambda group: group[0][0]):
        fits = {}
        for variant in some:
            members, features = {each.name: fitted(each) for each in variant.members}, data.features(variant.needs)
            context = Context(variant.name, variant.needs, data.device, data.backbone, checkpoint(variant), members)
            context = replace(context, cross_validated=bool(data.folds), earlier=earlier.get(variant))
            fits[Fit(variant.settings, features.split("train"), features.split("val"), context)] = variant
        for fit, model in task.fit(some[0].method.model_class(), list(fits), data.dataset):
            validation = task.validate(model, fit.val, data.dataset) if model.validation is None else model.validation
            margin = 0.0 if validation is None else task.margin(validation, fit.val, data.dataset)
            yield Candidate(fits[fit], model, validation, margin)


def train_runs(
    data: TrainingData, variants: Sequence[Variant], folder: Callable[[Variant], Path]
) -> Iterator[tuple[Variant, RunResult]]:
    """Fit and test. Save each result in its `folder` before taking the next, which may build on it."""
    for variant in variants:
        if reason := variant.left_out:
            warn(f"{data.name}: {variant.name} is left out: {reason}.")
            yield variant, RunResult(task_of(data.dataset).empty_scores(data.dataset, reason), left_out=reason)

    def saved(member: Variant) -> Fitted:
        return load_model(Run(folder(member)), device=data.device, backbone=data.backbone)

    usable = [variant for variant in variants if not variant.left_out]
    for each in fit_variants(data, usable, lambda variant: folder(variant) / "checkpoint", saved):
        result = _tested(data, each.variant.needs, each.model, each.validation)
        yield each.variant, replace(result, margin=each.margin)


def _generation(variant: Variant) -> int:
    return max((1 + _generation(member) for member in variant.members), default=0)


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
    return replace(_tested(data, variant.needs, model, record["validation"]), margin=record["allowance"])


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
