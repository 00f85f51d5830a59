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
from framewake.store.schema import FORMAT_VERSION, Table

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


def entry_folder(path: Path, table: Table, slot: int) -> Path:
    return path / "ledger" / f"{table.name}.{slot}"


def file_fault(file: Path, expected: tuple[int, str], hasher: Hasher | None) -> str | None:
    """What is wrong with a shard's file. With no `hasher`, only its size is checked."""
    if not file.is_file():
        return f"{file} is missing"
    if (size := file.stat().st_size) != expected[0]:
        return f"{file} has {size:,} bytes in place of {expected[0]:,}"
    return f"{file} fails its checksum" if hasher and hasher(file) != expected[1] else None


def shard_fault(path: Path, table: Table, slot: int, shard: Shard, hasher: Hasher | None) -> str | None:
    """The same for the first of a shard's files that has a fault."""
    faults = (file_fault(path / array.shard_file(slot), shard.files[array.name], hasher) for array in table.arrays)
    return next(filter(None, faults), None)


class Ledger:
    """The entries of the store at `path`, which need not exist yet. `shards` has None for one that is damaged."""

    def __init__(self, path: Path, table: Table) -> None:
        read_header(path)
        self.path, self.table = path, table
        entries = (path / "ledger").glob(f"{table.name}.*[0-9]/zarr.json")
        slots = sorted(int(entry.parent.suffix[1:]) for entry in entries)
        self.shards = {slot: Shard.load(entry_folder(path, table, slot)) for slot in slots}

    def sound(self) -> dict[int, Shard]:
        """The shards whose entries can be read, by slot."""
        return {slot: shard for slot, shard in self.shards.items() if shard}

    def fault(self, slot: int, hasher: Hasher | None = None) -> str | None:
        if shard := self.shards[slot]:
            return shard_fault(self.path, self.table, slot, shard, hasher)
        return f"{entry_folder(self.path, self.table, slot) / 'zarr.json'} is damaged"

    def faults(self, hasher: Hasher | None = None) -> dict[int, str]:
        return {slot: fault for slot in self.shards if (fault := self.fault(slot, hasher))}

    def extent(self) -> int:
        """The length of the table's arrays: one past its last row."""
        return max((slot * self.table.shard_rows + shard.rows for slot, shard in self.sound().items()), default=0)

    def groups(self) -> list[Path]:
        """The groups that must have metadata, though their attributes may be empty."""
        skipped = self.path / "skipped"
        return [self.path / "ledger", *([skipped] if (skipped / "zarr.json").exists() else [])]

    def metadata_faults(self) -> list[str]:
        """Metadata that is not what the entries imply: it would change what plain Zarr reads."""
        implied = {self.path / array.name: self.table.metadata(array, self.extent()) for array in self.table.arrays}
        wrong = [folder for folder, metadata in implied.items() if read_derived(folder / "zarr.json") != metadata]
        wrong += [group for group in self.groups() if not read_derived(group / "zarr.json")]
        return [f"{folder / 'zarr.json'} is missing or damaged" for folder in wrong]


class Coverage:
    """Which positions of which keys some shards hold."""

    def __init__(self, shards: Iterable[Shard] = ()) -> None:
        # Nearly every key is one span, and for a million of those a set is all that is affordable.
        self._whole: set[str] = set()
        self._spans: dict[str, list[Span]] = defaultdict(list)
        for shard in shards:
            self.add(shard.spans)

    def add(self, spans: Iterable[Span]) -> None:
        for span in spans:
            if span.last and not span.first:
                self._whole.add(span.key)
            else:
                self._spans[span.key].append(span)

    def positions(self, key: str) -> frozenset[int]:
        """The stored positions of a key that is not complete."""
        spans = self._spans.get(key, ())
        return frozenset(position for span in spans for position in range(span.first, span.first + span.length))

    def holds(self, span: Span) -> bool:
        wanted = range(span.first, span.first + span.length)
        return self.is_complete(span.key) or self.positions(span.key).issuperset(wanted)

    def is_complete(self, key: str) -> bool:
        if key in self._whole:
            return True
        reached = 0
        for span in sorted(self._spans.get(key, ())):
            if span.first > reached:
                return False
            if span.last:
                return True
            reached = max(reached, span.first + span.length)
        return False
