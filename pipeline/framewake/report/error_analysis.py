"""What saved predictions say about single classes."""

from collections.abc import Sequence
from dataclasses import dataclass

from framewake.report.table_runs import TableRun, featured


@dataclass(frozen=True)
class ClassRow:
    label: str
    files: int
    accuracy: list[float | None]  # one for each method, in percent


def class_rows(group: Sequence[TableRun]) -> tuple[list[str], list[ClassRow]]:
    """The methods that saved predictions, and a row for each test class: the featured run's weakest first."""
    by_method = {entry.method: found for entry in group if (found := entry.task.class_accuracy(entry.run))}
    leading = by_method.get(featured(group).method, {})
    rows = [
        ClassRow(label, files, [found[label][1] if label in found else None for found in by_method.values()])
        for label, (files, _) in sorted(leading.items(), key=lambda item: (item[1][1], item[0]))
    ]
    return list(by_method), rows
