"""Training a classifier on a dataset or on plain arrays. Nothing is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from framewake.api.dataset import Dataset
from framewake.audit.related import related_groups
from framewake.datasets import Item, Manifest
from framewake.datasets.draw import draw_splits
from framewake.datasets.listing import Entry
from framewake.errors import FramewakeError
from framewake.files import hash_value
from framewake.methods.base import PlanningContext, Variant
from framewake.methods.best import best_of
from framewake.methods.cross_validation import refitted
from framewake.methods.registry import BEST, dataset_params, find_method, main_variants
from framewake.methods.training import Candidate, TrainingData, fit_variants
from framewake.recipe import BackboneInfo
from framewake.tasks import rules_of
from framewake.tasks.classify.model import BySubset
from framewake.tasks.classify.task import Classify
from framewake.tasks.model import Fitted


@dataclass(frozen=True)
class FittedClassifier:
    """What `fit` gives."""

    method: str
    classes: list[Any]  # in the order of `predict`'s columns
    validation: float | None  # the accuracy on the held-out part that chose it, in percent
    _model: BySubset
    _shape: tuple[int, ...]  # of one item's features

    def predict(self, features: ArrayLike) -> np.ndarray:
        """Probabilities `(N, classes)`, from features `(N, C)`. A model of clips also takes `(N, frames, C)`."""
        values = _checked(features, ranks=(2, len(self._shape) + 1))
        if values.shape[-1] != self._shape[-1]:
            raise FramewakeError(
                f"These features have {values.shape[-1]} channels, and the model was fitted on {self._shape[-1]}. "
                "Encode them with the same backbone."
            )
        values = values if values.ndim > len(self._shape) else values[:, None]
        return np.asarray(self._model.pick(None).predict({"features": values})[0])


def fit(
    dataset_or_features: Dataset | ArrayLike, labels: ArrayLike | None = None, method: str | None = None
) -> FittedClassifier:
    """Train a classifier of pooled features: by default, the method that does best on held-out items.

    A dataset brings its labels, settings and splits, and its test split is left alone. Features `(N, C)` need
    `labels`, in which "" or None marks an unlabelled item. `labels` beside a dataset replace its own. With `labels`,
    related items are held out together, and the chosen method is then fitted on all labels.
    """
    source = dataset_or_features
    if isinstance(source, Dataset) and labels is None:
        data, info, names = source.pair.data, source.pair.info, dict[str, Any]()
    else:
        if labels is None:
            raise FramewakeError("Features need labels. Give one for each row: fit(features, labels).")
        features = source.features if isinstance(source, Dataset) else _checked(source, ranks=(2,))
        data, info, names = _of_arrays(features, np.asarray(labels, dtype=object))
    setup = PlanningContext.of(data.dataset, info, data.manifest)
    if not isinstance(setup.task, Classify):
        raise FramewakeError(f"fit trains classifiers, and '{data.name}' has the task {setup.task.name}. Give labels.")

    variants, models = _pooled_variants(setup, method), dict[Variant, Fitted]()
    candidates: list[Candidate] = []
    with TemporaryDirectory() as scratch:
        for each in fit_variants(data, variants, lambda variant: Path(scratch, variant.name), models.__getitem__):
            models[each.variant] = each.model
            candidates += [each] if method in (None, BEST, each.variant.name) else []
        best = best_of(candidates, lambda each: each.standing)
        if labels is not None:
            rows = [*best.variant.members, best.variant]
            *_, final = refitted(data, rows, models, lambda variant: Path(scratch, "final", variant.name))
            best = replace(best, model=final.model)
    assert isinstance(best.model, BySubset)
    classes = [names.get(label, label) for label in best.model.classes]
    shape = data.features({"features": setup.pooled}).shape("features")
    return FittedClassifier(best.variant.name, classes, best.validation, best.model, shape)


def _pooled_variants(setup: PlanningContext, method: str | None) -> list[Variant]:
    """The rows that need no more than pooled features to predict; or the named one, and those that it builds on."""
    setup = replace(setup, pooled_only=True)
    rows = [row for row in main_variants(setup) if not row.left_out]
    if method in (None, BEST):
        return rows
    named = [row for row in rows if row.name == method] or find_method(setup.dataset.task, method).variants(setup, rows)
    if reason := named[0].left_out if named else "the dataset has no `estimators`":
        raise FramewakeError(f"fit cannot train {method}: {reason}. Use another method.")
    return [*named[0].members, named[0]]


def _checked(features: Any, ranks: tuple[int, ...]) -> np.ndarray:
    values = np.asarray(features)
    if values.dtype.kind not in "fiub" or values.ndim not in ranks or not values.shape[-1]:
        raise FramewakeError(f"Features must be numbers of the shape (N, C). These are {values.dtype}, {values.shape}.")
    if not (finite := np.isfinite(values).reshape(len(values), int(np.prod(values.shape[1:]))).all(axis=1)).all():
        raise FramewakeError(f"Row {finite.argmin()} of the features holds NaN or infinity. Remove or replace it.")
    return values.astype(np.float32)


@dataclass(frozen=True)
class _ArrayStore:
    """Features in memory, read as a store's are."""

    features: np.ndarray
    rows: dict[str, int]

    def read(self, array: str, keys: Sequence[str]) -> np.ndarray:
        return self.features[[self.rows[key] for key in keys]]


def _of_arrays(features: np.ndarray, labels: np.ndarray) -> tuple[TrainingData, BackboneInfo, dict[str, Any]]:
    """Also gives each class's label as the user typed it. A validation split is drawn as a dataset's would be."""
    if labels.shape != features.shape[:1]:
        raise FramewakeError(
            f"There are {len(features)} rows of features, and labels of the shape {labels.shape}. Give one label a row."
        )
    known = {row: label for row, label in enumerate(labels.tolist()) if label not in (None, "") and label == label}
    try:
        classes = sorted(set(known.values()))
    except TypeError:
        raise FramewakeError("The labels mix numbers and text. Give them as one or the other.") from None
    if len(classes) < 2:
        raise FramewakeError("A classifier needs labels of at least two classes. Label more items.")
    names = {label: f"{place:09d}" for place, label in enumerate(classes)}  # text that sorts as the labels do
    dataset = dataset_params(task="images", augment={"schedules": 0})
    entries = [Entry(str(row), names[label], "train") for row, label in known.items()]
    for entry in entries:
        entry.hash = hash_value(features[int(entry.id)].tobytes().hex())
    entries.sort(key=lambda entry: (entry.hash, entry.label))
    groups = related_groups(features[[int(entry.id) for entry in entries]], [entry.label for entry in entries])
    for entry, group in zip(entries, groups, strict=True):
        entry.group = entries[group].hash
    # As some test item is given, only `val` is drawn.
    draw_splits([*entries, Entry("", "", "test")], rules_of(dataset), None)
    items = tuple(Item(entry.id, entry.hash, entry.label, entry.split or "train", entry.group) for entry in entries)
    store: Any = _ArrayStore(features, {item.hash: int(item.id) for item in items})
    data = TrainingData("features", dataset, Manifest("images", "", items), lambda recipe: store, _no_backbone)
    return data, BackboneInfo.unknown("features", features.shape[1]), {name: label for label, name in names.items()}


def _no_backbone() -> Any:
    raise FramewakeError("Plain features come with no backbone.")
