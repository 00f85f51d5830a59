"""One dataset, kept current while runs, editors and other pages change its files."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event, RLock
from typing import Any

import numpy as np

from framewake.api.labelling import Labelling
from framewake.errors import FramewakeError, explain
from framewake.files import file_stamp
from framewake.plan.resolve import saved_dataset
from framewake.plan.runs import with_backbones
from framewake.plan.workspace import PARAMS, Workspace
from framewake.web.explore.jobs import Jobs

_PAUSE = 0.5  # seconds between looks at the disk


class Session:
    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name, self.jobs = root, name, Jobs(root, name)
        self.state = Workspace(root).state / "explore" / name
        self.generation = 0  # rises when the list of files changes
        self.revision = 0  # rises when labels or features do
        self.closed = Event()
        self._lock = RLock()
        self._labelling: Labelling | None = None
        self._seen: tuple[object, object] = (None, None)
        self._stamps: dict[str, list[str]] = {}
        self._problem, self._is_loading = "", True

    @property
    def workspace(self) -> Workspace:
        """A new one, since each reads params.yaml once."""
        return Workspace(self.root)

    @property
    def labelling(self) -> Labelling:
        """For what needs no lock: its items, and its `features` as they are now."""
        if self._labelling is None:
            raise FramewakeError(self._problem or "The dataset is still being scanned. Try again in a moment.")
        return self._labelling

    @contextmanager
    def current(self) -> Iterator[Labelling]:
        """With the labels that the file has now, or last had if it cannot be read."""
        with self._lock:
            self._label_problem()
            yield self.labelling

    def row(self, item_id: str) -> tuple[Labelling, int]:
        found = self.labelling
        if item_id not in found.row_of:
            raise FramewakeError(f"'{self.name}' has no file '{item_id}'.")
        return found, found.row_of[item_id]

    def status(self) -> dict[str, Any]:
        with self._lock:
            found, problem = self._labelling, self._label_problem()
            waiting = int(np.delete(~found.excluded, found.features.rows).sum()) if found else 0
            return {
                "generation": self.generation,
                "revision": self.revision,
                "encoded": len(found.items) - waiting if found else 0,
                "loading": self._is_loading,
                "problem": problem or ("" if self.jobs.is_running else self._problem),
                "job": self.jobs.status(),
            }

    def follow(self) -> None:
        """Runs in a thread until `closed`. After its first look, it has whatever is missing encoded."""
        while True:
            start = time.monotonic()
            try:
                self._open_dataset()
                self._read_features()
                self._problem = ""
            except (FramewakeError, OSError, MemoryError) as error:
                self._problem = explain(error)
            if self._is_loading and not self.closed.is_set():
                self.jobs.check()
                self._is_loading = False
            if self.closed.wait(max(_PAUSE, 2 * (time.monotonic() - start))):
                return

    def _label_problem(self) -> str:
        if not (found := self._labelling):
            return ""
        try:
            found.read_labels()
            return ""
        except (FramewakeError, OSError) as error:
            return explain(error)
        finally:
            if self._seen[0] is not found.labels or self._seen[1] is not found.features:
                self._seen, self.revision = (found.labels, found.features), self.revision + 1

    def _open_dataset(self) -> None:
        workspace, earlier = self.workspace, self._labelling
        folder = workspace.features(self.name)
        watched = [self.root / PARAMS, folder / "split.json", *workspace.manifests(self.name).glob("*.json")]
        stamps = _stamps([*watched, *folder.glob("*.zarr/skipped/zarr.json")])
        if stamps == self._stamps.get("dataset"):
            return
        pair = with_backbones(workspace, saved_dataset(workspace, self.name, exact=False))[0]
        if earlier is None:
            found = Labelling(pair)
        else:
            # A scan drops excluded files. They stay on the page, so that they can be taken back.
            scanned, left_out = {item.id for item in pair.manifest.items}, earlier.excluded.nonzero()[0]
            extra = (replace(earlier.items[row], label=earlier.given[row]) for row in left_out)
            found = Labelling(pair, [item for item in extra if item.id not in scanned])
            found.features = earlier.features if _contents(found) == _contents(earlier) else found.stored_features()
        with self._lock:
            self._labelling, self.generation, self._stamps = found, self.generation + 1, {"dataset": stamps}

    def _read_features(self) -> None:
        found = self.labelling
        if len(found.features.rows) == len(found.items):
            return
        store = found.pair.stores[found.pair.setup.pooled.recipe].path
        stamps = _stamps([store / "ids" / "zarr.json", *store.glob("ledger/*/zarr.json")])
        if stamps != self._stamps.get("store"):
            features = found.stored_features()
            _ = features.points  # here, and not under the lock
            with self._lock:
                found.features, self._stamps["store"] = features, stamps


def _stamps(files: list[Path]) -> list[str]:
    return sorted(file_stamp(file) for file in files if os.path.exists(file))


def _contents(labelling: Labelling) -> list[str]:
    return [labelling.pair.setup.pooled.recipe.key, *(item.hash for item in labelling.items)]
