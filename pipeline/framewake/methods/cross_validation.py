"""Classifiers of a small dataset: every label is tested in one fold, and the saved model then learns from them all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from framewake.datasets import SPLITS, Item
from framewake.datasets.draw import draw_folds
from framewake.methods.base import Variant
from framewake.methods.training import Candidate, TrainingData, fit_variants, train_runs
from framewake.store.runs import RunResult
from framewake.tasks import task_of
from framewake.tasks.base import Evaluation, joined
from framewake.tasks.model import Fitted

FOLDS = 4


def cross_validated_runs(
    data: TrainingData, variants: Sequence[Variant], folder: Callable[[Variant], Path]
) -> Iterator[tuple[Variant, RunResult]]:
    """Every choice of a fold, such as a penalty, is made on validation files that are drawn from its training part."""
    yield from train_runs(data, [variant for variant in variants if variant.left_out], folder)
    variants = [variant for variant in variants if not variant.left_out]
    rows = list(dict.fromkeys([*(member for variant in variants for member in variant.members), *variants]))
    folds = sorted({data.folds.get(item.id, 0) for item in data.manifest.items} - {0})
    task, classes, first = task_of(data.dataset), data.manifest.classes(), dict[Variant, Fitted]()
    found = {variant: Evaluation() for variant in variants}
    parts: dict[Variant, list[dict[str, np.ndarray]]] = {variant: [] for variant in variants}
    choices: dict[Variant, list[dict[str, float | None]]] = {variant: [] for variant in variants}
    for fold in folds:
        part = _with_items(data, _fold_items(data, fold))
        for each in _fitted(part, rows, folder, f"fold{fold}"):
            first.setdefault(each.variant, each.model)
            if each.variant in found:
                test = part.features(each.variant.needs).split("test")
                given = task.answers(each.model, test, classes, found[each.variant])
                parts[each.variant].append(given | {"fold": np.full(len(given["id"]), fold)})
                choices[each.variant].append({"validation": each.validation, "allowance": each.margin})
    final = list(refitted(data, rows, first, folder))
    for each in (each for each in final if each.variant in found):
        variant, saved, tested = each.variant, each.model.save(), first.get(each.variant, each.model)
        result = RunResult(task.empty_scores(data.dataset, "no class has two unrelated files"))
        if folds:
            found[variant].predictions = predictions = joined(parts[variant])
            notes = [f"{len(folds)}-fold cross-validation", *tested.notes]
            figures = [choice["validation"] for choice in choices[variant] if choice["validation"] is not None]
            result = RunResult(
                task.scores(predictions, data.manifest.items, notes, is_weighted=bool(data.dataset.class_weights)),
                float(np.mean(figures)) if figures else None,
                predictions=predictions,
                outputs=found[variant].outputs,
                margin=float(np.mean([choice["allowance"] or 0 for choice in choices[variant]])),
                folds=choices[variant],
            )
        result = replace(result, chosen=saved.chosen, weights=saved.weights)
        yield variant, replace(result, curves=dict(tested.curves), notes=list(tested.notes))


def refitted(
    data: TrainingData,
    variants: Sequence[Variant],
    earlier: dict[Variant, Fitted],
    folder: Callable[[Variant], Path],
) -> Iterator[Candidate]:
    """Each variant fitted on every label, with the choices that validation made for its `earlier` model."""
    everything = [replace(item, split="train") for item in data.manifest.items if item.split in SPLITS]
    return _fitted(_with_items(data, everything), variants, folder, "all", earlier)


def _fitted(
    data: TrainingData,
    variants: Sequence[Variant],
    folder: Callable[[Variant], Path],
    name: str,
    earlier: Mapping[Variant, Fitted] = {},
) -> Iterator[Candidate]:
    models: dict[Variant, Fitted] = {}
    for each in fit_variants(
        data, variants, lambda row: folder(row) / "checkpoint" / name, models.__getitem__, earlier
    ):
        models[each.variant] = each.model
        yield each


def _fold_items(data: TrainingData, fold: int) -> list[Item]:
    """The fold's own items as `test`, and the others as `train` and `val`."""
    items, settings = data.manifest.items, data.dataset.split
    test = [replace(item, split="test") for item in items if data.folds.get(item.id) == fold]
    rest = [item for item in items if data.folds.get(item.id, fold) != fold]
    given = [item for item in items if item.id not in data.folds and item.split == "val"]
    inner = [0] * len(rest)
    if settings.val > 0 and not given:
        inner = draw_folds(rest, max(round(1 / settings.val), 2), settings.seed + fold, has_tags=data.manifest.has_tags)
    return [*test, *given, *(replace(i, split="val" if n == 1 else "train") for i, n in zip(rest, inner, strict=True))]


def _with_items(data: TrainingData, items: list[Item]) -> TrainingData:
    return replace(data, manifest=replace(data.manifest, items=tuple(items)))
