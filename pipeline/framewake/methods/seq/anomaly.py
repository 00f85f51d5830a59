"""Supervised anomaly detection: train on windows of stored frames, and score every frame."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Self

import numpy as np
import torch

from framewake.console import progress, say
from framewake.errors import FramewakeError
from framewake.methods.seq.batches import NO_CLASS, Windows, WindowSampler
from framewake.methods.seq.calibration import calibrated
from framewake.methods.seq.feature_matrix import FeatureMatrix
from framewake.methods.seq.fit import DEFAULTS_NOTE, Fitted, TrainingSet, fit, sharing_batches
from framewake.methods.seq.head import Head, Scaler
from framewake.methods.seq.scorers import anomaly_probabilities, deviations, normal_exemplar
from framewake.methods.seq.training import Training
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
        self.threshold, self.top_k = training.threshold, training.top_k

    @classmethod
    def fit(cls, settings: Training, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        return next(cls.fit_many([Fit(settings, train, val, context)]))[1]

    @classmethod
    def fit_many(cls, fits: Sequence[Fit]) -> Iterator[tuple[Fit, Self]]:
        """Variants that can share their batches do."""
        first, passes = fits[0], sharing_batches(fits)
        trainer = _Trainer(first.train, first.val, [each.settings for each in fits])
        steps = sum(trainer.steps(training) for trainings in passes for training in trainings)
        with progress(f"Training {first.train.name}", steps, "steps") as advance:
            for trainings in passes:
                results = trainer.train(trainings, first.context.device, advance)
                for training, (fitted, saved) in zip(trainings, results, strict=True):
                    model = cls(training, saved)
                    model.notes = [_SUPERVISION_NOTES[saved.chosen["supervision"]]]
                    model.notes += [DEFAULTS_NOTE] if fitted.validation is None else []
                    model.curves = fitted.curves
                    yield from ((each, model) for each in fits if each.settings == training)

    def predict(self, pieces: Iterable[Batch]) -> np.ndarray:
        weights = self._saved.weights
        head = Head(weights["weight"], weights["bias"], self._training.normalize)
        scores = anomaly_probabilities(head, (piece["features"] for piece in pieces))
        return deviations(scores, weights["exemplar"], self._training.gamma) if "exemplar" in weights else scores

    def forward(self, batch: Mapping[str, torch.Tensor]) -> torch.Tensor:
        head = Head(self._saved.weights["weight"], self._saved.weights["bias"], self._training.normalize)
        return head.probabilities(batch["features"])[..., 1].mean(dim=0)

    def save(self) -> Saved:
        return Saved(self._saved.weights, self._saved.chosen | {"threshold": self.threshold})

    @classmethod
    def load(cls, settings: Training, saved: Saved, context: Context) -> Self:
        return cls(settings, saved)


class _Trainer:
    """What the variants of one dataset share."""

    def __init__(self, train: FeatureSet, val: FeatureSet, trainings: Sequence[Training]) -> None:
        self._name, self._channels, self._train = train.name, train.shape("features")[-1], Videos(train)
        for training in trainings:
            self._targets(training)  # refuses unfit labels before anything is trained
        videos = Videos(val)
        self._val, self._val_rows = ranking_evaluator(videos), self._rows(videos, videos.features())
        self._loaded, self._say_once = lru_cache(maxsize=1)(self._load), cache(say)

    def steps(self, training: Training) -> int:
        """The training steps that one variant takes."""
        return training.total_steps(Windows(self._train.lengths, training.steps).epoch_size)

    def train(
        self, trainings: Sequence[Training], device: str, advance: Callable[[int], None]
    ) -> list[tuple[Fitted, Saved]]:
        """One result for each of some trainings that share their batches."""
        shared = trainings[0]
        sampler = WindowSampler(self._train.lengths, self._targets(shared), shared)
        if shared.supports and ((sampler.pool.candidates == 0) & (sampler.classes != NO_CLASS)).any():
            self._say_once(f"{self._name}: a class that only one training video shows gets no alignment term.")
        data = TrainingSet(*self._loaded(shared.normalize, shared.feature_scale), sampler, classes=2)
        # One video is a single test unit: the head that suits it best says little about the next video.
        can_rank = self._val is not None and len(self._val.videos.items) > 1
        heads = list(dict.fromkeys(training.of_head() for training in trainings))
        fitted = dict(zip(heads, fit(heads, data, self._validate if can_rank else None, device, advance), strict=True))
        advance((len(trainings) - len(heads)) * self.steps(shared))
        own = [fitted[training.of_head()] for training in trainings]
        return [(f, self._finished(training, f, data, sampler)) for training, f in zip(trainings, own, strict=True)]

    def _supervision(self, training: Training) -> str:
        if training.supervision == "auto":
            return "video" if self._train.untimed else "frames"
        return str(training.supervision)

    def _targets(self, training: Training) -> np.ndarray:
        """The training label of each stored frame."""
        videos, by_frame = self._train, self._supervision(training) == "frames"
        if by_frame and videos.untimed:
            raise FramewakeError(
                f"seq.supervision is 'frames', but {videos.untimed[0].id} in {self._name} has no anomaly interval. "
                "Give every abnormal training video one, or set seq.supervision to 'video' or 'mil'."
            )
        targets = videos.stored_truth if by_frame else videos.abnormal.repeat(videos.lengths)
        if targets.all() or not targets.any():
            missing = "normal" if targets.any() else "anomalous"
            remedy = "lower video.stride" if by_frame else "give intervals and set seq.supervision to 'frames'"
            raise FramewakeError(
                f"Under the supervision '{self._supervision(training)}', no stored training frame of {self._name} is "
                f"{missing}, and a head needs both classes. Add {missing} training videos, or {remedy}."
            )
        return targets.astype(np.int64)

    def _rows(self, videos: Videos, chunks: Iterator[np.ndarray]) -> FeatureMatrix:
        return FeatureMatrix(chunks, int(videos.lengths.sum()), self._channels)

    def _load(self, normalize: bool, feature_scale: float) -> tuple[FeatureMatrix, Scaler]:
        stored = self._rows(self._train, self._train.features())
        scaler = Scaler.fit(stored.chunks(), normalize=normalize, length=feature_scale)
        return self._rows(self._train, map(scaler, stored.chunks())), scaler

    def _validate(self, heads: Head, training: Training) -> tuple[np.ndarray, np.ndarray]:
        assert self._val is not None
        return self._val.auc_and_loss(anomaly_probabilities(heads, self._val_rows.chunks()), training.top_k)

    def _finished(self, training: Training, fitted: Fitted, data: TrainingSet, sampler: WindowSampler) -> Saved:
        head = fitted.head
        if training.calibrate:
            top_k = training.top_k if training.supervision == "mil" else None
            head = calibrated(
                head, map(data.scaler.undo, data.rows.chunks()), sampler.targets, self._train.lengths, top_k
            )
        weights = {"weight": head.weight, "bias": head.bias}  # (seeds, 2, C) and (seeds, 2)
        if training.scorer == "deviation":
            weights["exemplar"] = _exemplars(head, data, sampler, training.gamma)
        return Saved(weights, fitted.chosen | {"supervision": self._supervision(training)})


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
