"""Full batches across files, with results handed back in the order of the work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from framewake.extract.runner import Arrays, Piece, Runner
from framewake.recipe import Recipe
from framewake.store import Rows, Skipped

Encoded = tuple[Recipe, Rows | Skipped]


@dataclass(frozen=True)
class Work:
    """Frames to encode, and how the arrays of each piece become rows."""

    pieces: Sequence[Piece]
    finish: Callable[[list[Arrays]], Iterable[Encoded]]


def run_batched(works: Iterable[Work], runner: Runner, advance: Callable[[int], None]) -> Iterator[Encoded]:
    """Holds about two batches a stream and one work at a time, however many works there are."""
    unfinished: deque[tuple[list[int], Callable[[list[Arrays]], Iterable[Encoded]]]] = deque()

    def pieces() -> Iterator[Piece]:
        for work in works:
            unfinished.append((list(map(len, work.pieces)), work.finish))
            yield from work.pieces

    parts: deque[Arrays] = deque()  # a batch may cut a piece, but never joins two
    available = 0

    def finished() -> Iterator[Encoded]:
        nonlocal available
        while unfinished and sum(unfinished[0][0]) <= available:
            lengths, finish = unfinished.popleft()
            available -= sum(lengths)
            yield from finish([_take_piece(parts, frames) for frames in lengths])

    # Each stream has its next batch to go on with, while this thread stores a finished one.
    for batch in _results(map(runner.start, runner.batches(pieces())), ahead=2 * runner.streams.count - 1):
        parts.extend(batch)
        frames = sum(map(_frames, batch))
        available += frames
        advance(frames)
        yield from finished()
    yield from finished()


def _results(passes: Iterable[Callable[[], list[Arrays]]], *, ahead: int) -> Iterator[list[Arrays]]:
    started: deque[Callable[[], list[Arrays]]] = deque()
    for result in passes:
        started.append(result)
        if len(started) > ahead:
            yield started.popleft()()
    for result in started:
        yield result()


def _frames(arrays: Arrays) -> int:
    return len(next(iter(arrays.values())))


def _take_piece(parts: deque[Arrays], frames: int) -> Arrays:
    """The parts are copied, so that a kept row does not hold a whole batch in memory."""
    taken = []
    while frames:
        taken.append(parts.popleft())
        frames -= _frames(taken[-1])
    return {name: np.concatenate([part[name] for part in taken]) for name in taken[0]}
