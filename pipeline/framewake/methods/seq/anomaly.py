"""Supervised anomaly detection: train on windows of stored frames, and score every frame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Self

import numpy as np
import torch

from framewake.console import say
from framewake.errors import FramewakeError
from framewake.methods.seq.batches import NO_CLASS, Windows, WindowSampler
from framewake.methods.seq.feature_matrix import FeatureMatrix
from framewake.methods.seq.fit import TrainingSet, Validate, fit_rows
from framewake.methods.seq.head import Head, Scaler
from framewake.methods.seq.scorers import anomaly_probabilities, calibrated, deviations, normal_exemplar
from framewake.methods.seq.settings import Training
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.anomaly.evaluator import ranking_evaluator
from framewake.tasks.anomaly.model import Scorer
from framewake.tasks.anomaly.videos import Videos
from framewake.tasks.model import Context, Fit

EXEMPLAR_WINDOWS = 64  # the normal training windows that Appendix B's exemplar is the barycenter of
_SUPERVISION_NOTES = {
    "frames": "supervision: frames (true frame labels)",
    "video": "supervision: video (the video's label on every frame)",
    "mil": "supervision: mil (the video's label on its highest frames)",
}


class SeqScorer(Scorer):
    """Class 0 is normal and class 1 is any anomaly. `weight` is `(seeds, 2, C)`."""

    Settings = Training

    def __init__(self, training: Training, saved: Saved) -> None:
        self._training, self._saved = training, saved
        self._head = Head(saved.weights["weight"], saved.weights["bias"], training.normalize)
        self.threshold, self.top_k = training.threshold, training.top_k

    @classmethod
    def fit(cls, settings: Training, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        return next(cls.fit_many([Fit(settings, train, val, context)]))[1]

    @classmethod
    def fit_many(cls, fits: Sequence[Fit]) -> Iterator[tuple[Fit, Self]]:
        train, say_once = Videos(fits[0].train), cache(say)
        for each in fits:
            _targets(train, each.settings)  # refuses unfit labels before anything is trained

        @lru_cache(maxsize=1)
        def loaded(normalize: bool, feature_scale: float) -> tuple[FeatureMatrix, Scaler]:
            stored = _rows(train, train.features())
            scaler = Scaler.fit(stored.chunks(), normalize=normalize, length=feature_scale)
            return _rows(train, map(scaler, stored.chunks())), scaler

        def training_set(training: Training) -> TrainingSet:
            sampler = WindowSampler(train.lengths, _targets(train, training), training)
            if training.supports and ((sampler.pool.candidates == 0) & (sampler.classes != NO_CLASS)).any():
                say_once(f"{train.data.name}: a class that only one training video shows gets no alignment term.")
            return TrainingSet(*loaded(training.normalize, training.feature_scale), sampler, classes=2)

        validate = _validator(Videos(fits[0].val))
        results = fit_rows(fits, lambda own: Windows(train.lengths, own.steps).epoch_size, training_set, validate)
        for each, fitted, data in results:
            weights, supervision = _weights(fitted.head, each.settings, data, train), _supervision(train, each.settings)
            model = cls(each.settings, Saved(weights, fitted.chosen | {"supervision": supervision}))
            model.curves, model.notes = fitted.curves, [_SUPERVISION_NOTES[supervision], *fitted.notes]
            yield each, model

    def predict(self, pieces: Iterable[Batch]) -> np.ndarray:
        scores, weights = anomaly_probabilities(self._head, (each["features"] for each in pieces)), self._saved.weights
        return deviations(scores, weights["exemplar"], self._training.gamma) if "exemplar" in weights else scores

    def forward(self, batch: Mapping[str, torch.Tensor]) -> torch.Tensor:
        return self._head.logits(batch["features"]).softmax(dim=-1)[..., 1].mean(dim=0)

    def save(self) -> Saved:
        return Saved(self._saved.weights, self._saved.chosen | {"threshold": self.threshold})

    @classmethod
    def load(cls, settings: Training, saved: Saved, context: Context) -> Self:
        return cls(settings, saved)


def _supervision(videos: Videos, training: Training) -> str:
    if training.supervision == "auto":
        return "video" if videos.untimed else "frames"
    return str(training.supervision)


def _targets(videos: Videos, training: Training) -> np.ndarray:
    """The training label of each stored frame."""
    name, supervision = videos.data.name, _supervision(videos, training)
    by_frame = supervision == "frames"
    if by_frame and videos.untimed:
        raise FramewakeError(
            f"seq.supervision is 'frames', but {videos.untimed[0].id} in {name} has no anomaly interval. "
            "Give every abnormal training video one, or set seq.supervision to 'video' or 'mil'."
        )
    targets = videos.stored_truth if by_frame else videos.abnormal.repeat(videos.lengths)
    if targets.all() or not targets.any():
        missing = "normal" if targets.any() else "anomalous"
        remedy = "lower video.stride" if by_frame else "give intervals and set seq.supervision to 'frames'"
        raise FramewakeError(
            f"Under the supervision '{supervision}', no stored training frame of {name} is {missing}, "
            f"and a head needs both classes. Add {missing} training videos, or {remedy}."
        )
    return targets.astype(np.int64)


def _rows(videos: Videos, chunks: Iterator[np.ndarray]) -> FeatureMatrix:
    return FeatureMatrix(chunks, int(videos.lengths.sum()), videos.data.shape("features")[-1])


def _validator(val: Videos) -> Validate | None:
    evaluator = ranking_evaluator(val)
    # One video is a single test unit: the head that suits it best says little about the next video.
    if evaluator is None or len(evaluator.videos.items) < 2:
        return None
    rows = _rows(val, val.features())
    return lambda heads, training: evaluator.auc_and_loss(anomaly_probabilities(heads, rows.chunks()), training.top_k)


def _weights(head: Head, training: Training, data: TrainingSet, videos: Videos) -> dict[str, np.ndarray]:
    """What a run saves of the chosen heads: `weight` `(seeds, 2, C)`, `bias` and any `exemplar`."""
    assert isinstance(data.sampler, WindowSampler)
    if training.calibrate:
        top_k = training.top_k if training.supervision == "mil" else None
        head = calibrated(head, map(data.scaler.undo, data.rows.chunks()), data.sampler.targets, videos.lengths, top_k)
    weights = {"weight": head.weight, "bias": head.bias}
    if training.scorer == "deviation":
        weights["exemplar"] = _exemplars(head, data, data.sampler, training.gamma)
    return weights


def _exemplars(head: Head, data: TrainingSet, sampler: WindowSampler, gamma: float) -> np.ndarray:
    """Each seed's normal exemplar `(seeds, T, 2)`, from windows that are spread evenly over the normal ones."""
    windows = sampler.windows
    normal = np.flatnonzero(sampler.classes == 0)
    if len(normal):
        rows = windows.rows(_spread(normal, EXEMPLAR_WINDOWS))
    else:  # every normal stretch is shorter than a window
        rows = _spread(np.flatnonzero(sampler.targets == 0), EXEMPLAR_WINDOWS)[:, None].repeat(windows.steps, axis=1)
    features = data.scaler.undo(data.rows.take(rows.ravel()))
    return normal_exemplar(anomaly_probabilities(head, [features]).reshape(-1, *rows.shape), gamma)


def _spread(values: np.ndarray, count: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(count, len(values))).astype(np.int64)]
