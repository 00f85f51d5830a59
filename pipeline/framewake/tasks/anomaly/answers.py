"""The rows that `predict` gives for a new video or still."""

from collections.abc import Iterator

import numpy as np

from framewake.store import Batch
from framewake.stretches import true_stretches
from framewake.tasks.anomaly.model import Scorer
from framewake.tasks.anomaly.videos import frame_spans
from framewake.tasks.answers import NewFile, Row

STILL_COLUMNS, FRAME_COLUMNS = ("score", "alarm"), ("frame", "time", "score")
INTERVAL_COLUMNS = ("start_frame", "end_frame", "start_time", "end_time", "score")


def still_answer(model: Scorer, file: NewFile, threshold: float) -> list[Row]:
    score = float(model.predict(file.pieces).mean(axis=0).astype(np.float32)[0])
    return [{"score": score, "alarm": int(score >= threshold)}]


def video_answer(model: Scorer, file: NewFile, threshold: float | None) -> list[Row]:
    """A row for each frame or, with a threshold, for each run of frames that reach it."""
    clock = []

    def pieces() -> Iterator[Batch]:
        for piece in file.pieces:
            clock.append((piece["frame"], piece["time"]))
            yield piece

    stored = model.predict(pieces()).mean(axis=0).astype(np.float32)
    frame, time = map(np.concatenate, zip(*clock, strict=True))
    scores = every_frame(stored, frame, file.length)
    times = _frame_times(frame, time, len(scores)).tolist()
    if threshold is None:
        return [{"frame": n + 1, "time": times[n], "score": score} for n, score in enumerate(scores.tolist())]
    return [
        {"start_frame": start, "end_frame": end, "start_time": times[start - 1], "end_time": times[end - 1]}
        | {"score": float(scores[start - 1 : end].max())}
        for start, end in find_intervals(scores, threshold)
    ]


def every_frame(scores: np.ndarray, frame: np.ndarray, length: int = 0) -> np.ndarray:
    """Give each of a video's `length` frames the score of the nearest stored one. `frame` holds their numbers.

    Without `length`, the result ends at the last stored frame.
    """
    return scores.repeat(np.diff(frame_spans(frame, length)))


def find_intervals(scores: np.ndarray, threshold: float) -> list[tuple[int, int]]:
    """The runs of frames that score `threshold` or more: 1-based and inclusive, as in a manifest."""
    return [(start + 1, stop) for start, stop in true_stretches(scores >= threshold).tolist()]


def _frame_times(frame: np.ndarray, time: np.ndarray, length: int) -> np.ndarray:
    """Encoded frames have true timestamps. The others are interpolated, and at the ends follow the mean rate."""
    period = (time[-1] - time[0]) / max(frame[-1] - frame[0], 1)
    every = np.arange(length)
    return np.interp(every, frame, time) + period * (every - every.clip(frame[0], frame[-1]))
