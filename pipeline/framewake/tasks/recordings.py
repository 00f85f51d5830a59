"""Finding actions in a long recording, with a model that labels clips.

The recording is divided at its pauses and cuts. A window of the clips' usual length slides over each part, and each
frame takes the answer of the windows that cover it. Only one window's frames are held at a time.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import add

import numpy as np

from framewake.store import Batch
from framewake.tasks.answers import INTERVAL_COLUMNS, Answerer, NewFile, Row
from framewake.vectors import unit_length

COLUMNS = (*INTERVAL_COLUMNS, "label")
MOST_CLIPS = 1024  # that a profile remembers
_HOPS = 4  # windows that cover a frame
_ABOVE_CHANCE = 0.05  # of the way to 1: the default for the least probability of an action
_NONE = -1
_PAUSE_SECONDS = (0.5, 0.9)  # the bounds of the shortest pause, which is a third of a window
_FEWEST_MOVES = 3  # a cut or a twitch has fewer
_LEAST_REST, _MOST_REST = 0.15, 0.15  # around a stretch: in seconds, and as a share of a window
_SHORTEST_RUN = 0.75  # of a window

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
    """An encoded frame. It stands for the original frames that are nearest to it."""

    arrays: Batch
    frames: range
    times: tuple[float, float]  # of the first and the last of those
    votes: np.ndarray | float = 0.0  # for each class, and last for none of them
    weight: float = 0.0


@dataclass
class _Run:
    """Consecutive frames that get one answer."""

    frames: range
    times: tuple[float, float]
    shares: np.ndarray  # the sum of the frames' shares of the votes
    count: int = 1

    def __add__(self, later: "_Run") -> "_Run":
        frames, times = range(self.frames.start, later.frames.stop), (self.times[0], later.times[1])
        return _Run(frames, times, self.shares + later.shares, self.count + later.count)

    def label(self, least: float) -> int:
        shares = self.shares / self.count
        best = int(shares[:-1].argmax())
        return best if shares[-1] < 0.5 and shares[best] > least * (1 - shares[-1]) else _NONE


def interval_answerer(
    classify: Classify, classes: Sequence[str], profile: ClipProfile, threshold: float | None
) -> Answerer:
    """A pause gets no row, nor does a stretch with none of the classes, or whose probability is under `threshold`."""
    least = 1 / len(classes) + _ABOVE_CHANCE * (1 - 1 / len(classes)) if threshold is None else threshold
    shortest = _SHORTEST_RUN * int(profile.frames)

    def answer(file: NewFile) -> list[Row]:
        rows: list[Row] = []
        stretches = active_stretches(file.moves, float(profile.frames * profile.period), file.rate)
        for (stretch, _), shot in groupby(_placed(_frames(file), stretches, profile), lambda pair: pair[0]):
            if stretch is None:
                continue
            for run in _runs(_voted((frame for _, frame in shot), classify, len(classes), profile), least, shortest):
                moves = np.diff(np.searchsorted(file.moves, run.times, side="right"))[0]
                if (label := run.label(least)) != _NONE and moves >= _FEWEST_MOVES and 3 * run.count >= profile.frames:
                    score = float(run.shares[label]) / run.count
                    values = run.frames.start + 1, run.frames.stop, *run.times, score, classes[label]
                    rows.append(dict(zip(COLUMNS, values, strict=True)))
        return rows

    return Answerer(answer, float(profile.period))


def active_stretches(moves: np.ndarray, window: float, rate: float) -> np.ndarray:
    """`(n, 2)`: the seconds at which each stretch between pauses starts and ends. `moves` holds the times of movement.

    Clips begin and end at rest, so a stretch that is shorter than their `window` takes in a little of its pauses.
    """
    pause = max(np.clip(window / 3, *_PAUSE_SECONDS), 2.5 / rate)  # a time lapse has seconds between its frames
    steps = np.diff(moves, prepend=-np.inf, append=np.inf)
    moves = moves[np.minimum(steps[:-1], steps[1:]) <= pause / 2]  # a lone jump, as at a cut, does not end a pause
    groups = [
        each for each in np.split(moves, np.flatnonzero(np.diff(moves) > pause) + 1) if len(each) >= _FEWEST_MOVES
    ]
    stretches = np.array([(each[0], each[-1]) for each in groups]).reshape(-1, 2)
    wanted = ((window - np.diff(stretches)) / 2).clip(_LEAST_REST, max(window * _MOST_REST, _LEAST_REST))
    gaps = np.concatenate([[np.inf], stretches[1:, 0] - stretches[:-1, 1], [np.inf]])
    room = np.stack([gaps[:-1], gaps[1:]], axis=1)[: len(stretches)] / 3
    return np.asarray(stretches + np.minimum(np.maximum(wanted, 1.1 / rate), room) * (-1, 1))


def _placed(
    frames: Iterable[_Frame], stretches: np.ndarray, profile: ClipProfile
) -> Iterator[tuple[tuple[int | None, int], _Frame]]:
    """Each frame with the numbers of its stretch, which is None in a pause, and of its shot."""
    shot, before, edges = 0, None, stretches.ravel()
    for frame in frames:
        feature = unit_length(frame.arrays["features"])
        shot += before is not None and bool(1 - before @ feature > profile.cut)
        before = feature
        stretch, is_inside = divmod(int(np.searchsorted(edges, frame.arrays["time"])), 2)
        yield (stretch if is_inside else None, shot), frame


def _runs(shot: Iterable[_Frame], least: float, shortest: float) -> Iterator[_Run]:
    """Runs of one label. One that has fewer frames than `shortest` is no action, and joins its neighbour."""
    single = (_Run(frame.frames, frame.times, np.asarray(frame.votes) / frame.weight) for frame in shot)
    runs = (reduce(add, same) for _, same in groupby(single, lambda run: run.label(least)))
    held = next(runs)
    for run in runs:
        if min(held.count, run.count) < shortest or held.label(least) == run.label(least):
            held += run
        else:
            yield held
            held = run
    yield held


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


def _frames(file: NewFile) -> Iterator[_Frame]:
    encoded = (
        {name: values[n] for name, values in piece.items()} for piece in file.pieces for n in range(len(piece["frame"]))
    )
    arrays, start, seconds = next(encoded), 0, 0.0
    while True:
        following, number, time = next(encoded, None), int(arrays["frame"]), float(arrays["time"])
        stop = max(file.length, number + 1)
        if following:
            gap = int(following["frame"]) - number
            stop, seconds = number + gap // 2 + 1, (float(following["time"]) - time) / gap
        yield _Frame(
            arrays, range(start, stop), (time + seconds * (start - number), time + seconds * (stop - 1 - number))
        )
        if not following:
            return
        arrays, start = following, stop


def _steps(features: np.ndarray) -> np.ndarray:
    """`(..., T, C)` → `(..., T − 1)`."""
    unit = unit_length(features)
    return np.asarray(1 - (unit[..., 1:, :] * unit[..., :-1, :]).sum(axis=-1)).clip(min=0)
