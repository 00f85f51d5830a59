"""The rows that `predict` gives for a new video or still."""

from collections.abc import Iterable, Iterator

import numpy as np

from framewake.runtime.answers import still_rows
from framewake.store import Batch
from framewake.stretches import true_stretches
from framewake.tasks.anomaly.model import Scorer
from framewake.tasks.anomaly.videos import frame_spans
from framewake.tasks.answers import HeatMap, NewFile, Row, frame_times, interval_row

FRAME_COLUMNS = ("frame", "time", "score")


def _scored(model: Scorer, pieces: Iterable[Batch], locates: bool) -> tuple[np.ndarray, np.ndarray | None]:
    scores, heat = model.locate(pieces) if locates else (model.predict(pieces), None)
    return scores.mean(axis=0).astype(np.float32), heat


def still_answer(model: Scorer, file: NewFile, threshold: float, locates: bool) -> list[Row]:
    [score], heat = _scored(model, file.pieces, locates)
    return still_rows(file, float(score), heat, threshold)


def video_answer(model: Scorer, file: NewFile, threshold: float, intervals: bool, locates: bool) -> list[Row]:
    """A row for each frame or, with `intervals`, for each run of frames that reach the threshold."""
    timestamps = []

    def pieces() -> Iterator[Batch]:
        for piece in file.pieces:
            timestamps.append((piece["frame"], piece["time"]))
            yield piece

    stored, heat = _scored(model, pieces(), locates)
    frame, time = map(np.concatenate, zip(*timestamps, strict=True))
    nearest = every_frame(np.arange(len(stored)), frame, file.length)
    scores, times = stored[nearest].astype(np.float64), frame_times(frame, time, len(nearest))
    alarms = [range(start, stop) for start, stop in true_stretches(scores >= threshold).tolist()]
    rate = float(np.clip((len(times) - 1) / np.ptp(times), 1, 60)) if np.ptp(times) else 25
    for alarm in alarms if locates else ():
        worst = nearest[alarm.start + scores[alarm.start : alarm.stop].argmax()]
        own = None if heat is None else heat[worst]
        file.heat_maps.append(HeatMap(own, float(stored[worst]), threshold, int(frame[worst]), alarm, rate))
    if intervals:
        return [interval_row(alarm, times, scores[alarm.start : alarm.stop].max()) for alarm in alarms]
    return [{"frame": n + 1, "time": float(times[n]), "score": score} for n, score in enumerate(scores.tolist())]


def every_frame(values: np.ndarray, frame: np.ndarray, length: int = 0) -> np.ndarray:
    """Give each of a video's `length` frames the value of the nearest stored one. `frame` holds their numbers.

    Without `length`, the result ends at the last stored frame.
    """
    return values.repeat(np.diff(frame_spans(frame, length)))
