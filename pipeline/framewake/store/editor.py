"""Every change to a store, under one lock."""

import shutil
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path

from framewake.files import link_or_copy, read_derived, write_json
from framewake.locks import locked
from framewake.recipe import Recipe
from framewake.store.ledger import Hasher, Ledger, Shard, entry_folder, read_attributes, read_header, write_attributes
from framewake.store.schema import FORMAT_VERSION, Table, tables
from framewake.store.shard_backup import ShardBackup


class StoreEditor:
    """A shard enters the backup first, and is linked into the store from there. Its ledger entry goes last."""

    def __init__(self, path: Path, recipe: Recipe, backup: Path | None = None) -> None:
        read_header(path)
        self.path, self.recipe, self.tables = path, recipe, tables(recipe)
        self.backup = ShardBackup(backup or path.parent / ".framewake" / path.name, self.tables)
        self._taken: Counter[str] = Counter()  # by table: the slots below this are known to be in use

    def header(self) -> dict[str, object]:
        """The attributes of the store's root group."""
        return {
            "format": "framewake",
            "format_version": FORMAT_VERSION,
            "key": self.recipe.key,
            "recipe": self.recipe.to_json(),
            "tables": {
                name: {"shard_rows": table.shard_rows, "arrays": [array.name for array in table.arrays]}
                for name, table in self.tables.items()
            },
        }

    def create(self) -> Ledger:
        """Write the store's metadata where it is absent or differs."""
        with self._lock():
            return self._write_metadata(Ledger(self.path, self.recipe))

    def receive(self, staging: Path, shard: Shard, slot: int | None = None) -> int:
        """Take a shard that was built in `staging`, and give its slot: `slot`, if it extends the shard there."""
        shard.save(staging, durable=True)
        with self._lock():
            self.backup.keep(staging, shard)
            return self._adopt(shard, slot)

    def record(self, group: str, values: dict[str, str], *, merge: bool = False) -> None:
        """Set the attributes of the `ids` or `skipped` group."""
        with self._lock():
            write_attributes(self.path / group, read_attributes(self.path / group) | values if merge else values)

    def has_ids(self, ids: dict[str, str]) -> bool:
        return (self.path / "ids" / "zarr.json").is_file() and read_attributes(self.path / "ids") == ids

    def repair(self, hasher: Hasher) -> list[str]:
        """Drop damaged shards, and restore the ones that a checkout removed. Gives the faults that it found."""
        with self._lock():
            ledger = Ledger(self.path, self.recipe)
            faults = ledger.faults(hasher)
            for name, slot in faults:
                self._drop(self.tables[name], slot, ledger.shards.pop((name, slot)))
            for (_, slot), shard in ledger.sound().items():
                self.backup.relink(shard, self.path, slot)
            for shard in self.backup.restorable(list(ledger.sound().values()), hasher):
                earlier = next((slot for (_, slot), other in ledger.sound().items() if shard.extends(other)), None)
                ledger.shards[shard.table, self._adopt(shard, earlier)] = shard
            self._write_metadata(ledger)
        return list(faults.values())

    def metadata_faults(self, ledger: Ledger) -> list[str]:
        """Metadata that is not what the ledger implies: it would change what plain Zarr reads."""
        files = [
            self.path / array.name / "zarr.json"
            for table in self.tables.values()
            for array in table.arrays
            if read_derived(self.path / array.name / "zarr.json") != table.metadata(array, ledger.extent(table))
        ]
        files += [file for file in self._groups() if not read_derived(file)]
        return [f"{file} is missing or damaged" for file in files]

    def _groups(self) -> list[Path]:
        skipped = self.path / "skipped" / "zarr.json"
        return [self.path / "ledger" / "zarr.json", *([skipped] if skipped.exists() else [])]

    def _lock(self) -> AbstractContextManager[bool]:
        return locked(self.backup.folder / "lock")

    def _write_metadata(self, ledger: Ledger) -> Ledger:
        for file in self._groups():
            write_attributes(file.parent, read_attributes(file.parent))
        for table in self.tables.values():
            self._resize(table, ledger.extent(table))
        write_attributes(self.path, self.header(), durable=True)
        return ledger

    def _adopt(self, shard: Shard, slot: int | None) -> int:
        table = self.tables[shard.table]
        earlier = None if slot is None else Shard.load(entry_folder(self.path, table.name, slot))
        if slot is None or not (earlier and shard.extends(earlier)):
            slot, earlier = self._free_slot(table), None
        linked = [link_or_copy(self.backup.file(shard, a), self.path / a.shard_file(slot)) for a in table.arrays]
        length = read_derived(self.path / table.arrays[0].name / "zarr.json", {"shape": [0]})["shape"][0]
        self._resize(table, max(length, slot * table.shard_rows + shard.rows))
        shard.save(entry_folder(self.path, table.name, slot), durable=not all(linked))
        if earlier and earlier != shard:
            self.backup.discard(earlier)
        return slot

    def _free_slot(self, table: Table) -> int:
        while (entry_folder(self.path, table.name, self._taken[table.name]) / "zarr.json").exists():
            self._taken[table.name] += 1
        return self._taken[table.name]

    def _drop(self, table: Table, slot: int, shard: Shard | None) -> None:
        if shard:
            self.backup.discard(shard)
        shutil.rmtree(entry_folder(self.path, table.name, slot))
        for array in table.arrays:
            (self.path / array.shard_file(slot)).unlink(missing_ok=True)

    def _resize(self, table: Table, rows: int) -> None:
        for array in table.arrays:
            write_json(self.path / array.name / "zarr.json", table.metadata(array, rows), durable=False)
