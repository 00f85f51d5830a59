"""What a layout reads from a dataset, before any file's content is looked at."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from framewake.datasets.manifest import Split

_EXAMPLES = 3


@dataclass(slots=True)
class Entry:
    """An `Item` in the making. Its split is None where the data gives none."""

    id: str
    label: str
    split: Split | None = None
    group: str = ""
    scenario: str = ""
    subset: str = ""
    intervals: tuple[tuple[int, int], ...] = ()
    hash: str = ""
    frames: int = 0  # until they are counted, what an annotation claims
    mask: str = ""
    mask_hash: str = ""


@dataclass
class Listing:
    root: Path  # where the entries' ids start
    entries: list[Entry]
    benchmark: str = ""
    published: bool = False  # the entries and their splits are the benchmark's own, though some may be absent
    empty_folders: set[str] = field(default_factory=set)  # classes with a folder but no file
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def examples(names: Iterable[str]) -> str:
    """The first few names, quoted, and how many more there are."""
    ordered = sorted(names)
    shown = ", ".join(f"'{name}'" for name in ordered[:_EXAMPLES])
    return shown if len(ordered) <= _EXAMPLES else f"{shown} and {len(ordered) - _EXAMPLES:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
