"""The work that one file needs, whether it is for a store, a check or a prediction."""

from collections import Counter
from collections.abc import Callable
from math import ceil
from pathlib import Path

from framewake.recipe import Augmented, Clips, Recipe, Spaced, Strided
from framewake.store.ledger import Coverage
from framewake.store.rows import Job, row_key
from framewake.store.schema import tables

_NOTHING = Coverage(())


def job_for(
    recipe: Recipe, content: str, path: Path, *, views: int = 0, length: int = 0, stored: Coverage = _NOTHING
) -> Job | None:
    """What is not yet `stored` of a file with this many views and frames; None where nothing is missing."""
    main = next(iter(tables(recipe)))
    if recipe.has_frame_rows:
        complete = stored.is_complete(main, content)
        return None if complete else Job(content, path, present=stored.positions(main, content), length=length)

    def absent(table: str, count: int) -> tuple[int, ...]:
        return tuple(view for view in range(count) if not stored.is_complete(table, row_key(content, view)))

    if isinstance(recipe.sampling, Clips):
        clean, missing = False, absent(main, max(views, 1))
    else:
        clean = not stored.is_complete(main, content)
        missing = absent("trajectories", views) if isinstance(recipe.sampling, Augmented) else ()
    return Job(content, path, clean, missing) if clean or missing else None


def stored_test(recipe: Recipe, stored: Coverage) -> Callable[[str, int], bool]:
    """Whether `job_for` would give None for a content and its views. It is quick enough for a million files."""
    main, has = next(iter(tables(recipe))), stored.is_complete
    if isinstance(recipe.sampling, Clips):
        return lambda content, views: all(has(main, row_key(content, view)) for view in range(max(views, 1)))
    if isinstance(recipe.sampling, Augmented):
        return lambda content, views: (
            has(main, content) and (not views or all(has("trajectories", row_key(content, n)) for n in range(views)))
        )
    return lambda content, views: has(main, content)


def job_keys(recipe: Recipe, job: Job) -> list[tuple[str, str]]:
    """The tables and keys that a job adds to."""
    main = next(iter(tables(recipe)))
    views = [("trajectories" if main == "clean" else main, row_key(job.hash, view)) for view in job.views]
    return [(main, job.hash), *views] if job.clean or recipe.has_frame_rows else views


def job_rows(recipe: Recipe, job: Job) -> Counter[str]:
    """The rows that a job adds to each table."""
    main = next(iter(tables(recipe)))
    match recipe.sampling:
        case Strided(stride):
            return Counter({main: max(ceil(job.length / stride) - len(job.present), 1)})
        case Spaced(frames):
            return Counter({main: max(min(frames, job.length) - len(job.present), 1)})
        case Clips():
            return Counter({main: len(job.views)})
        case _:
            return +Counter({main: int(job.clean), "trajectories": len(job.views)})
