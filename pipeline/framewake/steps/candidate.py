"""One backbone in a trial: it encodes some files, and scores them held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from framewake.datasets import Item
from framewake.heads.held_out import best_credits
from framewake.heads.logistic import unit_texts
from framewake.heads.read_outs import read_outs
from framewake.methods.base import PlanningContext
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.stores import backbone_stores, frames_to_encode, missing_rows
from framewake.plan.trial import VIDEO_FRAMES, encoding_time
from framewake.plan.workspace import Workspace
from framewake.recipe import Augmented, Clips, FeatureRequest, Recipe, Spaced, Speeds, Strided
from framewake.steps.extract import encode_missing, prepare_store
from framewake.store import FeatureSet, FeatureStore, Job
from framewake.store.ledger import read_attributes
from framewake.vectors import unit_length


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its stores lie in features/<dataset>.trial/, where a run finds their rows, and DVC does not version them."""

    workspace: Workspace
    keys: dict[str, Any]  # of params.yaml
    resolved: ResolvedDataset  # the dataset under those keys

    @property
    def spec(self) -> str:
        return self.resolved.dataset.backbone[0]

    @property
    def setup(self) -> PlanningContext:
        return self.resolved.setups[self.spec]

    def __str__(self) -> str:
        return "{} at {} × {}".format(self.setup.info.name, *self.setup.info.shape)

    def encode(self, items: Sequence[Item]) -> list[Item]:
        """Store all that a run needs of these files, so that it can reuse them. Gives those that can be read."""
        by_hash, all_missing = {item.hash: item for item in items}, []
        for store in backbone_stores(self.workspace, self.resolved, self.spec):
            recipe = store.recipe
            if isinstance(recipe.sampling, Augmented) or isinstance(recipe.output, Speeds):
                continue
            ids = store.ids if recipe.is_text else {item.id: item.hash for item in items if item.id in store.ids}
            missing = prepare_store(
                self.workspace, self.resolved, replace(store, path=self._path(recipe), ids=ids, views=0)
            )
            if recipe.has_frame_rows:
                missing.jobs = [
                    few for job in missing.jobs if (few := self._few_frames(recipe, job, by_hash[job.hash]))
                ]
            all_missing.append(missing)
        encode_missing(self.workspace, self.resolved, all_missing)
        skipped = read_attributes(all_missing[0].store.path / "skipped")
        return [item for item in items if item.hash not in skipped]

    def _path(self, recipe: Recipe) -> Path:
        return self.workspace.features(f"{self.resolved.name}.trial") / recipe.store_name

    def _positions(self, item: Item) -> np.ndarray:
        """A few of a video's stored frames, evenly spread. Where its anomaly is timed, they show that."""
        frames = _stored_frames(self.setup.pooled.recipe, item)
        shown = np.flatnonzero(sum((start - 1 <= frames) & (frames < end) for start, end in item.intervals))
        among = shown if len(shown) else np.arange(len(frames))
        return np.unique(among[(2 * np.arange(VIDEO_FRAMES) + 1) * len(among) // (2 * VIDEO_FRAMES)])

    def _few_frames(self, recipe: Recipe, job: Job, item: Item) -> Job | None:
        """The job for those frames alone."""
        frames, wanted = _stored_frames(recipe, item), _stored_frames(self.setup.pooled.recipe, item)
        present = job.present.union(np.flatnonzero(~np.isin(frames, wanted[self._positions(item)])).tolist())
        return replace(job, present=present) if len(present) < len(frames) else None

    def features(self, items: Sequence[Item]) -> FeatureSet:
        """The arrays that the closed-form methods read, as far as the dataset's rows ask for them."""
        setup, asked = self.setup, self.resolved.needs(self.spec)
        needs: dict[str, FeatureRequest] = {"features": setup.pooled}
        needs |= {need.recipe.kind: need for need in asked if need.recipe.kind in ("blocks", "text")}
        if isinstance(setup.pooled.recipe.sampling, Clips) and setup.depth:
            recipes = {need.recipe for need in asked}
            needs |= setup.clip_tokens if all(need.recipe in recipes for need in setup.clip_tokens.values()) else {}
        stores = {name: FeatureStore(self._path(need.recipe)) for name, need in needs.items()}
        return FeatureSet(self.resolved.name, items, needs, stores, self.resolved.descriptions)

    def read_outs(self, data: FeatureSet) -> list[np.ndarray]:
        """The pooled feature `(n, C)` and, where there are further read-outs, all of them joined."""
        if self.setup.pooled.recipe.has_frame_rows:
            frames = (data.frames(row, "features", self._positions(item)) for row, item in enumerate(data.items))
            return [unit_length(np.stack([some.mean(axis=0) for some in frames]))]
        batches = [read_outs(batch, data.needs) for batch in data.batches()]
        parts = [np.concatenate([batch[name] for batch in batches]) for name in batches[0]]
        return parts[:1] + [np.hstack(parts)] * (len(parts) > 1)

    def credits(self, items: Sequence[Item]) -> tuple[np.ndarray, np.ndarray]:
        """Each item's part in the score `(n,)`, as a share of 1: with any class texts, and without."""
        task, data = self.setup.task, self.features(items)
        vectors, labels = self.read_outs(data), [task.trial_labels(item) for item in items]
        classes = sorted({label for some in labels for label in some})
        marks = np.array([[label in some for label in classes] for some in labels])
        plain = best_credits(vectors, None, marks, groups := group_names(items), task.trial_metric)
        if "text" not in data.needs:
            return plain, plain
        return best_credits(vectors, vectors[0] @ unit_texts(data, classes).T, marks, groups, task.trial_metric), plain

    def time_to_encode(self) -> str:
        """For all that a run would still have to encode."""
        stores = backbone_stores(self.workspace, self.resolved, self.spec)
        frames = frames_to_encode(missing_rows(self.workspace, self.resolved, store) for store in stores)
        return encoding_time(self.workspace, self.setup.pooled.recipe.backbone, frames) or f"{frames:,} frames"


def group_names(items: Sequence[Item]) -> np.ndarray:
    return np.array([item.group or item.hash for item in items])


def _stored_frames(recipe: Recipe, item: Item) -> np.ndarray:
    """About which of a video's frames its rows hold, from 0. It is exact for a stride."""
    assert isinstance(recipe.sampling, Strided | Spaced)
    if isinstance(recipe.sampling, Strided):
        return np.arange(0, item.frames, recipe.sampling.stride)
    count = min(recipe.sampling.frames, item.frames)
    return (2 * np.arange(count) + 1) * item.frames // (2 * count)
