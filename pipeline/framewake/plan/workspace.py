"""A folder with a params.yaml, and where things lie in it."""

import os
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from framewake.errors import FramewakeError, suggest
from framewake.files import HashCache, write_text
from framewake.locks import locked
from framewake.methods.registry import schema
from framewake.migrate.workspace import upgrade
from framewake.params import DatasetParams, Params, load_params
from framewake.params.file import with_dataset
from framewake.recipe import Recipe
from framewake.store.editor import StoreEditor
from framewake.store.masks import MaskFolder

PARAMS = "params.yaml"
MAIN = "main"  # the runs of the main table; each experiment has its own beside them


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.state = self.root / ".framewake"  # this machine's caches and locks; nothing in it is versioned
        features = self.features("")  # hard links need their disk, which may be another than the workspace's
        self.backups = features / ".backup" if features.is_symlink() or features.is_mount() else self.state / "backup"
        self.results = self.root / "results"

    @classmethod
    def find(cls, start: Path = Path()) -> "Workspace":
        """The workspace that holds a folder. What an earlier release stored in it is brought up to date first."""
        inside = Path(os.path.abspath(start.expanduser()))
        for folder in (inside, *inside.parents) if inside.is_dir() else ():
            if (folder / PARAMS).is_file():
                upgrade(workspace := cls(folder))
                return workspace
        raise FramewakeError(
            f"There is no {PARAMS} in {inside} or above it. Change to a workspace, or make one with "
            "`framewake init DIR`."
        )

    @cached_property
    def params(self) -> Params:
        return load_params(self.root / PARAMS, schema()[0])

    def assume_dataset(self, name: str, entry: dict[str, Any]) -> None:
        """Take the settings as they would be if a dataset had these keys. params.yaml is not changed."""
        self.params, _ = with_dataset(self.root / PARAMS, name, entry, schema()[0])

    def save_dataset(self, name: str, entry: dict[str, Any]) -> None:
        """Give a dataset these keys in params.yaml as it is now: another command may have changed it meanwhile."""
        with locked(self.state / "locks" / "params"):
            self.params, text = with_dataset(self.root / PARAMS, name, entry, schema()[0])
            write_text(self.root / PARAMS, text)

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

    def imported(self, dataset: str) -> Path:
        """An import's own copy of its manifest. Like media, it lies outside DVC's outputs, which a checkout resets."""
        return self.root / "data" / "imported" / dataset

    def masks(self, name: str) -> MaskFolder:
        return MaskFolder(self.features(name) / "masks")

    def features(self, dataset: str) -> Path:
        return self.root / "features" / dataset

    def runs(self, group: str, dataset: str) -> Path:
        return self.root / "runs" / group / dataset

    def audit(self, dataset: str) -> Path:
        return self.results / "audit" / dataset

    def backup(self, store: Path) -> Path:
        """Where a store's shards have their second link."""
        return self.backups / store.parent.name / store.name

    def editor(self, store: Path, recipe: Recipe) -> StoreEditor:
        return StoreEditor(store, recipe, self.backup(store))

    def shard_hashes(self, store: Path) -> HashCache:
        return self.hashes(f"shards-{store.parent.name}")

    def hashes(self, name: str) -> HashCache:
        return HashCache(self.state / "hashes" / f"{name}.json")

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def lock(self, name: str = "workspace") -> AbstractContextManager[bool]:
        waiting = f"Another run is at work in {self.root}. Waiting for it to finish."
        return locked(self.state / "locks" / name, waiting=waiting)
