"""Fixed classes: train on an image's cached trajectories or a clip's frames, and predict with one linear layer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np
import torch
from scipy.special import logsumexp

from framewake.console import say
from framewake.methods.seq.batches import TrajectorySampler
from framewake.methods.seq.feature_matrix import CHUNK_ROWS, FeatureMatrix
from framewake.methods.seq.fit import TrainingSet, Validate, fit_rows
from framewake.methods.seq.head import Head, Scaler
from framewake.methods.seq.settings import Training
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.classify.model import Refittable
from framewake.tasks.model import Context, Fit

_READ_ROWS = 4096


class SeqHeads(Refittable):
    """One linear head for each seed. In an ensemble, the first stands for them all."""

    Settings = Training
    evens_classes = False

    def __init__(self, settings: Training, head: Head, chosen: dict[str, Any], context: Context) -> None:
        weights = {"weight": head.weight, "bias": head.bias}  # (seeds, classes, ...)
        super().__init__(settings, weights, chosen | {"reads": ["features"]}, context)
        self.head = head

    @classmethod
    def fit(cls, settings: Training, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        return next(cls.fit_many([Fit(settings, train, val, context)]))[1]

    @classmethod
    def fit_many(cls, fits: Sequence[Fit]) -> Iterator[tuple[Fit, Self]]:
        asked = {replace(each, settings=_trained_as(each)): each for each in fits}
        fits = list(asked)
        fullest = max(fits, key=lambda each: each.settings.schedules)
        train, validate = fullest.train, _validator(fullest.val, fullest.train.classes)
        alone = [label for label, count in Counter(item.label for item in train.items).items() if count == 1]
        is_first_fit = not (fullest.context.cross_validated or fullest.context.earlier)
        if alone and is_first_fit and any(each.settings.supports for each in fits):
            names = alone[0] + (f" and {len(alone) - 1} more" if len(alone) > 1 else "")
            say(f"{train.name}: a class with one training item gets no alignment term: {names}.")

        @lru_cache(maxsize=1)
        def loaded(normalize: bool, feature_scale: float) -> TrainingSet:
            return _training_set(train, fullest.settings.schedules, normalize, feature_scale)

        results = fit_rows(fits, lambda _: len(train), lambda own: loaded(own.normalize, own.feature_scale), validate)
        for each, fitted, _ in results:
            model = cls(each.settings, fitted.head, fitted.chosen | {"classes": train.classes}, each.context)
            model.curves, model.notes = fitted.curves, fitted.notes
            yield asked[each], model

    def refit(self, data: FeatureSet) -> Self:
        one_seed = self.settings.model_copy(update={"seeds": 1})
        return self.fit(one_seed, data, data.take([]), replace(self.context, earlier=self))

    def predict(self, batch: Batch) -> np.ndarray:
        return np.exp(_log_probabilities(self.head, batch["features"], self.settings))

    def logits(self, batch: Mapping[str, torch.Tensor]) -> torch.Tensor:
        return self.head[0].logits(batch["features"])

    def logits_of(self, data: FeatureSet) -> np.ndarray:
        return self.head[0].log_probabilities(data.vectors())

    def save(self) -> Saved:
        return Saved(self.weights, self.chosen)

    @classmethod
    def load(cls, settings: Training, saved: Saved, context: Context) -> Self:
        head = Head(saved.weights["weight"], saved.weights["bias"], settings.normalize)
        return cls(settings, head, saved.chosen, context)


def _trained_as(each: Fit) -> Training:
    """Under cross-validation the folds take the place of the seeds, and batches shrink with the training set."""
    changes: dict[str, Any] = {}
    if each.context.cross_validated and each.settings.light_folds:
        changes = {"seeds": 1, "batch_size": min(each.settings.batch_size, max(len(each.train) // 4, 16))}
    if earlier := each.context.earlier:
        chosen = earlier.save().chosen
        changes |= {"learning_rates": (chosen["learning_rate"],), "weight_decays": (chosen["weight_decay"],)}
    return each.settings.model_copy(update=changes)


def _log_probabilities(head: Head, features: np.ndarray, training: Training) -> np.ndarray:
    """`(n, C)` or `(n, frames, C)` → `(..., n, classes)`. A head of sequences averages its frames' probabilities."""
    if features.ndim == 2 or training.inputs == "clean":
        return head.log_probabilities(_clean(features))
    by_frame = head.log_probabilities(features.reshape(-1, features.shape[-1]))
    by_frame = by_frame.reshape(*by_frame.shape[:-2], *features.shape[:2], -1)
    return logsumexp(by_frame, axis=-2) - np.log(features.shape[1])


def _clean(features: np.ndarray) -> np.ndarray:
    """A clip's mean frame stands for it, as the unchanged image does for its trajectories."""
    return features if features.ndim == 2 else features.mean(axis=1)


def _training_set(train: FeatureSet, schedules: int, normalize: bool, feature_scale: float) -> TrainingSet:
    shape = train.shape("trajectories" if "trajectories" in train.needs else "features")
    sampler = TrajectorySampler(train.targets(train.classes), schedules, shape[0] if shape[1:] else 1, has_clean=True)
    # Fitted on clean features alone, so that it is the same whichever variants are trained.
    clean = (_clean(batch["features"]) for batch in train.batches(["features"], CHUNK_ROWS))
    scaler = Scaler.fit(clean, normalize=normalize, length=feature_scale)

    def trajectories(rows: range, features: np.ndarray) -> np.ndarray:
        """`(n, schedules, steps, C)`. An image that the scan held out has no views, and its clean feature stands in."""
        views = np.tile(features[:, None, None], (1, schedules, shape[0], 1))
        if len(stored := np.flatnonzero([train.items[row].id in train.stores["trajectories"] for row in rows])):
            wanted = np.repeat(rows.start + stored, schedules), np.tile(range(schedules), len(stored))
            views[stored] = train.read("trajectories", *wanted).reshape(-1, *views.shape[1:])
        return views

    def item_rows(rows: range) -> np.ndarray:
        """In the order that TrajectorySampler describes."""
        views = features = train.read("features", rows)
        if not schedules:
            return _clean(features)
        if features.ndim == 2:
            views = trajectories(rows, features)
        joined = [_clean(features)[:, None], views.reshape(len(rows), -1, shape[-1])]
        return np.concatenate(joined, axis=1).reshape(-1, shape[-1])

    size, every = -(-_READ_ROWS // sampler.rows_per_item), range(len(train))
    chunks = (scaler(item_rows(every[start : start + size])) for start in every[::size])
    rows = FeatureMatrix(chunks, len(train) * sampler.rows_per_item, shape[-1])
    return TrainingSet(rows, scaler, sampler, len(train.classes))


def _validator(val: FeatureSet, classes: list[str]) -> Validate | None:
    val = val.take(np.flatnonzero(val.targets(classes) >= 0))
    if len(val.classes) < 2:
        return None
    labels, shape = val.targets(classes), val.shape("features")

    @cache
    def features() -> FeatureMatrix:
        flat = (batch["features"].reshape(len(batch["features"]), -1) for batch in val.batches(["features"]))
        return FeatureMatrix(flat, len(val), int(np.prod(shape)))

    def accuracy_and_loss(heads: Head, training: Training) -> tuple[np.ndarray, np.ndarray]:
        """Heads `(H, S)` → accuracy in percent and cross-entropy, `(H,)` each."""
        right, loss, start = np.zeros(len(heads.bias)), np.zeros(len(heads.bias)), 0
        for chunk in features().chunks():
            wanted = labels[start : start + len(chunk)]
            log_probabilities = _log_probabilities(heads, chunk.reshape(-1, *shape), training)
            right += (log_probabilities.argmax(axis=-1) == wanted).sum(axis=-1).mean(axis=-1)
            loss -= log_probabilities[..., np.arange(len(chunk)), wanted].sum(axis=-1).mean(axis=-1)
            start += len(chunk)
        return 100 * right / len(labels), loss / len(labels)

    return accuracy_and_loss
