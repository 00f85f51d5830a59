"""The end of the extract step: find related files, and draw the final split so that they stay together."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from framewake.console import say, warn
from framewake.datasets import SPLITS, Item, Manifest, Split
from framewake.datasets.checks import check_manifest
from framewake.datasets.draw import draw_folds, draw_splits, drawn_splits
from framewake.datasets.listing import Entry, counted, examples
from framewake.datasets.own_labels import FEWEST_TO_SCORE
from framewake.datasets.scan import capped
from framewake.datasets.tags import classes_in
from framewake.errors import FramewakeError
from framewake.methods.cross_validation import FOLDS
from framewake.params import DatasetParams
from framewake.plan.probes import picture_rings
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.runs import with_backbones
from framewake.plan.split import FinalSplit, last_split, split_key
from framewake.plan.workspace import Workspace
from framewake.tasks import rules_of, task_of
from framewake.vectors import one_thread_if

_WORTH_THREADS = 5000  # files
LEAST_TEST_FILES = 300  # a drawn test split with fewer gives way to cross-validation


def settle_split(workspace: Workspace, resolved: ResolvedDataset) -> None:
    pair = with_backbones(workspace, resolved)[0]
    pooled = pair.pooled()
    labelled = sorted((item for item in pooled.items if item.split in SPLITS), key=lambda i: (i.hash, i.label, i.split))
    vectors, memory = replace(pooled, items=labelled).vectors(), last_split(workspace, resolved.name).drawn
    manifest = replace(pair.manifest, items=tuple(labelled))
    is_drawn = resolved.dataset.has_stills and _draws_any(resolved.dataset, drawn_splits(manifest, resolved.dataset))
    sampled = picture_rings(workspace, resolved.name, manifest) if is_drawn else {}
    final = draw_final_split(manifest, vectors, resolved.dataset, memory, sampled)
    for note in final.notes:
        say(f"{resolved.name}: {note}")
    for warning in final.warnings:
        warn(f"{resolved.name}: {warning}")
    replace(final, key=split_key(resolved)).save(workspace, resolved.name)


def draw_final_split(
    manifest: Manifest,
    vectors: np.ndarray,
    dataset: DatasetParams,
    memory: dict[str, Split],
    sampled: Mapping[str, np.ndarray] = {},
) -> FinalSplit:
    """`vectors` `(n, C)` are those of the scan's labelled items. `memory` is the last final split's `drawn`."""
    items, ours, final = manifest.items, drawn_splits(manifest, dataset), FinalSplit()
    if _draws_any(dataset, ours):
        # A test split that the data gives has no say in how the other files are drawn.
        rows = [row for row, item in enumerate(items) if item.split != "test" or "test" in ours]
        found = found_groups([items[row] for row in rows], vectors[rows], sampled, has_tags=manifest.has_tags)
        final = _redrawn(manifest, found, dataset, ours, memory)
    if "test" not in ours:
        found = found_groups(items, vectors, sampled, has_tags=manifest.has_tags)
        sources = {item.id: found.get(item.id) or item.group for item in items}
        seen = {sources[item.id] for item in items if item.split != "test"} - {""}
        tested = [item.id for item in items if item.split == "test"]
        groups = final.groups | {name: found[name] for name in tested if name in found}
        return replace(final, groups=groups, leaked=sorted(name for name in tested if sources[name] in seen))
    placed = final.applied_to(manifest).items
    picked = _picked(placed, set(manifest.picked))
    tested = [item.id for item in items if item.split == "test" and item.id not in picked]
    if is_cross_validated(dataset, len(tested)):
        final = _with_folds(final, placed, dataset, ours, picked)
    elif picked and len(tested) >= FEWEST_TO_SCORE:
        moved: dict[str, Split | None] = {i.id: "train" for i in placed if i.id in picked and i.split == "test"}
        final = replace(final, moved=final.moved | moved)
    if not task_of(dataset).cross_validates:
        return final
    scored = [item for item in placed if (final.folds.get(item.id) if final.folds else item.split == "test")]
    grouped = [item for item in placed if item.group and item.id not in picked]
    if untested := {name for _, name in _classes(grouped, dataset) - _classes(scored, dataset)}:
        warning = (
            f"The scores say nothing of {counted(len(untested), 'class')} whose files are all related, as frames of "
            f"one recording are: {examples(untested)}. Add files from other recordings, or give a `group` column."
        )
        return replace(final, warnings=[*final.warnings, warning])
    return final


def is_cross_validated(dataset: DatasetParams, test_files: int) -> bool:
    """Whether a drawn test split of this size gives way to folds."""
    is_small = test_files < LEAST_TEST_FILES and not dataset.max_per_class
    return task_of(dataset).cross_validates and (is_small or not dataset.split.test)


def _draws_any(dataset: DatasetParams, ours: list[Split]) -> bool:
    return "test" in ours or any(getattr(dataset.split, split) for split in ours)


def found_groups(
    items: Sequence[Item], vectors: np.ndarray, sampled: Mapping[str, np.ndarray] = {}, *, has_tags: bool = False
) -> dict[str, str]:
    """Id → group, for the related items that the data gives no group. One that is related to a given group joins it."""
    from framewake.audit.related import related_groups
    from framewake.audit.turned_copies import turned_copies

    if all(item.group for item in items):
        return {}
    labels = [item.label if has_tags else f"{item.subset}/{item.label}" for item in items]
    rows = np.flatnonzero([item.hash in sampled for item in items])
    copies = rows[turned_copies([sampled[items[row].hash] for row in rows.tolist()], [labels[row] for row in rows])]
    with one_thread_if(len(items) < _WORTH_THREADS):
        firsts = related_groups(vectors, labels, [item.id for item in items], copies, has_tags=has_tags).tolist()
    names = {first: f"related-{items[first].hash[:12]}" for first, size in Counter(firsts).items() if size > 1}
    names |= {first: item.group for first, item in zip(firsts, items, strict=True) if item.group}
    return {
        item.id: names[first] for first, item in zip(firsts, items, strict=True) if first in names and not item.group
    }


def _classes(files: Iterable[Item | Entry], dataset: DatasetParams) -> set[tuple[str, str]]:
    return {(file.subset, name) for file in files for name in classes_in(dataset.task, file.label)}


def _redrawn(
    manifest: Manifest, groups: dict[str, str], dataset: DatasetParams, ours: list[Split], memory: dict[str, Split]
) -> FinalSplit:
    """A file stays where the last final split or else the scan put it, unless that parts it from its group."""
    if not groups:
        return FinalSplit()
    entries = [
        Entry(
            i.id,
            i.label,
            "train" if i.split in ours else i.split,
            groups.get(i.id, i.group),
            subset=i.subset,
            hash=i.hash,
        )
        for i in manifest.items
    ]
    proposed = {item.hash: item.split for item in manifest.items if item.split in ("train", *ours)}
    drawn, _ = draw_splits(entries, rules_of(dataset), replace(manifest, drawn=memory), proposed)
    # A group of several classes can hold all that one of them has to learn from.
    trained = _classes((entry for entry in entries if entry.split == "train"), dataset)
    needed = {entry.group or entry.hash for entry in entries if _classes([entry], dataset) - trained}
    for entry in entries if task_of(dataset).cross_validates else ():
        entry.split = "train" if entry.split in ours and (entry.group or entry.hash) in needed else entry.split
    splits = {entry.id: entry.split for entry in capped(entries, dataset.class_limits)}
    moved = {item.id: splits.get(item.id) for item in manifest.items if splits.get(item.id) != item.split}
    sizes = Counter(splits.values())
    note = (
        f"Found {counted(len(set(groups.values())), 'group')} of related files, such as frames of one recording or "
        f"copies, with {counted(len(groups), 'file')} in all. Each group stays in one split: "
        f"{', '.join(f'{sizes[split]:,} {split}' for split in SPLITS)}. A `group` column overrides this."
    )
    final = FinalSplit(moved=moved, groups=groups, notes=[note], drawn=drawn)
    try:
        check_manifest("", final.applied_to(manifest), rules_of(dataset))
    except FramewakeError:
        if memory:  # moving files is a lesser harm than parting related ones
            return _redrawn(manifest, groups, dataset, ours, {})
        warning = (
            "The files look like so few recordings that none can be held out, so the split parts related files and the "
            "scores will be too high. Add files from other recordings, or give a `group` column."
        )
        return FinalSplit(warnings=[warning])
    return final


def _picked(items: Sequence[Item], picked: set[str]) -> set[str]:
    """The ids to train on and never test: those picked for labelling, if enough other files are left to test.

    A group stays whole, so one that also holds another file is tested.
    """
    others = [item.group or item.hash for item in items if item.id not in picked]
    tested = set(others)
    return {item.id for item in items if (item.group or item.hash) not in tested and len(others) >= FEWEST_TO_SCORE}


def _with_folds(
    final: FinalSplit, items: Sequence[Item], dataset: DatasetParams, ours: list[Split], picked: set[str]
) -> FinalSplit:
    """A validation split that the data gives is not tested, and nor are `picked` files or those of their groups."""
    fixed = {item.group or item.hash for item in items if item.split not in ("train", *ours) or item.id in picked}
    tested = [item for item in items if item.split in ("train", *ours)]
    drawn = draw_folds(tested, FOLDS, dataset.split.seed, has_tags=rules_of(dataset).has_tags)
    folds = {
        item.id: 0 if (item.group or item.hash) in fixed else fold for item, fold in zip(tested, drawn, strict=True)
    }
    count = sum(map(bool, folds.values()))
    note = (
        f"The table comes from cross-validation, which tests {counted(count, 'file')}. The model that predicts is then "
        "fitted on all labels."
    )
    return replace(final, folds=folds, notes=[*final.notes, note])
