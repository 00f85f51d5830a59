"""What saved predictions say about single classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from framewake.report.table_runs import TableRun, featured, grouped

_PAIRS, _EXAMPLES = 6, 4


@dataclass(frozen=True)
class ClassRow:
    label: str
    files: int
    accuracy: list[float | None]  # one for each method, in percent


@dataclass(frozen=True)
class ConfusedPair:
    directions: list[tuple[str, str, int]]  # a label, the answer, and the number of files; the commoner first
    examples: list[tuple[str, str]]  # the id and label of a few of those files


def confused_pairs(entry: TableRun) -> list[ConfusedPair]:
    """The pairs of classes that are most often taken for each other."""
    by_pair = grouped(sorted(entry.results.confusions()), lambda mistake: frozenset(mistake[1:]))
    pairs = []
    for mistakes in sorted(by_pair.values(), key=len, reverse=True)[:_PAIRS]:
        directions = Counter(mistake[1:] for mistake in mistakes).most_common()
        both_ends = dict.fromkeys(mistakes[: _EXAMPLES // 2] + mistakes[-_EXAMPLES // 2 :])  # paths hold the labels
        pairs.append(ConfusedPair([(*way, count) for way, count in directions], [each[:2] for each in both_ends]))
    return pairs


def class_rows(group: Sequence[TableRun]) -> tuple[list[str], list[ClassRow]]:
    """The methods that saved predictions, and a row for each test class: the featured run's weakest first."""
    by_method = {entry.method: found for entry in group if (found := entry.results.class_accuracy())}
    leading = by_method.get(featured(group).method, {})
    rows = [
        ClassRow(label, files, [found[label][1] if label in found else None for found in by_method.values()])
        for label, (files, _) in sorted(leading.items(), key=lambda item: (item[1][1], item[0]))
    ]
    return list(by_method), rows
