"""A store's record of its shards. A row exists only once its shard has an entry here.

Everything is plain JSON, so planning and inspecting never import zarr.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from framewake.errors import FramewakeError
from framewake.files import hash_value, read_derived, write_json
from framewake.recipe import Recipe
from framewake.store.schema import FORMAT_VERSION, Table, tables

REPAIR = "Run `framewake verify`, then `framewake run`: it encodes only the lost rows again."

Hasher = Callable[[Path], str]


class Span(NamedTuple):
    """Consecutive rows of a shard that hold positions `first` to `first + length - 1` of one key."""

    key: str
    first: int
    length: int
    last: bool


@dataclass(frozen=True)
class Shard:
    """What a shard holds. It does not depend on the slot that the shard is given."""

    table: str
    precision: str
    spans: tuple[Span, ...]
    files: dict[str, tuple[int, str]]  # array -> bytes, content hash

    @cached_property
    def digest(self) -> str:
        return hash_value([self.table, self.precision, self.spans, self.files])

    @cached_property
    def rows(self) -> int:
        return sum(span.length for span in self.spans)

    def extends(self, other: "Shard") -> bool:
        """Whether it starts with all of the other's rows, and so can take that one's slot."""
        same_kind = (self.table, self.precision) == (other.table, other.precision)
        return same_kind and self.spans[: len(other.spans)] == other.spans

    def save(self, folder: Path, *, durable: bool) -> None:
        fields = {"table": self.table, "precision": self.precision, "spans": self.spans, "files": self.files}
        write_attributes(folder, fields | {"digest": self.digest}, durable=durable)

    @classmethod
    def load(cls, folder: Path) -> "Shard | None":
        """None where the entry is damaged."""
        try:
            entry = read_attributes(folder)
            files = {name: (size, content) for name, (size, content) in entry["files"].items()}
            shard = cls(entry["table"], entry["precision"], tuple(map(Span._make, entry["spans"])), files)
            return shard if shard.digest == entry["digest"] else None
        except (ValueError, KeyError, TypeError):
            return None


def read_attributes(group: Path) -> dict[str, Any]:
    """A Zarr group's attributes. Damaged metadata counts as absent, and the next run writes it again."""
    metadata = read_derived(group / "zarr.json")
    attributes = metadata.get("attributes") if isinstance(metadata, dict) else None
    return attributes if isinstance(attributes, dict) else {}


def write_attributes(group: Path, attributes: dict[str, Any], *, durable: bool = False) -> None:
    write_json(group / "zarr.json", {"zarr_format": 3, "node_type": "group", "attributes": attributes}, durable=durable)


def read_header(path: Path) -> dict[str, Any]:
    """The store's own attributes. Every access starts here, so a newer store is never touched."""
    header = read_attributes(path)
    if (version := header.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
        raise FramewakeError(
            f"{path} has format version {version}, and this framewake reads up to version {FORMAT_VERSION}. "
            "Upgrade framewake. The store was left as it is."
        )
    return header


def entry_folder(path: Path, table: str, slot: int) -> Path:
    return path / "ledger" / f"{table}.{slot}"


def used_slots(path: Path, table: str) -> list[int]:
    return sorted(int(entry.parent.suffix[1:]) for entry in (path / "ledger").glob(f"{table}.*[0-9]/zarr.json"))


def file_fault(file: Path, expected: tuple[int, str], hasher: Hasher | None) -> str | None:
    """What is wrong with a shard's file. With no `hasher`, only its size is checked."""
    if not file.is_file():
        return f"{file} is missing"
    if (size := file.stat().st_size) != expected[0]:
        return f"{file} has {size:,} bytes in place of {expected[0]:,}"
    return f"{file} fails its checksum" if hasher and hasher(file) != expected[1] else None


class Ledger:
    """The entries of the store at `path`, which need not exist yet."""

    def __init__(self, path: Path, recipe: Recipe) -> None:
        read_header(path)
        self.path, self.tables = path, tables(recipe)
        self.shards = {
            (name, slot): Shard.load(entry_folder(path, name, slot))
            for name in self.tables
            for slot in used_slots(path, name)
        }

    def sound(self) -> dict[tuple[str, int], Shard]:
        """The shards whose entries can be read, by table and slot."""
        return {place: shard for place, shard in self.shards.items() if shard}

    def fault(self, table: str, slot: int, hasher: Hasher | None = None) -> str | None:
        shard = self.shards[table, slot]
        if shard is None:
            return f"{entry_folder(self.path, table, slot) / 'zarr.json'} is damaged"
        faults = (
            file_fault(self.path / array.shard_file(slot), shard.files[array.name], hasher)
            for array in self.tables[table].arrays
        )
        return next(filter(None, faults), None)

    def faults(self, hasher: Hasher | None = None) -> dict[tuple[str, int], str]:
        return {place: fault for place in self.shards if (fault := self.fault(*place, hasher))}

    def extent(self, table: Table) -> int:
        """The length of the table's arrays: one past its last row."""
        ends = (slot * table.shard_rows + s.rows for (name, slot), s in self.shards.items() if s and name == table.name)
        return max(ends, default=0)


class Coverage:
    """Which positions of which keys some shards hold."""

    def __init__(self, shards: Iterable[Shard]) -> None:
        # Nearly every key is one span, and for a million of those a set is all that is affordable.
        self._whole: dict[str, set[str]] = defaultdict(set)
        self._spans: dict[tuple[str, str], list[Span]] = defaultdict(list)
        for shard in shards:
            self.add(shard)

    def add(self, shard: Shard, spans: Iterable[Span] | None = None) -> None:
        """Count a shard's rows, or only `spans` of them."""
        whole = self._whole[shard.table]
        for span in shard.spans if spans is None else spans:
            if span.last and not span.first:
                whole.add(span.key)
            else:
                self._spans[shard.table, span.key].append(span)

    def positions(self, table: str, key: str) -> frozenset[int]:
        """The stored positions of a key that is not complete."""
        spans = self._spans.get((table, key), ())
        return frozenset(position for span in spans for position in range(span.first, span.first + span.length))

    def holds(self, shard: Shard) -> bool:
        return all(self.holds_span(shard.table, span) for span in shard.spans)

    def holds_span(self, table: str, span: Span) -> bool:
        if self.is_complete(table, span.key):
            return True
        return self.positions(table, span.key).issuperset(range(span.first, span.first + span.length))

    def is_complete(self, table: str, key: str) -> bool:
        if key in self._whole[table]:
            return True
        reached = 0
        for span in sorted(self._spans.get((table, key), ())):
            if span.first > reached:
                return False
            if span.last:
                return True
            reached = max(reached, span.first + span.length)
        return False
