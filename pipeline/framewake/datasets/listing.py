"""What a layout reads from a dataset, before any file's content is looked at."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from framewake.datasets.manifest import Split
from framewake.errors import FramewakeError

_EXAMPLES = 3


@dataclass(slots=True)
class Entry:
    """An `Item` before it is hashed. Its label is empty and its split None where the data gives none."""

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
    written: str = ""  # its path as a list spells it


@dataclass
class Listing:
    root: Path  # where the entries' ids start
    entries: list[Entry]
    benchmark: str = ""
    published: bool = False  # the entries and their splits are the benchmark's own, though some may be absent
    empty_folders: set[str] = field(default_factory=set)  # classes with a folder but no file
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sources: dict[str, dict[str, str]] = field(default_factory=dict)  # columns such as `patient_id`: id -> cell
    former_labels: dict[str, str] = field(default_factory=dict)  # as in `Manifest`
    picked: tuple[str, ...] = ()  # likewise
    masks: set[str] = field(default_factory=set)  # found in the folder, and not yet paired with the entries
    label_is_guess: bool = False  # the labels come from a column whose name does not say so
    label_fault: FramewakeError | None = None  # several columns could be the label, so none was taken

    def rename(self, ids: dict[str, str]) -> None:
        for entry in self.entries:
            entry.id = ids.get(entry.id, entry.id)
        for column, cells in self.sources.items():
            self.sources[column] = {ids.get(old, old): cell for old, cell in cells.items()}


def examples(names: Iterable[str]) -> str:
    """The first few names, quoted, and how many more there are."""
    ordered = sorted(names)
    shown = ", ".join(f"'{name}'" for name in ordered[:_EXAMPLES])
    return shown if len(ordered) <= _EXAMPLES else f"{shown} and {len(ordered) - _EXAMPLES:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
