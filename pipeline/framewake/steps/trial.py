"""`--backbone auto`: candidates race on a growing sample of the training files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from framewake.console import say, warn
from framewake.datasets import Item
from framewake.datasets.draw import drawn_splits
from framewake.errors import FramewakeError
from framewake.heads.held_out import margin
from framewake.plan.probes import picture_rings
from framewake.plan.resolve import ResolvedDataset, current_manifest, resolve_dataset
from framewake.plan.split import last_split
from framewake.plan.trial import CANDIDATES, can_rank, sample, work
from framewake.plan.workspace import Workspace
from framewake.recipe import Recipe
from framewake.steps.candidate import Candidate, group_names
from framewake.steps.split import found_groups, is_cross_validated
from framewake.tasks import task_of

LEVEL = 0.01  # a dearer backbone must lead by more than this
_LEAST_ROUND = 50  # files
Key = TypeVar("Key")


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
        credits, plain, groups = {}, {}, group_names(some)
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
