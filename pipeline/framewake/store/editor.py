"""Every change to a store, under one lock."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from framewake.files import link_or_copy, read_derived, write_json
from framewake.locks import locked
from framewake.recipe import Recipe
from framewake.store.ledger import Hasher, Ledger, Shard, entry_folder, read_attributes, read_header, write_attributes
from framewake.store.schema import FORMAT_VERSION, table_of
from framewake.store.shard_backup import ShardBackup


class StoreEditor:
    """A shard enters the backup first, and is linked into the store from there. Its ledger entry goes last."""

    def __init__(self, path: Path, recipe: Recipe, backup: Path | None = None) -> None:
        read_header(path)
        self.path, self.recipe, self.table = path, recipe, table_of(recipe)
        self.backup = ShardBackup(backup or path.parent / ".framewake" / path.name, self.table)
        self._lock = self.backup.folder / "lock"
        self._taken = 0  # the slots below this are known to be in use

    def header(self) -> dict[str, object]:
        """The attributes of the store's root group."""
        arrays = [array.name for array in self.table.arrays]
        return {
            "format": "framewake",
            "format_version": FORMAT_VERSION,
            "key": self.recipe.key,
            "recipe": self.recipe.to_json(),
            "tables": {self.table.name: {"shard_rows": self.table.shard_rows, "arrays": arrays}},
        }

    def create(self) -> Ledger:
        """Write the store's metadata where it is absent or differs."""
        with locked(self._lock):
            ledger = Ledger(self.path, self.table)
            self._write_metadata(ledger)
        return ledger

    def receive(self, staging: Path, shard: Shard, slot: int | None = None) -> int:
        """Take a shard that was built in `staging`, and give its slot: `slot`, if it extends the shard there."""
        shard.save(staging, durable=True)
        with locked(self._lock):
            self.backup.keep(staging, shard)
            return self._adopt(shard, slot)

    def link(self, shard: Shard, files: Mapping[str, Path]) -> None:
        """Take another store's shard, given its files by array. No file is written in place, so both can hold it."""
        with self.backup.staging() as staging:
            for array in self.table.arrays:
                link_or_copy(files[array.name], staging / array.shard_file(0))
            self.receive(staging, shard)

    def record(self, group: str, values: dict[str, str], *, merge: bool = False) -> None:
        """Set the attributes of the `ids` or `skipped` group."""
        with locked(self._lock):
            write_attributes(self.path / group, read_attributes(self.path / group) | values if merge else values)

    def has_ids(self, ids: dict[str, str]) -> bool:
        return (self.path / "ids" / "zarr.json").is_file() and read_attributes(self.path / "ids") == ids

    def repair(self, hasher: Hasher) -> list[str]:
        """Drop damaged shards, and restore the ones that a checkout removed. Gives the faults that it found."""
        with locked(self._lock):
            ledger = Ledger(self.path, self.table)
            faults = ledger.faults(hasher)
            for slot in faults:
                self._drop(slot, ledger.shards.pop(slot))
            for slot, shard in ledger.sound().items():
                self.backup.relink(shard, self.path, slot)
            for shard in self.backup.restorable(list(ledger.sound().values()), hasher):
                earlier = next((slot for slot, other in ledger.sound().items() if shard.extends(other)), None)
                ledger.shards[self._adopt(shard, earlier)] = shard
            self._write_metadata(ledger)
        return list(faults.values())

    def _write_metadata(self, ledger: Ledger) -> None:
        for group in ledger.groups():
            write_attributes(group, read_attributes(group))
        self._resize(ledger.extent())
        write_attributes(self.path, self.header(), durable=True)

    def _adopt(self, shard: Shard, slot: int | None) -> int:
        table = self.table
        earlier = None if slot is None else Shard.load(entry_folder(self.path, table, slot))
        if slot is None or not (earlier and shard.extends(earlier)):
            slot, earlier = self._free_slot(), None
        linked = [link_or_copy(self.backup.file(shard, a), self.path / a.shard_file(slot)) for a in table.arrays]
        length = read_derived(self.path / table.arrays[0].name / "zarr.json", {"shape": [0]})["shape"][0]
        self._resize(max(length, slot * table.shard_rows + shard.rows))
        shard.save(entry_folder(self.path, table, slot), durable=not all(linked))
        if earlier and earlier != shard:
            self.backup.discard(earlier)
        return slot

    def _free_slot(self) -> int:
        while (entry_folder(self.path, self.table, self._taken) / "zarr.json").exists():
            self._taken += 1
        return self._taken

    def _drop(self, slot: int, shard: Shard | None) -> None:
        if shard:
            self.backup.discard(shard)
        shutil.rmtree(entry_folder(self.path, self.table, slot))
        for array in self.table.arrays:
            (self.path / array.shard_file(slot)).unlink(missing_ok=True)

    def _resize(self, rows: int) -> None:
        for array in self.table.arrays:
            write_json(self.path / array.name / "zarr.json", self.table.metadata(array, rows), durable=False)
