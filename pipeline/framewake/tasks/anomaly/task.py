"""Anomaly detection."""

from typing import Literal

import numpy as np

from framewake.params import DatasetParams
from framewake.recipe import Sampling, Spaced, Strided
from framewake.store import FeatureSet
from framewake.store.runs import Run
from framewake.tasks.anomaly.answers import FRAME_COLUMNS, INTERVAL_COLUMNS, STILL_COLUMNS, still_answer, video_answer
from framewake.tasks.anomaly.mistakes import costly_videos
from framewake.tasks.anomaly.model import Scorer
from framewake.tasks.anomaly.results import AnomalyResults
from framewake.tasks.anomaly.videos import Videos
from framewake.tasks.answers import Answerer, Encoder, Options
from framewake.tasks.base import Evaluation, Task
from framewake.tasks.mistakes import Mistake


class Anomaly(Task):
    """A still is scored as a video of one frame."""

    results = AnomalyResults

    def sampling(self, dataset: DatasetParams) -> Sampling:
        if self.medium == "image":
            return super().sampling(dataset)
        video = dataset.video
        crop = "whole" if video.whole_frame else dataset.crop
        return Spaced(video.frames, crop=crop) if video.frames else Strided(video.stride, crop=crop)

    def validate(self, model: Scorer, val: FeatureSet, dataset: DatasetParams) -> float | None:
        from framewake.tasks.anomaly.evaluator import ranking_evaluator  # loads scikit-learn

        if not (evaluator := ranking_evaluator(Videos(val))):
            return None
        return float(evaluator.auc_and_loss(evaluator.videos.scored_by(model), model.top_k)[0])

    def evaluate(self, model: Scorer, test: FeatureSet, dataset: DatasetParams) -> Evaluation:
        from framewake.tasks.anomaly.evaluator import AnomalyEvaluator

        if not test:
            return Evaluation(self.empty_scores(dataset, "there is no test data"))
        videos, found = Videos(test), Evaluation()
        evaluator, scores = AnomalyEvaluator(videos), found.saw(videos.scored_by(model))
        found.scores = evaluator.scores(scores, model.top_k, model.threshold, list(model.notes))
        found.predictions = {
            "id": np.array([item.id for item in videos.items]),
            "label": np.array([item.label for item in videos.items]),
            "offsets": np.cumsum([0, *(edges[-1] for edges in videos.edges)]),
            "score": scores.mean(axis=0).astype(np.float32).repeat(np.concatenate(list(map(np.diff, videos.edges)))),
        } | ({"truth": np.concatenate(videos.truth)} if evaluator.by_frame else {})
        return found

    def metrics(self, dataset: DatasetParams) -> list[str]:
        return ["auc", "ap"]

    def columns(self, options: Options) -> tuple[str, ...]:
        return STILL_COLUMNS if self.medium == "image" else INTERVAL_COLUMNS if options.intervals else FRAME_COLUMNS

    def answerer(self, model: Scorer, options: Options, encoder: Encoder) -> Answerer:
        options.refuse_all_but(["threshold"] if self.medium == "image" else ["threshold", "intervals"], self.name)
        threshold = model.threshold if options.threshold is None else options.threshold
        if self.medium == "image":
            return lambda file: still_answer(model, file, threshold)
        return lambda file: video_answer(model, file, threshold if options.intervals else None)

    @property
    def title(self) -> str:
        return f"{self.medium.capitalize()} anomaly detection"

    @property
    def table_layout(self) -> Literal["one_dataset"]:
        return "one_dataset"

    def mistakes(self, run: Run) -> list[Mistake]:
        return costly_videos(run)
