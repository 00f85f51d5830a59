"""Where each key's rows lie in a table."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from framewake.store.ledger import Coverage, Shard, Span
from framewake.store.rows import row_key
from framewake.store.schema import VIEW_TABLES, Table


class RowIndex:
    """`first` knows only complete keys. Where two writers stored a position, the lower slot serves."""

    def __init__(self, table: Table, shards: dict[tuple[str, int], Shard]) -> None:
        self._has_views = table.name in VIEW_TABLES
        self.first: dict[str, int] = {}  # the row of each key's first position
        self._videos: dict[str, np.ndarray] = {}  # every row of the keys that have several
        pieces: dict[str, list[tuple[Span, int]]] = defaultdict(list)
        coverage = Coverage(())
        for (name, slot), shard in sorted(shards.items()):
            row = slot * table.shard_rows
            for span in shard.spans if name == table.name else ():
                if span.last and span.first + span.length == 1:
                    self.first.setdefault(span.key, row)
                else:
                    pieces[span.key].append((span, row))
                    coverage.add(shard, [span])
                row += span.length
        for key, spans in pieces.items():
            self._videos[key] = rows = np.full(max(span.first + span.length for span, _ in spans), -1, np.int64)
            for span, row in reversed(spans):
                rows[span.first : span.first + span.length] = range(row, row + span.length)
            if coverage.is_complete(table.name, key):
                self.first[key] = int(rows[0])

    def rows(self, key: str) -> np.ndarray:
        """The row of each of a key's positions, as far as any is stored; -1 marks one that is absent."""
        return self._videos[key] if key in self._videos else np.array([self.first.get(key, -1)], dtype=np.int64)

    def has_item(self, content: str) -> bool:
        return content in (self._view_counts if self._has_views else self.first)

    def item_rows(self, content: str) -> np.ndarray:
        """An item's rows by position or view; -1 marks a view that is absent."""
        if not self.has_item(content):
            return np.empty(0, dtype=np.int64)
        if not self._has_views:
            return self.rows(content)
        return np.array([self.first.get(row_key(content, n), -1) for n in range(self._view_counts[content])], np.int64)

    @cached_property
    def _view_counts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for key in self.first:
            content, _, view = key.partition("/")
            counts[content] = max(counts.get(content, 0), int(view) + 1)
        return counts
