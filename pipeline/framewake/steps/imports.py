"""Making a dataset of features that another tool encoded, so that SEQ heads can train on them."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from framewake.console import say
from framewake.datasets import Item, Manifest
from framewake.datasets.checks import check_manifest
from framewake.datasets.draw import draw_splits
from framewake.datasets.layouts.choose import read_listing
from framewake.datasets.listing import Entry, examples
from framewake.datasets.names import split_named
from framewake.errors import FramewakeError
from framewake.files import HASH_LENGTH, write_text
from framewake.params import AugmentSettings, DatasetParams, Task, VideoSettings
from framewake.plan.resolve import IMPORTED, ResolvedDataset, saved_manifest
from framewake.plan.stores import backbone_stores, missing_rows
from framewake.plan.workspace import PARAMS, Workspace
from framewake.recipe import BackboneInfo
from framewake.steps.export import LABELS
from framewake.steps.extract import open_for_writing
from framewake.steps.scan import introduce
from framewake.store import Rows, StoreWriter, row_key
from framewake.store.exchange import Record, npy_name, read_records


def import_features(
    workspace: Workspace, name: str, source: Path, task: Task, *, labels: Path | None, stride: int
) -> None:
    """`source` is read twice: once to check and label everything, and once to write."""
    known = workspace.params.datasets.get(name)
    if known and known.path not in (None, IMPORTED):
        raise FramewakeError(f"'{name}' is a dataset of media already. Import under another name.")
    labels = labels or (source / LABELS if (source / LABELS).is_file() else None)
    listed = (
        _Listed(read_listing(DatasetParams(task=task), labels.absolute(), workspace.root, "")[1].entries)
        if labels
        else None
    )

    entries: dict[str, Entry] = {}
    widths, trajectory_shapes = set(), {}
    for record in read_records(source):
        if entry := listed.match(record) if listed else _own_entry(record):
            arrays = _arrays(record, task, stride)
            entries[record.id] = _completed(entry, record, arrays, stride)
            widths.add(next(iter(arrays.values())).shape[-1])
            trajectory_shapes[entry.id] = arrays["trajectories"].shape[:2] if "trajectories" in arrays else (0, 1)
    if not entries:
        raise FramewakeError(
            f"No features in {source} have a label. Give a manifest CSV that names them with --labels."
        )
    if len(widths) > 1:
        raise FramewakeError(f"The features in {source} differ in length: {sorted(widths)}. Import one model's alone.")

    schedules, steps = max(trajectory_shapes.values())
    settings: dict[str, Any] = {"task": task, "path": IMPORTED, "backbone": IMPORTED}
    # The whole section is written out, so that no later setting at the top of params.yaml changes the store's key.
    augment = AugmentSettings(schedules=schedules, steps=steps)
    settings |= {"augment": augment.model_dump()} if task == "images" else {"video": VideoSettings().model_dump()}
    workspace.params, text = workspace.with_dataset(name, settings)
    dataset = workspace.dataset(name)
    drawn, notes = draw_splits(list(entries.values()), dataset, saved_manifest(workspace, name))
    items = tuple(Item(**asdict(entry)) for entry in sorted(entries.values(), key=lambda entry: entry.id))
    if odd := [item.id for item in items if item.split == "train" and trajectory_shapes[item.id] != (schedules, steps)]:
        raise FramewakeError(f"{examples(odd)} must have {schedules} trajectories of {steps} steps, as the others do.")
    absent = dict.fromkeys(listed.unmatched if listed else (), "it has no features to import")
    notes = [f"Imported the features of {len(items):,} items; {len(absent):,} listed items have none.", *notes]
    manifest = Manifest(task, f"data/{IMPORTED}", items, IMPORTED, notes=tuple(notes), skipped=absent, drawn=drawn)
    check_manifest(name, manifest, dataset)

    resolved = ResolvedDataset(name, dataset, manifest, {IMPORTED: _backbone(widths.pop())}, {IMPORTED: [IMPORTED]}, {})
    store = backbone_stores(workspace, resolved, IMPORTED)[0]
    with workspace.lock():
        open_for_writing(workspace, store)
        lacking = {job.hash for job in missing_rows(workspace, resolved, store).jobs}
        with StoreWriter(store.path, store.recipe, IMPORTED, shelf=workspace.shelf(store.path)) as writer:
            for record in read_records(source):
                if record.id in entries and (content := entries[record.id].hash) in lacking:
                    for rows in _rows(content, _arrays(record, task, stride)):
                        writer.add(rows)
        resolved.save(workspace)
        write_text(workspace.root / PARAMS, text)
    introduce(resolved)
    say(f"Added '{name}'. Next: framewake run")


class _Listed:
    """Finds a record's label by its path, or else by its name alone: `Assault_2_i3d.npy` is `Assault/Assault_2.mp4`."""

    def __init__(self, entries: list[Entry]) -> None:
        self.unmatched = {entry.id for entry in entries}
        self._by_name: dict[str, list[Entry]] = {}
        for entry in entries:
            path = PurePosixPath(entry.id)
            for name in {npy_name(entry.id).removesuffix(".npy"), str(path.with_suffix("")), path.name, path.stem}:
                self._by_name.setdefault(name, []).append(entry)

    def match(self, record: Record) -> Entry | None:
        base = PurePosixPath(record.id).name
        for name in (npy_name(record.id).removesuffix(".npy"), base, base.removesuffix("_i3d")):
            if found := self._by_name.get(name):
                if len(found) > 1 or found[0].id not in self.unmatched:
                    raise FramewakeError(
                        f"The name '{name}' fits several files or several features. "
                        "Lay the features out in the folders that the labels name."
                    )
                self.unmatched.remove(found[0].id)
                return found[0]
        return None


def _own_entry(record: Record) -> Entry | None:
    """From the attributes of an HDF5 file."""
    if "label" not in record.about:
        return None
    text = {key: str(record.about.get(key, "")) for key in ("label", "group", "scenario", "subset")}
    intervals = tuple((int(start), int(end)) for start, end in record.about.get("intervals", ()))
    split = split_named(str(record.about.get("split", "")))
    return Entry(record.id, text["label"], split, text["group"], text["scenario"], text["subset"], intervals)


def _arrays(record: Record, task: Task, stride: int) -> dict[str, np.ndarray]:
    """The record as a store's arrays. Several crops, as in I3D's `(segments, 10, C)`, are averaged."""
    main, rank = record.main, 1 if task == "images" else 2
    if (
        main.dtype.kind not in "fiu"
        or main.ndim not in (rank, rank + 1)
        or not main.size
        or not np.isfinite(main).all()
    ):
        wanted = "(C,) or (crops, C)" if task == "images" else "(segments, C) or (segments, crops, C)"
        raise FramewakeError(
            f"'{record.id}' must hold finite numbers of the shape {wanted}. Its shape is {main.shape}."
        )
    features = np.asarray(main if main.ndim == rank else main.mean(axis=-2), dtype=np.float32)
    if task == "images":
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


def _completed(entry: Entry, record: Record, arrays: dict[str, np.ndarray], stride: int) -> Entry:
    content = hashlib.sha256(b"".join(values.tobytes() for values in arrays.values())).hexdigest()[:HASH_LENGTH]
    if "frame" not in arrays:
        return replace(entry, hash=content)
    # Other tools drop the frames after the last whole segment, so an interval may end a little later.
    step = int(np.diff(arrays["frame"]).max(initial=stride))
    covered = int(arrays["frame"][-1]) + step if "frame" in record.arrays else stride * len(arrays["frame"])
    frames = int(record.about.get("frames", covered))
    if any(end >= frames + step for _, end in entry.intervals):
        raise FramewakeError(
            f"An interval of '{entry.id}' ends after the {frames} frames that its features cover. "
            "Give the number of frames behind each feature with --stride (16 for I3D)."
        )
    intervals = tuple((start, min(end, frames)) for start, end in sorted(entry.intervals) if start <= frames)
    label = entry.label.lower() if entry.label.lower() == "normal" else entry.label
    return replace(entry, hash=content, frames=frames, intervals=intervals, label=label)


def _rows(content: str, arrays: dict[str, np.ndarray]) -> Iterator[Rows]:
    if "frame" in arrays:
        yield Rows("frames", content, arrays)
        return
    yield Rows("clean", content, {"clean": arrays["clean"][None]})
    for schedule, trajectory in enumerate(arrays.get("trajectories", ())):
        yield Rows("trajectories", row_key(content, schedule), {"trajectories": trajectory[None]})


def _backbone(channels: int) -> BackboneInfo:
    """Nothing is known of the model but the length of its features. Rows are keyed by their own content."""
    unknown = dict.fromkeys(("name", "weights", "architecture", "activation"), IMPORTED)
    pixels = {"size": 0, "resize": 0, "interpolation": "bilinear", "mean": (0, 0, 0), "std": (1, 1, 1)}
    return BackboneInfo.model_validate(unknown | pixels | {"channels": channels, "token_shapes": (), "has_text": False})
