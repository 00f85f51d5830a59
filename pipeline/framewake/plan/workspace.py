"""A folder with a params.yaml, and where things lie in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from framewake.console import say
from framewake.errors import FramewakeError, suggest
from framewake.files import HashCache
from framewake.methods.registry import schema
from framewake.params import DatasetParams, Params, load_params
from framewake.params.file import with_dataset

PARAMS = "params.yaml"
MAIN = "main"  # the runs of the main table; each experiment has its own beside them


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.state = self.root / ".framewake"  # this machine's caches and locks; nothing in it is versioned
        self.results = self.root / "results"

    @classmethod
    def find(cls, start: Path = Path()) -> "Workspace":
        """The workspace that holds a folder."""
        inside = Path(os.path.abspath(start.expanduser()))
        for folder in (inside, *inside.parents) if inside.is_dir() else ():
            if (folder / PARAMS).is_file():
                return cls(folder)
        raise FramewakeError(
            f"There is no {PARAMS} in {inside} or above it. Change to a workspace, or make one with "
            "`framewake init DIR`."
        )

    @cached_property
    def params(self) -> Params:
        return load_params(self.root / PARAMS, schema()[0])

    def with_dataset(self, name: str, entry: dict[str, Any]) -> tuple[Params, str]:
        """The settings and the text of params.yaml once a dataset has these keys. Nothing is written."""
        return with_dataset(self.root / PARAMS, name, entry, schema()[0])

    @property
    def active(self) -> list[str]:
        """The datasets that have a path. The others are skipped."""
        return [name for name, dataset in self.params.datasets.items() if dataset.path]

    @property
    def skip_notes(self) -> list[str]:
        names = [name for name in self.params.datasets if name not in self.active]
        return [f"Skipped, with no path in {PARAMS}: {', '.join(names)}."] if names else []

    def dataset(self, name: str) -> DatasetParams:
        if name not in self.params.datasets:
            raise FramewakeError(f"{PARAMS} has no dataset '{name}'. {suggest(name, self.params.datasets)}")
        if name not in self.active:
            raise FramewakeError(f"The dataset '{name}' has no path in {PARAMS}. Give it one with `framewake add`.")
        return self.params.datasets[name]

    def manifests(self, dataset: str) -> Path:
        return self.root / "data" / "manifests" / dataset

    def features(self, dataset: str) -> Path:
        return self.root / "features" / dataset

    def runs(self, group: str, dataset: str) -> Path:
        return self.root / "runs" / group / dataset

    def shelf(self, store: Path) -> Path:
        return self.state / "shelf" / store.parent.name / store.name

    def hashes(self, name: str) -> HashCache:
        return HashCache(self.state / "hashes" / f"{name}.json")

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    @contextmanager
    def lock(self, name: str = "workspace") -> Iterator[None]:
        """Wait for a lock. The operating system frees it however its holder ends."""
        lock = FileLock(self.state / "locks" / name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Another run is at work in {self.root}. Waiting for it to finish.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
