"""`--backbone auto`: candidates race on a growing sample of the training files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from framewake.console import say, warn
from framewake.datasets import Item
from framewake.datasets.draw import drawn_splits
from framewake.errors import FramewakeError
from framewake.heads.held_out import best_credits, margin
from framewake.heads.logistic import unit_texts
from framewake.heads.read_outs import read_outs
from framewake.methods.base import PlanningContext
from framewake.plan.probes import picture_rings
from framewake.plan.resolve import ResolvedDataset, current_manifest, resolve_dataset
from framewake.plan.split import last_split
from framewake.plan.stores import backbone_stores, frames_to_encode, missing_rows
from framewake.plan.trial import CANDIDATES, VIDEO_FRAMES, can_rank, encoding_time, sample, work
from framewake.plan.workspace import Workspace
from framewake.recipe import Augmented, Clips, FeatureRequest, Recipe, Spaced, Speeds, Strided
from framewake.steps.extract import encode_missing, prepare_store
from framewake.steps.split import found_groups, is_cross_validated
from framewake.store import FeatureSet, FeatureStore, Job
from framewake.store.ledger import read_attributes
from framewake.tasks import task_of
from framewake.vectors import unit_length

LEVEL = 0.01  # a dearer backbone must lead by more than this
_LEAST_ROUND = 50  # files
Key = TypeVar("Key")


@dataclass(frozen=True, eq=False)
class Candidate:
    """One backbone in a trial.

    Its stores lie in features/<dataset>.trial/, where a run finds their rows, and DVC does not version them.
    """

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
        plain = best_credits(vectors, None, marks, groups := _groups(items), task.trial_metric)
        if "text" not in data.needs:
            return plain, plain
        return best_credits(vectors, vectors[0] @ unit_texts(data, classes).T, marks, groups, task.trial_metric), plain

    def time_to_encode(self) -> str:
        """For all that a run would still have to encode."""
        stores = backbone_stores(self.workspace, self.resolved, self.spec)
        frames = frames_to_encode(missing_rows(self.workspace, self.resolved, store) for store in stores)
        return encoding_time(self.workspace, self.setup.pooled.recipe.backbone, frames) or f"{frames:,} frames"


def _groups(items: Sequence[Item]) -> np.ndarray:
    return np.array([item.group or item.hash for item in items])


def _stored_frames(recipe: Recipe, item: Item) -> np.ndarray:
    """About which of a video's frames its rows hold, from 0. It is exact for a stride."""
    assert isinstance(recipe.sampling, Strided | Spaced)
    if isinstance(recipe.sampling, Strided):
        return np.arange(0, item.frames, recipe.sampling.stride)
    count = min(recipe.sampling.frames, item.frames)
    return (2 * np.arange(count) + 1) * item.frames // (2 * count)


def choose_backbone(workspace: Workspace, name: str, entry: dict[str, Any], *, keeps_size: bool) -> dict[str, Any]:
    """The keys to add to a dataset's `entry`, whose own backbones take part. Empty where nothing can rank them."""
    workspace.assume_dataset(name, entry)
    dataset, manifest = workspace.dataset(name), current_manifest(workspace, name)
    if manifest.awaits_labels or not can_rank(dataset, [i for i in manifest.items if i.split in ("train", "val")]):
        return _kept(name, dataset.backbone)
    wanted: list[dict[str, Any]] = []
    for spec, size in CANDIDATES:
        if keeps_size or not (size and task_of(dataset).needs_detail):
            wanted.append({"backbone": spec} | ({} if keeps_size else {"size": size, "width": None}))
    found: dict[Recipe, Candidate] = {}
    errors: dict[str, FramewakeError] = {}
    for keys in [*wanted, *({"backbone": spec} for spec in dataset.backbone)]:
        try:
            workspace.assume_dataset(name, entry | keys)
            candidate = Candidate(workspace, keys, resolve_dataset(workspace, name, manifest))
            found.setdefault(candidate.setup.pooled.recipe, candidate)
        except FramewakeError as error:
            errors.setdefault(keys["backbone"], error)
    if not found:  # as when the fault is the data's
        raise next(iter(errors.values()))
    for spec, reason in errors.items():
        warn(f"{name}: passing over {spec}. {reason}")
    candidates = list(found.values())
    with workspace.lock():
        say(f"{name}: drawing a sample of the training files for {len(candidates)} candidates.")
        if not can_rank(dataset, items := _unrelated_to_test(workspace, candidates[0])):
            return _kept(name, dataset.backbone)
        return _race(name, sorted(candidates, key=lambda each: work(each.setup.info)), items).keys


def _kept(name: str, specs: Sequence[str]) -> dict[str, Any]:
    say(
        f"{name}: keeping {', '.join(specs)}. A trial of backbones needs labels: at least 16 training files, with "
        "several unrelated ones in each of two classes, or both normal and abnormal ones."
    )
    return {}


def _unrelated_to_test(workspace: Workspace, first: Candidate) -> list[Item]:
    """The sample, with the groups that the first candidate's features show.

    A drawn test split is not final until a run has found all related files. So the sample is then bound to stay in
    training, and takes its relatives there. It leaves two in five of its own groups to the other splits.
    """
    resolved, task = first.resolved, first.setup.task
    manifest, dataset = resolved.manifest, resolved.dataset
    may_move = task.groups_files and "test" in drawn_splits(manifest, dataset)
    if may_move and is_cross_validated(dataset, len(manifest.split("test"))):
        say(
            f"{resolved.name}: the table will come from cross-validation, which tests the trial's files too. Where "
            "backbones are close, the choice then adds a few points by luck. A test split of your own avoids that."
        )
        may_move = False
    items = first.encode(sample(workspace, resolved, ("train",) if may_move else ("train", "val")))
    rings = picture_rings(workspace, resolved.name, replace(manifest, items=tuple(items))) if dataset.has_stills else {}
    groups = found_groups(items, first.read_outs(first.features(items))[0], rings, has_tags=manifest.has_tags)
    if may_move:
        by_class = defaultdict(list)
        for group, label in {groups[item.id]: item.label for item in items if item.id in groups}.items():
            by_class[label].append(group)
        spared = {group for some in by_class.values() for group in some[1::5] + some[3::5]}
        items = [item for item in items if groups.get(item.id) not in spared]
        _keep_in_training(workspace, resolved, items)
    return [replace(item, group=groups.get(item.id, item.group)) for item in items]


def _keep_in_training(workspace: Workspace, resolved: ResolvedDataset, items: Sequence[Item]) -> None:
    """The final split follows what it remembers of earlier draws."""
    contents, last = {item.hash for item in items}, last_split(workspace, resolved.name)
    drawn = {key: split for key, split in resolved.manifest.drawn.items() if key.rpartition(" ")[2] in contents}
    replace(last, drawn=last.drawn | drawn).save(workspace, resolved.name)


def rounds(count: int) -> list[int]:
    """The sample's size in each round. It doubles, up to three times."""
    return [count >> halvings for halvings in (3, 2, 1) if count >> halvings >= _LEAST_ROUND] + [count]


def survivors(credits: Mapping[Key, np.ndarray], plain: Mapping[Key, np.ndarray], groups: np.ndarray) -> list[Key]:
    """Of candidates in order of cost, those that more files could still make the choice.

    Class texts count for less as the files grow in number. So only a `plain` score, without them, puts another out.
    """
    keys = list(credits)

    def is_beaten(key: Key, other: Key) -> bool:
        lead = credits[key] - plain[other]
        return bool(lead.mean() + margin(lead, groups) < (LEVEL if keys.index(other) < keys.index(key) else -LEVEL))

    chosen = cheapest_level(credits)
    return [key for key in keys if key == chosen or not any(is_beaten(key, other) for other in keys if other != key)]


def cheapest_level(credits: Mapping[Key, np.ndarray]) -> Key:
    """The first candidate that is level with the best."""
    best = max(own.mean() for own in credits.values())
    return next(key for key, own in credits.items() if own.mean() >= best - LEVEL - 1e-9)


def _race(name: str, candidates: list[Candidate], items: list[Item]) -> Candidate:
    dataset, running, titles = candidates[0].resolved.dataset, candidates, []
    cells: dict[Candidate, list[str]] = {candidate: [] for candidate in candidates}
    for some in (items[:count] for count in rounds(len(items)) if can_rank(dataset, items[:count])):
        for candidate in running:
            say(f"{name}: trying {candidate} on {len(some):,} files.")
            some = candidate.encode(some)
        credits, plain, groups = {}, {}, _groups(some)
        titles.append(f"{len(some):,} files")
        for each in running:
            credits[each], plain[each] = each.credits(some)
            cells[each].append(f"{100 * credits[each].mean():.1f} ± {100 * margin(credits[each], groups):4.1f}")
        chosen = cheapest_level(credits)
        if len(running := survivors(credits, plain, groups)) == 1:
            break
    rows = [[f"Held-out {chosen.setup.task.trial_metric}", *titles, "Left to encode"]]
    for candidate, scores in cells.items():
        rows.append([str(candidate), *scores, *["dropped"] * (len(titles) - len(scores)), candidate.time_to_encode()])
    for first, *others in rows:
        print(first.ljust(max(len(row[0]) for row in rows)), *(cell.rjust(14) for cell in others))
    print(f"Chose {chosen}, the cheapest within a point of the best.", flush=True)
    say("The next run takes its features from the trial's, which `framewake gc` then frees.")
    return chosen
