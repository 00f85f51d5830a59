"""A second hard link to each shard, in a folder that git and DVC ignore.

`dvc exp run` and `dvc checkout` delete whatever DVC has not committed. These links outlive that, and take no space
of their own while the store holds the same files. Where the file system has no hard links, they are copies.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from framewake.files import link
from framewake.store.ledger import Coverage, Hasher, Shard, shard_fault
from framewake.store.schema import Array, Table

_STAGING = "staging-"


class ShardBackup:
    """One store's backup. Each shard is a folder named by its digest, laid out as a store with that shard alone."""

    def __init__(self, folder: Path, table: Table) -> None:
        self.folder, self._table = folder, table

    def file(self, shard: Shard, array: Array) -> Path:
        return self.folder / shard.digest / array.shard_file(0)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to build a shard in. It is not `mkdtemp`'s, which would shut out the rest of a group."""
        folder = self.folder / f"{_STAGING}{uuid4().hex}"
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def clear_staging(self) -> None:
        """Remove what killed writers left. No writer may be at work."""
        for folder in self.folder.glob(f"{_STAGING}*"):
            shutil.rmtree(folder, ignore_errors=True)

    def keep(self, staging: Path, shard: Shard) -> None:
        self.discard(shard)
        staging.rename(self.folder / shard.digest)

    def discard(self, shard: Shard) -> None:
        shutil.rmtree(self.folder / shard.digest, ignore_errors=True)

    def restorable(self, stored: list[Shard], hasher: Hasher) -> list[Shard]:
        """The sound shards here that hold rows which the `stored` ones lack."""
        listed = {shard.digest for shard in stored}
        folders = sorted(folder for folder in self.folder.glob("[0-9a-f]*") if folder.name not in listed)
        unlisted = sorted(filter(None, map(Shard.load, folders)), key=lambda shard: -shard.rows)
        coverage, found = Coverage(stored if unlisted else ()), []
        for shard in unlisted:
            is_new = not all(map(coverage.holds, shard.spans))
            if is_new and not shard_fault(self.folder / shard.digest, self._table, 0, shard, hasher):
                coverage.add(shard.spans)
                found.append(shard)
        return found

    def relink(self, shard: Shard, store: Path, slot: int) -> None:
        """DVC replaces linked files with copies. Link to those, so that the old ones are freed."""
        for array in self._table.arrays:
            kept, stored = self.file(shard, array), store / array.shard_file(slot)
            with suppress(OSError):  # with no hard links, the copy stays
                if kept.is_file() and not kept.samefile(stored):
                    link(stored, kept)
