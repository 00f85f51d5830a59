"""Making a dataset of features that another tool encoded, so that SEQ heads can train on them."""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from framewake.console import say, tracked
from framewake.datasets import NORMAL, Manifest
from framewake.datasets.checks import check_manifest
from framewake.datasets.collector import collector_paused
from framewake.datasets.listing import Entry, examples
from framewake.datasets.scan import as_items, assign_splits
from framewake.errors import FramewakeError
from framewake.files import HASH_LENGTH
from framewake.params import AugmentSettings, Task, VideoSettings
from framewake.params.dataset import FIXED_MEDIA
from framewake.plan.resolve import IMPORTED, ResolvedDataset, last_import
from framewake.plan.stores import stores_for
from framewake.plan.workspace import Workspace
from framewake.recipe import BackboneInfo
from framewake.steps.exchange_labels import LABELS, LabelFinder, own_entry, read_labels
from framewake.steps.extract import prepare_store
from framewake.steps.scan import introduce
from framewake.store import Job, Rows, StoreWriter, row_key
from framewake.store.exchange import MAIN_ARRAYS, Record, open_source
from framewake.tasks import rules_of

_IMPORTED_ARRAYS = (*MAIN_ARRAYS, "trajectories", "frame", "time")


@dataclass
class _Found:
    """What a source holds. Nothing is stored until all of it has passed, so its arrays wait in a scratch file."""

    scratch: IO[bytes]
    entries: list[Entry] = field(default_factory=list)
    offsets: dict[str, int] = field(default_factory=dict)  # by content
    widths: set[int] = field(default_factory=set)
    trajectories: dict[str, tuple[int, ...]] = field(default_factory=dict)  # id -> schedules and steps

    def add(self, entry: Entry, arrays: dict[str, np.ndarray]) -> None:
        self.entries.append(entry)
        self.widths.add(next(iter(arrays.values())).shape[-1])
        if "trajectories" in arrays:
            self.trajectories[entry.id] = arrays["trajectories"].shape[:2]
        self.offsets[entry.hash] = self.scratch.tell()
        pickle.dump(arrays, self.scratch)

    def arrays(self, content: str) -> dict[str, np.ndarray]:
        self.scratch.seek(self.offsets[content])
        return dict(pickle.load(self.scratch))


@collector_paused()
def import_features(
    workspace: Workspace, name: str, source: Path, task: Task, *, labels: Path | None, stride: int
) -> None:
    known = workspace.params.datasets.get(name)
    if known and known.path not in (None, IMPORTED):
        raise FramewakeError(f"'{name}' is a dataset of media already. Import under another name.")
    settings: dict[str, Any] = {"task": task, "path": IMPORTED, "backbone": IMPORTED}
    workspace.assume_dataset(name, settings)  # refuses a bad name before the long read
    labels = labels or (source / LABELS if (source / LABELS).is_file() else None)
    finder = LabelFinder(read_labels(labels, task, workspace.root)) if labels else None
    stills = FIXED_MEDIA.get(task) == "image"
    with TemporaryFile(dir=workspace.root) as scratch:
        found = _read(source, finder or own_entry, stills, stride, _Found(scratch))
        schedules, steps = max(found.trajectories.values(), default=(0, 1))
        # The whole section is written out, so that no later setting at the top of params.yaml changes the store's key.
        augment = AugmentSettings(schedules=schedules, steps=steps)
        settings |= {"augment": augment.model_dump()} if stills else {"video": VideoSettings().model_dump()}
        with workspace.lock():
            workspace.assume_dataset(name, settings)
            resolved = _resolved(workspace, name, found, finder.unmatched if finder else [])
            _store(workspace, resolved, found)
            resolved.save(workspace, as_import=True)
            workspace.save_dataset(name, settings)
    introduce(resolved)
    say(f"Added '{name}'. Next: framewake run")


def _read(source: Path, entry_of: Callable[[Record], Entry | None], stills: bool, stride: int, found: _Found) -> _Found:
    with open_source(source) as (names, read):
        for record in map(read, tracked("Reading", names, "items")):
            if entry := entry_of(record):
                arrays = _arrays(record, stills, stride)
                _complete(entry, record, arrays, stride)
                found.add(entry, arrays)
    if not found.entries:
        raise FramewakeError(
            f"No features in {source} have a label. Give a manifest CSV that names them with --labels."
        )
    if len(found.widths) > 1:
        raise FramewakeError(
            f"The features in {source} differ in length: {sorted(found.widths)}. Import one model's alone."
        )
    return found


def _resolved(workspace: Workspace, name: str, found: _Found, unmatched: list[str]) -> ResolvedDataset:
    dataset = workspace.dataset(name)
    drawn, notes = assign_splits(found.entries, rules_of(dataset), last_import(workspace, name))
    items = as_items(found.entries)
    shape = max(found.trajectories.values(), default=())
    if odd := [item.id for item in items if item.split == "train" and found.trajectories.get(item.id, ()) != shape]:
        raise FramewakeError(f"{examples(odd)} must have {shape[0]} trajectories of {shape[1]} steps, as others do.")
    absent = dict.fromkeys(unmatched, "it has no features to import")
    notes = [f"Imported the features of {len(items):,} items; {len(absent):,} listed items have none.", *notes]
    root = f"data/{IMPORTED}"
    manifest = Manifest(dataset.task, root, items, IMPORTED, notes=tuple(notes), skipped=absent, drawn=drawn)
    check_manifest(name, manifest, rules_of(dataset))
    backbones = {IMPORTED: BackboneInfo.unknown(IMPORTED, min(found.widths))}
    return ResolvedDataset(name, dataset, manifest, backbones, {IMPORTED: [IMPORTED]}, {})


def _store(workspace: Workspace, resolved: ResolvedDataset, found: _Found) -> None:
    setup = resolved.setups[IMPORTED]
    views = [setup.trajectories] if found.trajectories else []
    for store in stores_for(workspace, resolved, IMPORTED, [setup.pooled, *views]):
        jobs = prepare_store(workspace, resolved, store).jobs
        with StoreWriter(store.path, store.recipe, IMPORTED, backup=workspace.backup(store.path)) as writer:
            for job in tracked("Storing", jobs, "items"):
                for rows in _rows(job, found.arrays(job.hash)):
                    writer.add(rows)


def _arrays(record: Record, stills: bool, stride: int) -> dict[str, np.ndarray]:
    """The record as a store's arrays. Several crops, as in I3D's `(segments, 10, C)`, are averaged."""
    main, rank = record.main, 1 if stills else 2
    for name, values in record.arrays.items():
        is_number = values.dtype.kind in "fiu"
        if name in _IMPORTED_ARRAYS and not (is_number and (abs(values) <= np.finfo(np.float32).max).all()):
            problem = "NaN, infinite or too large" if is_number else "not numbers"
            raise FramewakeError(
                f"'{record.id}' has values in its `{name}` that are {problem}. Compute them again, or remove the item."
            )
    if main.ndim not in (rank, rank + 1) or not main.size:
        wanted = "(C,) or (crops, C)" if stills else "(segments, C) or (segments, crops, C)"
        raise FramewakeError(f"'{record.id}' must hold numbers of the shape {wanted}. Its shape is {main.shape}.")
    features = np.asarray(main if main.ndim == rank else main.mean(axis=-2), dtype=np.float32)
    if stills:
        trajectories = np.asarray(record.arrays.get("trajectories", ()), dtype=np.float32)
        if trajectories.size and trajectories.shape[2:] != features.shape:
            raise FramewakeError(f"The trajectories of '{record.id}' must have the shape (schedules, steps, C).")
        return {"clean": features} | ({"trajectories": trajectories} if trajectories.size else {})
    # A frame halfway between two features takes the earlier, so the earlier middle frame gives exact segments.
    frame = np.asarray(record.arrays.get("frame", np.arange(len(features)) * stride + (stride - 1) // 2))
    time = np.asarray(record.arrays.get("time", np.zeros(len(features))))
    if not frame.shape == time.shape == features.shape[:1]:
        raise FramewakeError(f"'{record.id}' must have one `frame` and one `time` for each of its features.")
    return {"features": features, "frame": frame, "time": time}


def _complete(entry: Entry, record: Record, arrays: dict[str, np.ndarray], stride: int) -> None:
    """Give the entry its hash and, for a video, its length."""
    entry.hash = hashlib.sha256(b"".join(values.tobytes() for values in arrays.values())).hexdigest()[:HASH_LENGTH]
    if "frame" not in arrays:
        return
    # Other tools drop the frames after the last whole segment, so an interval may end a little later.
    step = int(np.diff(arrays["frame"]).max(initial=stride))
    covered = int(arrays["frame"][-1]) + step if "frame" in record.arrays else stride * len(arrays["frame"])
    frames = int(record.about.get("frames", covered))
    if any(end >= frames + step for _, end in entry.intervals):
        raise FramewakeError(
            f"An interval of '{entry.id}' ends after the {frames} frames that its features cover. "
            "Give the number of frames behind each feature with --stride (16 for I3D)."
        )
    entry.frames = frames
    entry.intervals = tuple((start, min(end, frames)) for start, end in sorted(entry.intervals) if start <= frames)
    entry.label = NORMAL if entry.label.lower() == NORMAL else entry.label


def _rows(job: Job, arrays: dict[str, np.ndarray]) -> Iterator[Rows]:
    if "frame" in arrays:
        yield Rows(job.hash, arrays)
    if job.clean:
        yield Rows(job.hash, {"features": arrays["clean"][None]})
    for view in job.views:
        yield Rows(row_key(job.hash, view), {"trajectories": arrays["trajectories"][view, None]})
