"""How finished shards enter a store, and how they return after a checkout has removed them.

A writer builds each shard on the shelf, a folder that git and DVC ignore, and then hard-links it into the store.
`dvc exp run` and `dvc checkout` delete whatever DVC has not committed; the shelf's links outlive that, and take
no space of their own while the store holds the same files.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from framewake.files import read_json, replacing, write_json
from framewake.recipe import Recipe
from framewake.store.ledger import (
    Ledger,
    Shard,
    entry_folder,
    file_fault,
    read_attributes,
    read_header,
    used_slots,
    write_attributes,
)
from framewake.store.schema import Table, tables

Hasher = Callable[[Path], str]


class Shelf:
    """Every change to the store at `path` goes through here, under one lock."""

    def __init__(self, path: Path, recipe: Recipe, folder: Path | None = None) -> None:
        read_header(path)
        self.path, self.recipe, self.tables = path, recipe, tables(recipe)
        self.folder = folder or path.parent / ".framewake" / path.name
        self._lock = FileLock(self.folder / "lock")  # re-entrant

    def header(self) -> dict[str, object]:
        """The attributes of the store's root group."""
        return {
            "format": "framewake",
            "format_version": self.recipe.format_version,
            "key": self.recipe.key,
            "recipe": self.recipe.to_json(),
            "tables": {
                name: {"shard_rows": table.shard_rows, "arrays": [array.name for array in table.arrays]}
                for name, table in self.tables.items()
            },
        }

    def create(self) -> None:
        """Write the store's metadata where it is absent or differs."""
        with self._lock:
            ledger = Ledger(self.path, self.recipe)
            write_attributes(self.path / "ledger", {})
            for table in self.tables.values():
                self._resize(table, ledger.extent(table))
            write_attributes(self.path, self.header())

    def receive(self, staging: Path, shard: Shard) -> None:
        """Take a shard that a writer has built in `staging`."""
        with self._lock:
            shutil.rmtree(self.folder / shard.digest, ignore_errors=True)
            staging.rename(self.folder / shard.digest)
            self._adopt(shard)

    def record(self, group: str, values: dict[str, str], *, merge: bool = False) -> None:
        """Set the attributes of the `ids` or `skipped` group."""
        with self._lock:
            write_attributes(self.path / group, (read_attributes(self.path / group) if merge else {}) | values)

    def returnable(self, ledger: Ledger, hasher: Hasher) -> list[Shard]:
        """The sound shards that the shelf has and the ledger lacks."""
        listed = {shard.digest for shard in ledger.shards.values() if shard}
        shards = (Shard.load(kept) for kept in sorted(self.folder.glob("[0-9a-f]*")) if kept.name not in listed)
        return [shard for shard in shards if shard and not self._fault(shard, hasher)]

    def repair(self, hasher: Hasher) -> list[str]:
        """Drop damaged shards, and return the ones that a checkout removed. Gives the faults that it found."""
        with self._lock:
            ledger = Ledger(self.path, self.recipe)
            faults = ledger.faults(hasher)
            for (name, slot), shard in ledger.shards.items():
                if (name, slot) in faults:
                    self._drop(self.tables[name], slot, shard)
                elif shard:
                    self._share(shard, slot)
            for shard in self.returnable(Ledger(self.path, self.recipe), hasher):
                self._adopt(shard)
            self.create()
        return list(faults.values())

    def metadata_faults(self, ledger: Ledger) -> list[str]:
        """Array metadata that is not what the ledger implies: it would change what plain Zarr reads."""
        faults = []
        for table in self.tables.values():
            for array in table.arrays:
                file, found = self.path / array.name / "zarr.json", None
                with suppress(ValueError):
                    found = read_json(file)
                if found != table.metadata(array, ledger.extent(table)):
                    faults.append(f"{file} is missing or damaged")
        return faults

    def _adopt(self, shard: Shard) -> None:
        """Give a shard on the shelf the first free slot. Its ledger entry goes last."""
        table, source = self.tables[shard.table], self.folder / shard.digest
        used = set(used_slots(self.path, table.name))
        slot = next(slot for slot in count() if slot not in used)
        linked = [_link(source / array.shard_file(0), self.path / array.shard_file(slot)) for array in table.arrays]
        if slot > max(used, default=-1):
            self._resize(table, slot * table.shard_rows + shard.rows)
        shard.save(entry_folder(self.path, table.name, slot))
        if not all(linked):
            shutil.rmtree(source)  # a copy would double the disk used

    def _fault(self, shard: Shard, hasher: Hasher) -> bool:
        source, arrays = self.folder / shard.digest, self.tables[shard.table].arrays
        return any(file_fault(source / array.shard_file(0), shard.files[array.name], hasher) for array in arrays)

    def _drop(self, table: Table, slot: int, shard: Shard | None) -> None:
        if shard:
            shutil.rmtree(self.folder / shard.digest, ignore_errors=True)
        shutil.rmtree(entry_folder(self.path, table.name, slot))
        for array in table.arrays:
            (self.path / array.shard_file(slot)).unlink(missing_ok=True)

    def _share(self, shard: Shard, slot: int) -> None:
        """DVC replaces linked files with copies. Link the shelf to those, so that the old ones are freed."""
        for array in self.tables[shard.table].arrays:
            kept, stored = self.folder / shard.digest / array.shard_file(0), self.path / array.shard_file(slot)
            if kept.is_file() and not kept.samefile(stored):
                _link(stored, kept)

    def _resize(self, table: Table, rows: int) -> None:
        for array in table.arrays:
            write_json(self.path / array.name / "zarr.json", table.metadata(array, rows))


def _link(source: Path, target: Path) -> bool:
    """Hard-link, or copy where the two are on different disks. Says whether it linked."""
    with replacing(target) as partial:
        try:
            os.link(source, partial)
        except OSError:
            shutil.copyfile(source, partial)
            return False
    return True
