"""A scorer's alarms on new files, against their true labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from framewake.datasets import NORMAL
from framewake.tasks.anomaly.evaluator import AnomalyEvaluator, video_score
from framewake.tasks.anomaly.videos import LabelledVideos
from framewake.tasks.answers import Row
from framewake.tasks.verdicts import Answered, Verdicts

_ALARM = "alarm"


def alarm_verdicts(answered: Sequence[Answered], top_k: int, threshold: float, *, are_stills: bool) -> Verdicts:
    """The scores are the table's. A video counts as an alarm where any frame raises one, or by its score if untimed."""
    items = [replace(each.item, frames=len(each.rows)) for each in answered]
    stored = [np.array([row["score"] for row in each.rows])[each.frames] for each in answered]
    evaluator = AnomalyEvaluator(LabelledVideos(items, [each.frames for each in answered], are_stills=are_stills))
    peaks = [float(video_score(values, 1 if evaluator.by_frame else top_k)) for values in stored]
    files: list[Row] = [
        {"path": item.id, "label": item.label, "predicted": _ALARM if peak >= threshold else NORMAL, "score": peak}
        for item, peak in zip(items, peaks, strict=True)
    ]
    wrong = [file for file in files if (file["label"] == NORMAL) != (file["predicted"] == NORMAL)]
    scores = evaluator.scores(np.concatenate(stored)[None], top_k, threshold, [])
    return Verdicts(scores, [NORMAL, _ALARM], files, sorted(wrong, key=lambda file: -abs(file["score"] - threshold)))
