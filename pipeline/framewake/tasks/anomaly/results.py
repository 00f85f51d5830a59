"""An anomaly scorer's saved predictions, which are the mean of its seeds' scores."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np

from framewake.datasets import NORMAL
from framewake.store.runs import Score
from framewake.tasks.answers import HeatMap, Row
from framewake.tasks.results import WORST, Mistake, Results, saved_arrays, worst

_ABNORMAL_MAPS, _NORMAL_MAPS = 6, 2


class AnomalyResults(Results):
    def rows(self) -> Iterator[Row]:
        """A video has one score, and the number of its highest frame, from 1."""
        if not (arrays := saved_arrays(self.run, "id", "label", "offsets", "score")):
            return
        (ids, labels, offsets, score), threshold = arrays, self.run.record["chosen"].get("threshold")
        by_file = zip(ids, labels, self._file_scores(score, offsets), np.split(score, offsets[1:-1]), strict=True)
        for path, label, value, frames in by_file:
            alarm = None if threshold is None else int(value >= threshold)
            row: Row = {"path": path, "label": label, "score": float(value), "alarm": alarm}
            yield row | ({"peak_frame": int(frames.argmax()) + 1} if self.manifest.medium == "video" else {})

    def mistakes(self) -> list[Mistake]:
        """The videos or stills that cost the most AUC: ranks need no threshold, so they suit every scorer."""
        if not (arrays := saved_arrays(self.run, "id", "label", "offsets", "score")):
            return []
        ids, labels, offsets, score = arrays
        marked = self.run.prediction("truth")
        truth = np.repeat(labels != NORMAL, np.diff(offsets)) if marked is None else marked.astype(bool)
        if truth.all() or not truth.any():
            return []
        normal, anomalous = np.sort(score[~truth]), np.sort(score[truth])
        outranked = 1 - np.searchsorted(normal, score, side="right") / len(normal)
        outranking = np.searchsorted(anomalous, score, side="left") / len(anomalous)
        scaled = (score - score.min()) / (np.ptp(score) or 1)
        videos = [slice(start, stop) for start, stop in pairwise(offsets)]
        are_stills = self.run.record["medium"] == "image"
        units, usual = ("pictures", "normal picture") if are_stills else ("frames", "normal frames")
        kinds = (
            (truth, outranked, "anomaly scored too low", f"{{:.0%}} of normal {units} score higher"),
            (~truth, outranking, f"{usual} scored too high", f"{{:.0%}} of anomalous {units} score lower"),
        )
        mistakes = []
        for frames, share, answer, detail in kinds:
            severity = np.array([share[video][frames[video]].sum() / max(frames[video].sum(), 1) for video in videos])
            for n in worst(severity.round(2), WORST // 2):
                curve = None if are_stills else (scaled[videos[n]], truth[videos[n]])
                mistakes.append(Mistake(str(ids[n]), str(labels[n]), answer, detail.format(severity[n]), curve))
        return mistakes

    def heat_maps(self) -> list[tuple[str, str, str, HeatMap]]:
        """The highest of each kind of anomaly in turn, and then the highest normal files."""
        if not (arrays := saved_arrays(self.run, "worst_heat", "worst_frame")):
            return []
        (heat, frames), rows, seen = arrays, list(self.rows()), Counter[object]()
        order, turn = sorted(range(len(rows)), key=lambda n: -rows[n]["score"]), {}
        for n in order:
            turn[n] = seen[rows[n]["label"]] = seen[rows[n]["label"]] + 1
        abnormal = sorted((n for n in order if rows[n]["label"] != NORMAL), key=turn.__getitem__)
        found = []
        for n in [*abnormal[:_ABNORMAL_MAPS], *[n for n in order if rows[n]["label"] == NORMAL][:_NORMAL_MAPS]]:
            path, label, score = str(rows[n]["path"]), str(rows[n]["label"]), rows[n]["score"]
            text = f"score {score:.3g}, {'alarm' if rows[n]['alarm'] else 'no alarm'}"
            text += f", at frame {frames[n] + 1}" if self.manifest.medium == "video" else ""
            threshold = self.run.record["chosen"]["threshold"]
            found.append((path, label, text, HeatMap(heat[n], score, threshold, int(frames[n]))))
        return found

    def tradeoff(self) -> np.ndarray | None:
        points = self.run.prediction("tradeoff")
        return points if points is not None and len(points) > 1 else None

    def chance(self, metric: str) -> float | None:
        if metric != "ap":
            return 50.0 if "auc" in metric else None
        return 100 * float(units[1].mean()) if (units := self._units()) else None

    def without(self, ids: Collection[str]) -> list[Score]:
        from sklearn.metrics import average_precision_score, roc_auc_score

        if not (units := self._units(ids)):
            return []
        score, truth, files = units
        metrics = {"auc": roc_auc_score, "ap": average_precision_score}
        if truth.all() or not truth.any():
            reason = "the files that are left lack normal or anomalous ones"
            return [Score(name, None, 1, files, note=reason) for name in metrics]
        note = "of the seeds' mean score" if self.run.record["scores"][0]["seeds"] > 1 else ""
        return [Score(name, 100 * float(metric(truth, score)), 1, files, note=note) for name, metric in metrics.items()]

    def _units(self, left_out: Collection[str] = ()) -> tuple[np.ndarray, np.ndarray, int] | None:
        """The score and truth of each frame, or of each file where frames have no truth, and the number of files."""
        if not (arrays := saved_arrays(self.run, "id", "label", "offsets", "score")):
            return None
        ids, labels, offsets, score = arrays
        kept = np.array([path not in left_out for path in ids])
        if (truth := self.run.prediction("truth")) is not None:
            frames = kept.repeat(np.diff(offsets))
            return score[frames], truth[frames].astype(bool), int(kept.sum())
        return self._file_scores(score, offsets)[kept], labels[kept] != NORMAL, int(kept.sum())

    def _file_scores(self, score: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The scores that the table ranks, where it is scored by video. Otherwise each file's highest."""
        ranked = self.run.prediction("video_score")
        return np.maximum.reduceat(score, offsets[:-1]) if ranked is None else ranked
