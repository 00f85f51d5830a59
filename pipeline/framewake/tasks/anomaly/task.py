"""Anomaly detection."""

from collections.abc import Callable, Sequence
from math import lcm, sqrt
from typing import Any

import numpy as np

from framewake.backbones.geometry import size_step
from framewake.console import warn
from framewake.datasets import NORMAL, Item
from framewake.params import DatasetParams
from framewake.recipe import BackboneInfo, Sampling, Spaced, Strided
from framewake.runtime.answers import NO_HEAT, STILL_COLUMNS
from framewake.store import FeatureSet
from framewake.tasks.anomaly.answers import FRAME_COLUMNS, still_answer, video_answer
from framewake.tasks.anomaly.model import Scorer
from framewake.tasks.anomaly.normal import shows_normal
from framewake.tasks.anomaly.results import AnomalyResults
from framewake.tasks.anomaly.videos import Videos
from framewake.tasks.answers import INTERVAL_COLUMNS, Answered, Answerer, Encoder, Head, Options, Verdicts
from framewake.tasks.base import Evaluation, Task

_NEARLY_SQUARE = 1.15
_VIDEO_PIXELS = 90_000  # of an input; people in a surveillance picture need about this many


class Anomaly(Task):
    """A still is scored as a video of one frame."""

    groups_files = needs_detail = True
    trial_metric = "auc"
    table_layout = "one_dataset"
    results = AnomalyResults

    def trial_labels(self, item: Item) -> tuple[str, ...]:
        return (NORMAL if item.label == NORMAL else "abnormal",)

    def sampling(self, dataset: DatasetParams) -> Sampling:
        if self.medium == "image":
            return super().sampling(dataset)
        video = dataset.video
        crop = "whole" if video.whole_frame else dataset.framing()
        return Spaced(video.frames, crop=crop) if video.frames else Strided(video.stride, crop=crop)

    def input_shape(
        self, dataset: DatasetParams, backbones: Sequence[BackboneInfo], shape: Callable[[], tuple[int, int]]
    ) -> dict[str, Any]:
        """Whole pictures in their own proportions. Stills get as many pixels as the backbone's square would have.

        A video gets more, but no more than it has. A `size` that the user gave stays the height.
        """
        is_given = dataset.crop or dataset.resize or dataset.width or dataset.video.whole_frame
        if is_given or not all(info.is_vit for info in backbones):
            return {}
        (height, width), step = shape(), lcm(*map(size_step, backbones))
        aspect, pixels = min(max(width / height, 1 / 3), 3), backbones[0].size ** 2
        aspect = 1 if 1 / _NEARLY_SQUARE < aspect < _NEARLY_SQUARE else aspect
        if self.medium == "video":
            pixels = max(min(_VIDEO_PIXELS, height * width), min(pixels, 4 * height * width))
        size = dataset.size or step * max(round(sqrt(pixels / aspect) / step), 1)
        wide = step * max(round(size * aspect / step), 1)
        return {"size": size} | ({"width": wide} if wide != size and not size % step else {})

    def validate(self, model: Scorer, val: FeatureSet, dataset: DatasetParams) -> float | None:
        from framewake.tasks.anomaly.evaluator import ranking_evaluator  # loads scikit-learn

        if not (evaluator := ranking_evaluator(videos := Videos(val))):
            return None
        return float(evaluator.auc_and_loss(videos.scored_by(model), model.top_k)[0])

    def margin(self, validation: float, val: FeatureSet, dataset: DatasetParams) -> float:
        """By Hanley and McNeil's formula. The frames of one video, and the files of one group, count as one."""
        positives, negatives = (
            max(len({item.group or item.hash for item in val.items if shows(item)}), 1)
            for shows in (lambda item: item.label != NORMAL, shows_normal)
        )
        count = positives + negatives
        auc = (validation / 100 * count + 1) / (count + 2)
        spread = 1 + (positives - 1) * (1 - auc) / (2 - auc) + (negatives - 1) * auc / (1 + auc)
        return 200 * sqrt(auc * (1 - auc) * spread / (positives * negatives))

    def evaluate(self, model: Scorer, test: FeatureSet, dataset: DatasetParams) -> Evaluation:
        from framewake.tasks.anomaly.evaluator import AnomalyEvaluator
        from framewake.tasks.anomaly.pixels import pixel_auc

        if not test:
            note = f"there is no test data; a score of {model.threshold:.4g} or more raises an alarm"
            return Evaluation(self.empty_scores(dataset, note))
        videos, found = Videos(test), Evaluation()
        evaluator, (scores, heat) = AnomalyEvaluator(videos), videos.located_by(model)
        found.scores = evaluator.scores(found.saw(scores), model.top_k, model.threshold, list(model.notes))
        found.scores += pixel_auc(videos, heat)
        worst = [values.argmax() for values in videos.split(scores.mean(axis=0))]
        found.predictions = {
            "id": np.array([item.id for item in videos.items]),
            "label": np.array([item.label for item in videos.items]),
            "offsets": np.cumsum([0, *(edges[-1] for edges in videos.edges)]),
            "score": scores.mean(axis=0).astype(np.float32).repeat(np.concatenate(list(map(np.diff, videos.edges)))),
            "worst_frame": np.array([frames[n] for frames, n in zip(videos.frames, worst, strict=True)]),
            "tradeoff": evaluator.tradeoff(scores, model.top_k),
        }
        if evaluator.by_frame:
            found.predictions["truth"] = np.concatenate(videos.truth)
        else:
            found.predictions["video_score"] = evaluator.units(scores.mean(axis=0), model.top_k).astype(np.float32)
        if heat is not None:
            found.predictions["worst_heat"] = heat[np.cumsum(videos.lengths) - videos.lengths + worst]
        return found

    def metrics(self, dataset: DatasetParams) -> list[str]:
        return ["auc", "ap"]

    def columns(self, options: Options) -> tuple[str, ...]:
        return STILL_COLUMNS if self.medium == "image" else INTERVAL_COLUMNS if options.intervals else FRAME_COLUMNS

    def answerer(self, model: Scorer, options: Options, encoder: Encoder) -> Answerer:
        options.refuse_all_but(["threshold", "maps", *["intervals"] * (self.medium == "video")], self.name)
        if (locates := options.maps is not None) and type(model).locate is Scorer.locate:
            warn(NO_HEAT)
        threshold = model.threshold if options.threshold is None else options.threshold
        if self.medium == "image":
            return Answerer(lambda file: still_answer(model, file, threshold, locates))
        return Answerer(lambda file: video_answer(model, file, threshold, options.intervals, locates))

    def verdicts(self, model: Any, answered: Sequence[Answered], classes: Sequence[str], options: Options) -> Verdicts:
        from framewake.tasks.anomaly.evaluator import alarm_verdicts  # loads scikit-learn

        threshold = model.threshold if options.threshold is None else options.threshold
        return alarm_verdicts(answered, model.top_k, threshold, are_stills=self.medium == "image")

    def head(self, model: Scorer, subset: str | None) -> Head:
        return Head(model.outputs, {"threshold": model.threshold})

    @property
    def title(self) -> str:
        return f"{self.medium.capitalize()} anomaly detection"
