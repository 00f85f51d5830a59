"""The work that one file needs, whether it is for a store, a check or a prediction."""

from collections import Counter
from collections.abc import Callable
from math import ceil
from pathlib import Path

from framewake.recipe import Clips, Recipe, Spaced, Strided
from framewake.store.ledger import Coverage
from framewake.store.rows import Job, row_key
from framewake.store.schema import VIEW_TABLES, tables

_NOTHING = Coverage(())


def job_for(
    recipe: Recipe, content: str, path: Path, *, views: int = 0, length: int = 0, stored: Coverage = _NOTHING
) -> Job | None:
    """What is not yet `stored` of a file with this many views and frames; None where nothing is missing."""
    main = next(iter(tables(recipe)))
    if recipe.has_frame_rows:
        complete = stored.is_complete(main, content)
        return None if complete else Job(content, path, present=stored.positions(main, content), length=length)

    if main not in VIEW_TABLES:
        return None if stored.is_complete(main, content) else Job(content, path, clean=True)
    missing = tuple(view for view in _views(recipe, views) if not stored.is_complete(main, row_key(content, view)))
    return Job(content, path, views=missing) if missing else None


def _views(recipe: Recipe, count: int) -> range:
    """Every clip has its plain view, which is number 0."""
    return range(max(count, isinstance(recipe.sampling, Clips)))


def stored_test(recipe: Recipe, stored: Coverage) -> Callable[[str, int], bool]:
    """Whether `job_for` would give None for a content and its views. It is quick enough for a million files."""
    main, has = next(iter(tables(recipe))), stored.is_complete
    if main in VIEW_TABLES:
        return lambda content, views: all(has(main, row_key(content, view)) for view in _views(recipe, views))
    return lambda content, views: has(main, content)


def job_keys(recipe: Recipe, job: Job) -> list[tuple[str, str]]:
    """The tables and keys that a job adds to."""
    main = next(iter(tables(recipe)))
    return [(main, row_key(job.hash, view)) for view in job.views] or [(main, job.hash)]


def job_rows(recipe: Recipe, job: Job) -> Counter[str]:
    """The rows that a job adds to each table."""
    main = next(iter(tables(recipe)))
    match recipe.sampling:
        case Strided(stride):
            return Counter({main: max(ceil(job.length / stride) - len(job.present), 1)})
        case Spaced(frames):
            return Counter({main: max(min(frames, job.length) - len(job.present), 1)})
        case _:
            return Counter({main: len(job.views) or 1})
