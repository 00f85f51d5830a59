"""The figures of an anomaly run: over all videos, by type and scenario, and at a threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_curve

from framewake.datasets import NORMAL
from framewake.intervals import ratio_replicates
from framewake.store.runs import Score
from framewake.stretches import true_stretches
from framewake.tasks.anomaly.videos import LabelledVideos
from framewake.tasks.answers import Answered, Row, Verdicts
from framewake.tasks.ranking import FrameLabelCounts

_CURVE_POINTS = 200
_ALARM = "alarm"


class AnomalyEvaluator:
    """Scores a split frame by frame, or video by video where an abnormal video has no interval.

    Its methods take the scores of the stored frames, `(..., frames)`.
    """

    def __init__(self, videos: LabelledVideos) -> None:
        self.videos, self.by_frame = videos, not videos.untimed
        numbers = np.arange(len(videos.items))
        if self.by_frame:
            pairs = zip(videos.truth, videos.edges, strict=True)
            anomalous = np.concatenate([np.diff(np.append(0, np.cumsum(truth))[edges]) for truth, edges in pairs])
            spans = np.concatenate([np.diff(edges) for edges in videos.edges])
            self.counts = FrameLabelCounts(anomalous, spans - anomalous, numbers.repeat(videos.lengths))
        else:
            self.counts = FrameLabelCounts(videos.abnormal.astype(np.int64), 1 - videos.abnormal, numbers)

    def auc_and_loss(self, scores: np.ndarray, top_k: int) -> tuple[np.ndarray, np.ndarray]:
        """`(..., seeds, frames)` → their means over the seeds, `(...)` each."""
        units = self.units(scores, top_k)
        return self.counts.auc(units).mean(axis=-1), self.counts.cross_entropy(units).mean(axis=-1)

    def scores(self, scores: np.ndarray, top_k: int, threshold: float, notes: list[str]) -> list[Score]:
        """Every figure of `(seeds, frames)` scores. `notes` go on the headline ones."""
        units, abnormal = self.units(scores, top_k), self.videos.abnormal
        if not self.by_frame:
            notes = [*notes, f"scored by video, as {len(self.videos.untimed)} abnormal test videos have no interval"]
        auc, ap = self._ranking(units, np.ones_like(abnormal))
        within = replace(self._ranking(units, abnormal)[0], metric="auc_abnormal")
        headline = (auc, ap) if self.videos.are_stills else (auc, ap, within)
        found = [replace(each, note="; ".join(filter(None, [*notes, each.note]))) for each in headline]
        for part, chosen, note in self._parts():
            found += [replace(s, part=part, headline=False, note=s.note or note) for s in self._ranking(units, chosen)]
        return found + self._alarms(units.astype(np.float64) >= threshold, f"at the threshold {threshold:.4g}")

    def tradeoff(self, scores: np.ndarray, top_k: int) -> np.ndarray:
        """`(points, 3)`: a threshold, and the percent of false alarms and of misses at it. It is the seeds' mean's."""
        units, counts = self.units(scores.mean(axis=0), top_k), self.counts
        if not counts.has_both_classes:
            return np.empty((0, 3))
        truth, weights = np.repeat([1, 0], len(units)), np.concatenate([counts.anomalous, counts.normal])
        false, found, thresholds = roc_curve(truth, np.tile(units, 2), sample_weight=weights)
        kept = np.unique(np.searchsorted(false + found, np.linspace(0, 2, _CURVE_POINTS)).clip(1, len(false) - 1))
        return np.column_stack([thresholds, 100 * false, 100 - 100 * found])[kept]

    def units(self, scores: np.ndarray, top_k: int) -> np.ndarray:
        """The scores that `counts` describes."""
        if self.by_frame:
            return scores
        return np.stack([video_score(of_video, top_k) for of_video in self.videos.split(scores)], axis=-1)

    def _parts(self) -> Iterator[tuple[str, np.ndarray, str]]:
        """Tables 2 and 3: each part's name, its videos and a note."""
        labels = np.array([item.label for item in self.videos.items])
        for label in np.unique(labels[self.videos.abnormal]):
            if self.videos.are_stills:
                yield f"type:{label}", (labels == label) | ~self.videos.abnormal, "against all normal pictures"
            elif self.by_frame:
                yield f"type:{label}", labels == label, ""
            else:
                yield f"type:{label}", (labels == label) | ~self.videos.abnormal, "by video, against all normal videos"
        scenarios = np.array([item.scenario for item in self.videos.items])
        for scenario in np.unique(scenarios[scenarios != ""]):
            yield f"scenario:{scenario}", scenarios == scenario, "" if self.by_frame else "by video"

    def _ranking(self, units: np.ndarray, chosen: np.ndarray) -> list[Score]:
        """`auc` and `ap` of the chosen videos."""
        counts, seeds, n_test = self.counts.of_videos(chosen), len(units), int(chosen.sum())
        if not counts.has_both_classes:
            missing = "normal" if counts.anomalous.any() else "anomalous"
            unit = "picture" if self.videos.are_stills else "frame" if self.by_frame else "video"
            reason = f"undefined with no {missing} {unit} in the group"
            return [Score(metric, None, seeds, n_test, note=reason) for metric in ("auc", "ap")]
        units = units[:, chosen[self.counts.video]]
        # Every draw from a single video is that video, which would give an interval of no width.
        auc, ap = counts.replicates(units, self.videos.groups[chosen]) if n_test > 1 else (None, None)
        return [
            Score("auc", counts.auc(units).mean(), seeds, n_test, auc),
            Score("ap", counts.average_precision(units).mean(), seeds, n_test, ap),
        ]

    def _alarms(self, alarms: np.ndarray, note: str) -> list[Score]:
        """The share of events that raise an alarm and how late, and the share of normal frames that raise one."""
        counts = self.counts
        starts = np.flatnonzero(np.diff(counts.video, prepend=-1))
        false, normal = (np.add.reduceat(n, starts, axis=-1) for n in (alarms * counts.normal, counts.normal))
        if self.by_frame:
            per_video = map(_detections, self.videos.split(alarms), self.videos.edges, self.videos.truth)
            events, detected, delay = np.stack(list(per_video), axis=-1)
            late = self._ratio("delay_frames", delay, detected, note, "no anomaly raises an alarm")
        else:
            note += ", by video"
            events, detected = counts.anomalous, alarms * counts.anomalous
            reason = "undefined without intervals"
            late = Score("delay_frames", None, len(alarms), len(events), note=reason, headline=False)
        return [
            self._ratio("detected", 100 * detected, events, note, "there is no anomaly"),
            *[late] * (not self.videos.are_stills),
            self._ratio("false_alarms", 100 * false, normal, note, "nothing is normal"),
        ]

    def _ratio(self, metric: str, numerators: np.ndarray, denominators: np.ndarray, note: str, reason: str) -> Score:
        """`numerators` is `(seeds, videos)`. `reason` explains a denominator of 0."""
        seeds, videos = numerators.shape
        if not denominators.any():
            return Score(metric, None, seeds, videos, note=f"undefined {note}, as {reason}", headline=False)
        replicates = ratio_replicates(numerators, denominators, self.videos.groups) if videos > 1 else None
        return Score(metric, numerators.mean() / denominators.mean(), seeds, videos, replicates, note, headline=False)


def ranking_evaluator(videos: LabelledVideos) -> AnomalyEvaluator | None:
    """None where the videos do not have both normal and anomalous frames, and so cannot rank models."""
    evaluator = AnomalyEvaluator(videos) if videos.items else None
    return evaluator if evaluator and evaluator.counts.has_both_classes else None


def video_score(scores: np.ndarray, top_k: int) -> np.ndarray:
    """`(..., frames)` → `(...)`: the mean of a video's highest scores."""
    return np.sort(scores, axis=-1)[..., -top_k:].mean(axis=-1)


def _detections(alarms: np.ndarray, edges: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """One video's events, those with an alarm inside, and the frames before their first alarms: `(3, seeds)`."""
    totals = np.zeros((3, len(alarms)), np.int64)
    alarms = alarms.repeat(np.diff(edges), axis=1)
    for start, stop in true_stretches(truth):
        inside = alarms[:, start:stop]
        totals += [np.ones(len(alarms), np.int64), inside.any(axis=1), inside.argmax(axis=1)]
    return totals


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
