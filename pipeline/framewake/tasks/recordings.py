"""Finding actions in a long recording, with a model that labels clips.

A window of the clips' usual length slides over the recording and never crosses a cut. Each frame takes the answer of
the windows that cover it. Only one window's frames are held at a time.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from framewake.store import Batch
from framewake.tasks.answers import INTERVAL_COLUMNS, Answerer, NewFile, Row
from framewake.vectors import unit_length

COLUMNS = (*INTERVAL_COLUMNS, "label")
MOST_CLIPS = 1024  # that a profile remembers
_HOPS = 4  # windows that cover a frame
_ABOVE_CHANCE = 0.05  # of the way to 1: the default for the least probability of an action
_NONE = -1

Classify = Callable[[Batch], np.ndarray]  # one clip → its probabilities, `(classes,)`


@dataclass(frozen=True)
class ClipProfile:
    """What the known clips are like. Distances are 1 − cosine, between pooled features."""

    frames: np.ndarray  # () in a clip
    period: np.ndarray  # () seconds between them
    cut: np.ndarray  # () the distance between two frames from which they are of different shots
    stillness: np.ndarray  # () the mean distance between frames under which nothing happens
    means: np.ndarray  # (n, C) float16
    likeness: np.ndarray  # () the cosine to the nearest of them under which a window shows something else

    @classmethod
    def of(cls, features: np.ndarray, times: np.ndarray, labels: Sequence[str]) -> "ClipProfile":
        """From `(n, T, C)` and `(n, T)`. Its limits are generous: a new room or person is no reason to decline."""
        frames, means = features.shape[1], unit_length(unit_length(features).mean(axis=1))
        steps = _steps(features) if frames > 1 else np.zeros((len(features), 1))
        others = np.where(np.array(labels)[:, None] == np.array(labels), np.nan, means @ means.T)
        others = np.zeros((1, 1)) if np.isnan(others).all() else others
        usual_step = float(np.quantile(steps, 0.98))
        values = (
            frames,
            np.median(np.ptp(times, axis=1)) / (frames - 1) if frames > 1 else 0.5,
            max(np.sqrt(usual_step * max(1 - np.nanmedian(others), 0)), 1.5 * usual_step) if frames > 1 else 2,
            0.25 * np.quantile(steps.mean(axis=1), 0.02),
            means.astype(np.float16),
            0.5 * np.quantile(np.nanmax(others, axis=1), 0.05),
        )
        return cls(*map(np.asarray, values))

    def declines(self, features: np.ndarray) -> bool:
        """For a window's `(T, C)`."""
        is_still = len(features) > 1 and _steps(features).mean() < self.stillness
        return bool(is_still or (self.means @ unit_length(unit_length(features).mean(axis=0))).max() < self.likeness)


@dataclass
class _Frame:
    arrays: Batch
    votes: np.ndarray | float = 0.0  # for each class, and last for none of them
    weight: float = 0.0


def interval_answerer(
    classify: Classify, classes: Sequence[str], profile: ClipProfile, threshold: float | None
) -> Answerer:
    """A stretch with none of the classes, or whose probability is under `threshold`, gets no row."""
    least = 1 / len(classes) + _ABOVE_CHANCE * (1 - 1 / len(classes)) if threshold is None else threshold

    def answer(file: NewFile) -> list[Row]:
        frames = (
            _Frame({name: values[n] for name, values in piece.items()})
            for piece in file.pieces
            for n in range(len(piece["frame"]))
        )
        judged = (
            each
            for _, shot in groupby(_by_shot(frames, profile), lambda pair: pair[0])
            for each in _voted((frame for _, frame in shot), classify, len(classes), profile)
        )
        rows: list[Row] = []
        for label, spans in groupby(_spans(judged, file.length), lambda span: _label(span[0], least)):
            run = iter(spans)
            first = last = next(run)
            total, count = float(first[0][label]), 1
            for last in run:
                total, count = total + float(last[0][label]), count + 1
            if label != _NONE:
                (_, start, _, start_time, _), (_, _, stop, _, end_time) = first, last
                values = start + 1, stop, start_time, end_time, total / count, classes[label]
                rows.append(dict(zip(COLUMNS, values, strict=True)))
        return rows

    return Answerer(answer, float(profile.period))


def _label(shares: np.ndarray, least: float) -> int:
    best = int(shares[:-1].argmax())
    return best if shares[-1] < 0.5 and shares[best] >= least * (1 - shares[-1]) else _NONE


def _by_shot(frames: Iterable[_Frame], profile: ClipProfile) -> Iterator[tuple[int, _Frame]]:
    shot, before = 0, None
    for frame in frames:
        feature = unit_length(frame.arrays["features"])
        shot += before is not None and bool(1 - before @ feature > profile.cut)
        before = feature
        yield shot, frame


def _voted(shot: Iterable[_Frame], classify: Classify, classes: int, profile: ClipProfile) -> Iterator[_Frame]:
    """Each frame, once no further window will cover it. A shot that is shorter than a window repeats its frames."""
    length, window, unjudged = int(profile.frames), deque[_Frame](), 0

    def vote() -> None:
        taken = (2 * np.arange(length) + 1) * len(window) // (2 * length)
        clip = {name: np.stack([window[n].arrays[name] for n in taken])[None] for name in window[0].arrays}
        votes = np.eye(classes + 1)[-1] if profile.declines(clip["features"][0]) else np.append(classify(clip), 0)
        for place, frame in enumerate(window):
            weight = min(place + 1, len(window) - place)  # a window says most about its middle
            frame.votes, frame.weight = frame.votes + weight * votes, frame.weight + weight

    for frame in shot:
        if len(window) == length:
            yield window.popleft()
        window.append(frame)
        unjudged += 1
        if len(window) == length and unjudged >= max(length // _HOPS, 1):
            vote()
            unjudged = 0
    if unjudged:
        vote()
    yield from window


def _spans(frames: Iterator[_Frame], length: int) -> Iterator[tuple[np.ndarray, int, int, float, float]]:
    """Each frame's shares of the votes, and the original frames that are nearest to it: as a slice, and as times."""
    frame, start, seconds = next(frames), 0, 0.0
    while True:
        following, number, time = next(frames, None), int(frame.arrays["frame"]), float(frame.arrays["time"])
        stop = max(length, number + 1)
        if following:
            gap = int(following.arrays["frame"]) - number
            stop, seconds = number + gap // 2 + 1, (float(following.arrays["time"]) - time) / gap
        times = time + seconds * (start - number), time + seconds * (stop - 1 - number)
        yield np.asarray(frame.votes) / frame.weight, start, stop, *times
        if not following:
            return
        frame, start = following, stop


def _steps(features: np.ndarray) -> np.ndarray:
    """`(..., T, C)` → `(..., T − 1)`."""
    unit = unit_length(features)
    return np.asarray(1 - (unit[..., 1:, :] * unit[..., :-1, :]).sum(axis=-1)).clip(min=0)
