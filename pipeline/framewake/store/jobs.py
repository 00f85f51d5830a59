"""What passes between an encoder and a store: the work that a file needs, and the rows that come of it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np

from framewake.files import hash_value
from framewake.recipe import Clips, Recipe, Spaced, Strided
from framewake.store.ledger import Coverage
from framewake.store.schema import table_of

_NOTHING = Coverage()


@dataclass(frozen=True)
class Job:
    """What a store lacks of one file."""

    hash: str
    path: Path
    clean: bool = False  # images: the row of the unchanged image
    views: tuple[int, ...] = ()  # images: schedules; clips: views, of which 0 is centred
    present: frozenset[int] = frozenset()  # frames: the positions that are stored already
    length: int = 0  # frames: the video's number of frames

    @property
    def keys(self) -> list[str]:
        """Those of the rows that it adds."""
        return [row_key(self.hash, view) for view in self.views] or [self.hash]


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of one key. Only a video has more than one; `last` marks the piece that holds its end."""

    key: str
    arrays: dict[str, np.ndarray]  # each has a leading row axis
    first: int = 0
    last: bool = True


@dataclass(frozen=True)
class Skipped:
    """Content that cannot be decoded."""

    hash: str
    reason: str


def row_key(content_hash: str, view: int) -> str:
    return f"{content_hash}/{view}"


def text_key(text: str) -> str:
    return hash_value(text)


def job_for(
    recipe: Recipe, content: str, path: Path, *, views: int = 0, length: int = 0, stored: Coverage = _NOTHING
) -> Job | None:
    """What is not yet `stored` of a file with this many views and frames; None where nothing is missing."""
    if table_of(recipe).has_views:
        missing = tuple(view for view in _views(recipe, views) if not stored.is_complete(row_key(content, view)))
        return Job(content, path, views=missing) if missing else None
    if stored.is_complete(content):
        return None
    if recipe.has_frame_rows:
        return Job(content, path, present=stored.positions(content), length=length)
    return Job(content, path, clean=True)


def _views(recipe: Recipe, count: int) -> range:
    """Every clip has its plain view, which is number 0."""
    return range(max(count, isinstance(recipe.sampling, Clips)))


def stored_test(recipe: Recipe, stored: Coverage) -> Callable[[str, int], bool]:
    """Whether `job_for` would give None for a content and its views. It is quick enough for a million files."""
    if table_of(recipe).has_views:
        return lambda content, views: all(stored.is_complete(row_key(content, view)) for view in _views(recipe, views))
    return lambda content, views: stored.is_complete(content)


def job_rows(recipe: Recipe, job: Job) -> int:
    """The number of rows that a job adds."""
    match recipe.sampling:
        case Strided(stride):
            return max(ceil(job.length / stride) - len(job.present), 1)
        case Spaced(frames):
            return max(min(frames, job.length) - len(job.present), 1)
        case _:
            return len(job.views) or 1
