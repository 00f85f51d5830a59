"""The row `best` under cross-validation, put together from the rows that each fold chose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from framewake.datasets import Manifest
from framewake.store.runs import Run, score_record
from framewake.tasks import task_named
from framewake.tasks.base import joined


@dataclass(frozen=True)
class _RunInMemory(Run):
    values: dict[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray | None] = field(default_factory=dict)

    @cached_property
    def record(self) -> dict[str, Any]:
        return self.values

    def prediction(self, name: str) -> np.ndarray | None:
        return self.arrays.get(name)


def seen_from_fold(run: Run, place: int) -> Run:
    """A run whose record has the validation figures of one fold alone."""
    folds = run.record.get("folds")
    return _RunInMemory(run.folder, run.record | folds[place]) if folds else run


def combined_run(final: Run, chosen: Sequence[Run], manifest: Manifest) -> Run:
    """`final`, with the answers of the run that was `chosen` for each fold, and their scores."""
    names = ("id", "label", "predicted", "probability", "fold")
    saved = [{name: np.asarray(run.prediction(name)) for name in names} for run in chosen]
    seeds, parts = min(len(arrays["predicted"]) for arrays in saved), []
    for arrays, fold in zip(saved, np.unique(saved[0]["fold"]), strict=True):
        own = {name: values[..., arrays["fold"] == fold] for name, values in arrays.items()}
        parts.append({name: values[:seeds] if values.ndim == 2 else values for name, values in own.items()})
    answers = joined(parts) | {"classes": np.asarray(final.prediction("classes"))}
    task = task_named(final.record["task"], final.record["medium"])
    is_weighted = any(each["headline"] and each["metric"] != "accuracy" for each in final.record["scores"])
    found = task.scores(answers, manifest.items, [f"{len(chosen)}-fold cross-validation"], is_weighted=is_weighted)
    replicates = {f"replicates/{n}": score.replicates for n, score in enumerate(found)}
    record = final.record | {"scores": [score_record(score) for score in found]}
    return _RunInMemory(final.folder, record, answers | replicates)
