"""Training a classifier on a dataset or on plain arrays. Nothing is written."""

from collections.abc import Collection, Sequence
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
from framewake.datasets.tags import NO_TAG, tag_label, tags_in
from framewake.errors import FramewakeError
from framewake.files import hash_value
from framewake.methods.base import PlanningContext, Variant
from framewake.methods.best import best_of
from framewake.methods.cross_validation import refitted
from framewake.methods.registry import BEST, dataset_params, find_method, main_variants
from framewake.methods.training import Candidate, TrainingData, fit_variants
from framewake.recipe import BackboneInfo
from framewake.tasks import rules_of
from framewake.tasks.model import Fitted


@dataclass(frozen=True)
class FittedClassifier:
    """What `fit` gives."""

    method: str
    classes: list[Any]  # in the order of `predict`'s columns
    validation: float | None  # the accuracy or mAP on the held-out part that chose it, in percent
    thresholds: np.ndarray | None  # of tags: the probability from which each one is given
    _model: Any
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
        return np.asarray(self._model.predict({"features": values})[0])


def fit(
    dataset_or_features: Dataset | ArrayLike, labels: ArrayLike | None = None, method: str | None = None
) -> FittedClassifier:
    """Train a classifier of pooled features: by default, the method that does best on held-out items.

    A dataset brings its labels, settings and splits, and its test split is left alone. Features `(N, C)` need
    `labels`, in which "" or None marks an unlabelled item. `labels` beside a dataset replace its own. With `labels`,
    related items are held out together, and the chosen method is then fitted on all labels.

    Labels are tags where they are texts such as `cat;dog`, lists of tags, or a 0/1 matrix `(N, tags)`.
    """
    source = dataset_or_features
    if isinstance(source, Dataset) and labels is None:
        data, info, names = source.pair.data, source.pair.info, dict[str, Any]()
    else:
        if labels is None:
            raise FramewakeError("Features need labels. Give one for each row: fit(features, labels).")
        features = source.features if isinstance(source, Dataset) else _checked(source, ranks=(2,))
        has_tags = isinstance(source, Dataset) and source.pair.manifest.has_tags
        data, info, names = _of_arrays(features, np.asarray(labels, dtype=object), has_tags)
    setup = PlanningContext.of(data.dataset, info, data.manifest)
    if not setup.task.cross_validates:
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
    model: Any = best.model
    classes = [names.get(label, label) for label in model.classes]
    thresholds, model = (model.thresholds, model) if data.manifest.has_tags else (None, model.pick(None))
    shape = data.features({"features": setup.pooled}).shape("features")
    return FittedClassifier(best.variant.name, classes, best.validation, thresholds, model, shape)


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


def _of_arrays(
    features: np.ndarray, labels: np.ndarray, has_tags: bool
) -> tuple[TrainingData, BackboneInfo, dict[str, Any]]:
    """Also gives each class's label as the user typed it. A validation split is drawn as a dataset's would be."""
    if labels.shape[:1] != features.shape[:1] or labels.ndim > 2:
        raise FramewakeError(
            f"There are {len(features)} rows of features, and labels of the shape {labels.shape}. Give one label a row."
        )
    known = {row: label for row, label in enumerate(labels.tolist()) if label not in (None, "") and label == label}
    tagged = _as_tags(known, has_tags)
    try:
        classes = sorted({tag for tags in tagged.values() for tag in tags} if tagged else set(known.values()))
    except TypeError:
        raise FramewakeError("The labels mix numbers and text. Give them as one or the other.") from None
    if len(set(map(frozenset, tagged.values())) or classes) < 2:
        raise FramewakeError("A classifier needs labels of at least two classes. Label more items.")
    names = {label: f"{place:09d}" for place, label in enumerate(classes)}  # text that sorts as the labels do
    dataset = dataset_params(task="tags" if tagged else "images", augment={"schedules": 0})
    written = {row: tag_label([NO_TAG, *map(names.__getitem__, tags)]) for row, tags in tagged.items()}
    entries = [Entry(str(row), written[row] if tagged else names[label], "train") for row, label in known.items()]
    for entry in entries:
        entry.hash = hash_value(features[int(entry.id)].tobytes().hex())
    entries.sort(key=lambda entry: (entry.hash, entry.label))
    strata = [entry.label for entry in entries]
    groups = related_groups(features[[int(entry.id) for entry in entries]], strata, has_tags=bool(tagged))
    for entry, group in zip(entries, groups, strict=True):
        entry.group = entries[group].hash
    # As some test item is given, only `val` is drawn.
    draw_splits([*entries, Entry("", "", "test")], rules_of(dataset), None)
    items = tuple(Item(entry.id, entry.hash, entry.label, entry.split or "train", entry.group) for entry in entries)
    store: Any = _ArrayStore(features, {item.hash: int(item.id) for item in items})
    data = TrainingData("features", dataset, Manifest(dataset.task, "", items), lambda recipe: store, _no_backbone)
    return data, BackboneInfo.unknown("features", features.shape[1]), {name: label for label, name in names.items()}


def _as_tags(labels: dict[int, Any], has_tags: bool) -> dict[int, Collection[Any]]:
    """Each row's tags, or nothing where the labels are classes. A 0/1 matrix's tags are the numbers of its columns."""
    lists = {row: label for row, label in labels.items() if isinstance(label, list | tuple | set | np.ndarray)}
    if len(set(map(len, lists.values()))) == 1 and all(mark in (0, 1) for marks in lists.values() for mark in marks):
        if not (found := np.any([list(marks) for marks in lists.values()], axis=0)).all():
            raise FramewakeError(f"No row has the tag in column {found.argmin()} of the labels. Remove that column.")
        lists = {row: np.flatnonzero(list(marks)).tolist() for row, marks in lists.items()}
    if has_tags or lists or any(isinstance(text, str) and len(tags_in(text)) != 1 for text in labels.values()):
        texts = {row: tags_in(label) if isinstance(label, str) else [label] for row, label in labels.items()}
        return {**texts, **lists}
    return {}


def _no_backbone() -> Any:
    raise FramewakeError("Plain features come with no backbone.")
