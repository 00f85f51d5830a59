"""Taking rows from another dataset's store of the same recipe, in place of encoding them again."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from framewake.recipe import Recipe
from framewake.store.ledger import Coverage, Hasher, Ledger, Shard, Span
from framewake.store.shard_reader import read_shard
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
    other: Ledger, wanted: Container[str], stored: Coverage, hasher: Hasher, precision: str
) -> Iterator[ReusedRows]:
    """The rows of the `wanted` keys that are not yet `stored`, which then counts them.

    Only a `precision` of `auto` takes rows that were computed in any.
    """
    for slot, shard in other.sound().items():
        spans = [span for span in shard.spans if span.key in wanted and not stored.holds(span)]
        if spans and precision in ("auto", shard.precision) and not other.fault(slot, hasher):
            stored.add(spans)
            yield ReusedRows(other.path, slot, shard, frozenset(spans))


def copy_rows(found: Sequence[ReusedRows], path: Path, recipe: Recipe, backup: Path) -> None:
    """A full shard that is wanted whole is linked, and takes no more space. Of the others only the wanted rows go."""
    for precision in sorted({reused.shard.precision for reused in found}):
        with StoreWriter(path, recipe, precision, backup=backup) as writer:
            for reused in found:
                if reused.shard.precision == precision:
                    _copy(reused, writer)


def _copy(reused: ReusedRows, writer: StoreWriter) -> None:
    table = writer.editor.table
    if reused.rows == table.shard_rows:
        files = {array.name: reused.store / array.shard_file(reused.slot) for array in table.arrays}
        writer.editor.link(reused.shard, files)
        return
    arrays, row = read_shard(reused.store, table, reused.slot, reused.shard), 0
    for span in reused.shard.spans:
        if span in reused.spans:
            writer.add_stored(span, {name: values[row : row + span.length] for name, values in arrays.items()})
        row += span.length
