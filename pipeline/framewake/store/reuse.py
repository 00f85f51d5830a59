"""Taking rows from another dataset's store of the same recipe, in place of encoding them again."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from framewake.recipe import Recipe
from framewake.store.ledger import Coverage, Hasher, Ledger, Shard, Span
from framewake.store.schema import tables
from framewake.store.shard_reader import ShardReader
from framewake.store.writer import StoreWriter


@dataclass(frozen=True)
class ReusedRows:
    """Some spans of a sound shard in another store."""

    store: Path
    slot: int
    shard: Shard
    spans: frozenset[Span]

    @property
    def rows(self) -> int:
        return sum(span.length for span in self.spans)


def find_reusable(
    other: Ledger, wanted: Container[tuple[str, str]], stored: Coverage, hasher: Hasher, precision: str
) -> Iterator[ReusedRows]:
    """The rows of the `wanted` tables and keys that are not yet `stored`, which then counts them.

    Only a `precision` of `auto` takes rows that were computed in any.
    """
    for (table, slot), shard in other.sound().items():
        spans = [span for span in shard.spans if (table, span.key) in wanted and not stored.holds_span(table, span)]
        if spans and precision in ("auto", shard.precision) and not other.fault(table, slot, hasher):
            stored.add(shard, spans)
            yield ReusedRows(other.path, slot, shard, frozenset(spans))


def copy_rows(found: Iterable[ReusedRows], path: Path, recipe: Recipe, backup: Path) -> None:
    """A full shard that is wanted whole is linked, and takes no more space. Of the others only the wanted rows go."""
    for precision, some in groupby(sorted(found, key=_precision), _precision):
        with StoreWriter(path, recipe, precision, backup=backup) as writer:
            for reused in some:
                table = tables(recipe)[reused.shard.table]
                if reused.rows == table.shard_rows:
                    writer.link(reused.store, reused.slot, reused.shard)
                    continue
                arrays = ShardReader(reused.store, {(table.name, reused.slot): reused.shard}).whole(table, reused.slot)
                row = 0
                for span in reused.shard.spans:
                    if span in reused.spans:
                        writer.add_stored(table.name, span, {n: a[row : row + span.length] for n, a in arrays.items()})
                    row += span.length


def _precision(reused: ReusedRows) -> str:
    return reused.shard.precision
