"""Which feature rows make up each training batch: queries, and supports of the same class.

A sampler's `batches` are endless, and with one seed every method meets the same images or videos in the same order.
Its `epoch_size` is the queries in one pass over the data, and `class_shares` says how often each class is a target.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from framewake.methods.seq.settings import Training

NO_CLASS = -1  # a window that is partly anomalous, or may be; it is not aligned


@dataclass(frozen=True)
class Batch:
    """Row numbers for B queries of T steps, with N supports each."""

    queries: np.ndarray  # (B, T)
    targets: np.ndarray  # (B, T) the class of each step
    clean: np.ndarray  # (B, 1), or (B, 0) where clean features are not trained on beside the queries
    supports: np.ndarray  # (B, N, T)
    aligned: np.ndarray  # (B,) False where the query has no support, and `supports` only fills its place


class SupportPool:
    """Draws, for a sequence, others of its class that come from other images or videos."""

    def __init__(self, classes: np.ndarray, owners: np.ndarray) -> None:
        # Sorted by class and then owner, a sequence's candidates are its class's range less its owner's.
        keys = classes * (owners.max() + 1) + owners
        self._order = np.argsort(keys, kind="stable")
        self._class_start, class_stop = (np.searchsorted(classes[self._order], classes, s) for s in ("left", "right"))
        self._own_start, own_stop = (np.searchsorted(keys[self._order], keys, s) for s in ("left", "right"))
        self._own_size = own_stop - self._own_start
        self.candidates = np.where(classes == NO_CLASS, 0, class_stop - self._class_start - self._own_size)

    def draw(self, queries: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
        """`(B,)` → `(B, count)`. A support repeats only where there are too few; a query with none gets itself."""
        available = self.candidates[queries]
        picks = np.zeros((len(queries), count), np.int64)
        for n in range(count):
            pick = generator.integers(np.maximum(available - n, 1))
            for taken in np.sort(picks[:, :n], axis=1).T:
                pick += pick >= taken
            picks[:, n] = np.where(n < available, pick, picks[np.arange(len(queries)), n % np.maximum(available, 1)])
        place = self._class_start[queries, None] + picks
        place += (place >= self._own_start[queries, None]) * self._own_size[queries, None]
        return np.where(available[:, None] > 0, self._order.take(place, mode="clip"), queries[:, None])


def _generators(seed: int) -> list[np.random.Generator]:
    """Streams for the order, the views and the supports, so that drawing more of one leaves the others alone."""
    return np.random.default_rng(seed).spawn(3)


def _shuffled(count: int, size: int, generator: np.random.Generator) -> Iterator[np.ndarray]:
    """Batches of `size` from one shuffle of `range(count)` after another."""
    waiting = np.empty(0, np.int64)
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, generator.permutation(count)])
        yield waiting[:size]
        waiting = waiting[size:]


class TrajectorySampler:
    """Each item's rows are its clean feature, if it has one, and then `schedules` trajectories of `steps` each."""

    def __init__(self, labels: np.ndarray, schedules: int, steps: int, *, has_clean: bool) -> None:
        self._labels, self._schedules, self._steps, self._clean_rows = labels, schedules, steps, int(has_clean)
        self._pool = SupportPool(labels, np.arange(len(labels)))
        self.rows_per_item = self._clean_rows + schedules * steps
        self.epoch_size = len(labels)

    def class_shares(self, classes: int) -> np.ndarray:
        return np.bincount(self._labels, minlength=classes) / len(self._labels)

    def batches(self, training: Training, seed: int) -> Iterator[Batch]:
        order, views, supports = _generators(seed)
        size, steps, shuffler = training.batch_size, training.steps, np.random.default_rng([seed, 1])
        kept = np.linspace(0, self._steps - 1, steps).round().astype(np.int64)
        kept += self._steps - 1 - kept[-1] if training.from_end else 0
        for items in _shuffled(len(self._labels), size, order):
            if training.inputs == "clean":
                within = np.zeros((size, 1), np.int64)
            elif training.inputs == "unordered":
                schedule = views.integers(self._schedules, size=(size, steps))
                within = self._clean_rows + schedule * self._steps + views.choice(kept, (size, steps))
            else:
                within = self._clean_rows + views.integers(self._schedules, size=(size, 1)) * self._steps + kept
            first = items[:, None] * self.rows_per_item
            # The supports share the query's schedule.
            others = self._pool.draw(items, training.supports, supports)[:, :, None] * self.rows_per_item
            queries, others = first + within, others + within[:, None]
            if training.shuffled:
                queries, others = (shuffler.permuted(rows, axis=-1) for rows in (queries, others))
            yield Batch(
                queries=queries,
                targets=self._labels[items, None].repeat(steps, axis=1),
                clean=first[:, : int(training.include_clean)],
                supports=others,
                aligned=self._pool.candidates[items] > 0,
            )


class Windows:
    """Every run of `steps` stored frames in videos whose rows lie end to end. A shorter video repeats its frames."""

    def __init__(self, lengths: np.ndarray, steps: int) -> None:
        self._lengths, self._offsets = lengths, np.cumsum(lengths) - lengths
        self.steps = min(steps, int(lengths.max()))
        self.epoch_size = int(lengths.sum()) // self.steps
        self.counts = np.maximum(lengths - self.steps + 1, 1)  # of each video
        self.first = np.cumsum(self.counts) - self.counts
        self.video = np.repeat(np.arange(len(lengths)), self.counts)

    def rows(self, windows: np.ndarray) -> np.ndarray:
        """Window numbers of any shape → `(..., steps)` row numbers."""
        video = self.video[windows]
        span = np.minimum(self._lengths[video], self.steps)[..., None]
        start = self._offsets[video] + windows - self.first[video]
        return start[..., None] + np.arange(self.steps) * span // self.steps

    def classes(self, targets: np.ndarray) -> np.ndarray:
        """From each row's 0 or 1, each window's: NO_CLASS where its frames disagree."""
        running = np.concatenate([[0], np.cumsum(targets)])
        start = self._offsets[self.video] + np.arange(len(self.video)) - self.first[self.video]
        span = np.minimum(self._lengths[self.video], self.steps)
        anomalous = running[start + span] - running[start]
        return np.select([anomalous == 0, anomalous == span], [0, 1], NO_CLASS)


class WindowSampler:
    """Videos are drawn evenly, whatever their lengths. `targets` is each stored frame's training label."""

    def __init__(self, lengths: np.ndarray, targets: np.ndarray, training: Training) -> None:
        self._lengths, self._offsets, self.targets = lengths, np.cumsum(lengths) - lengths, targets
        self.windows = Windows(lengths, training.steps)
        self.classes = self.windows.classes(targets)
        if training.supervision == "mil":  # any one window of an abnormal video may well be normal
            self.classes[self.classes == 1] = NO_CLASS
        self.pool = SupportPool(self.classes, self.windows.video)
        self.epoch_size = self.windows.epoch_size

    def class_shares(self, classes: int) -> np.ndarray:
        return np.bincount(self.targets, (1 / self._lengths).repeat(self._lengths), classes) / len(self._lengths)

    def batches(self, training: Training, seed: int) -> Iterator[Batch]:
        order, views, supports = _generators(seed)
        bag = training.bag_windows
        for bags in _shuffled(len(self._lengths), max(training.batch_size // bag, 1), order):
            videos = bags.repeat(bag)
            # The windows of a bag come from equal parts of the video.
            position = (np.arange(len(videos)) % bag + views.random(len(videos))) / bag
            windows = self.windows.first[videos] + (position * self.windows.counts[videos]).astype(np.int64)
            queries = self.windows.rows(windows)
            if training.inputs == "unordered":
                queries = self._offsets[videos, None] + views.integers(self._lengths[videos, None], size=queries.shape)
            yield Batch(
                queries=queries,
                targets=self.targets[queries],
                clean=queries[:, :0],
                supports=self.windows.rows(self.pool.draw(windows, training.supports, supports)),
                aligned=self.pool.candidates[windows] > 0,
            )
