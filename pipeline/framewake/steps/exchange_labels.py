"""The labels of exported and imported features."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from posixpath import basename, splitext

from framewake.datasets import Item
from framewake.datasets.layouts.choose import read_listing
from framewake.datasets.listing import Entry
from framewake.datasets.names import split_named
from framewake.errors import FramewakeError
from framewake.params import DatasetParams, Task
from framewake.report.text import csv_text, write_csv
from framewake.store.exchange import Record, npy_name
from framewake.tasks import rules_of

LABELS, RECIPE = "manifest.csv", "recipe.json"  # an npy export has both
_TEXTS = ("id", "label", "group", "scenario")
_COLUMNS = ("path", "label", "split", "group", "scenario", "anomaly_start", "anomaly_end")


def write_labels(path: Path, items: Iterable[Item]) -> None:
    """Text that a spreadsheet would run, such as `+ve`, gets an apostrophe. So does `'+ve`, to tell the two apart."""
    rows = []
    for item in items:
        texts = {name: "'" * _is_formula(text := getattr(item, name)) + text for name in _TEXTS}
        for start, end in item.intervals or [(None, None)]:
            rows.append(texts | {"path": texts["id"], "split": item.split, "anomaly_start": start, "anomaly_end": end})
    write_csv(path, _COLUMNS, rows)


def _is_formula(text: str) -> bool:
    return csv_text(bare := text.lstrip("'")) != bare


def read_labels(path: Path, task: Task, root: Path) -> list[Entry]:
    """From a manifest CSV or a dataset's folder. An export's own CSV loses the apostrophes that it was given."""
    entries = read_listing(rules_of(DatasetParams(task=task)), path.absolute(), root, "")[1].entries
    if path.with_name(RECIPE).is_file():
        for entry in entries:
            for name in _TEXTS:
                if (text := getattr(entry, name)).startswith("'") and _is_formula(text):
                    setattr(entry, name, text[1:])
    return entries


def own_entry(record: Record) -> Entry | None:
    """From the attributes of an HDF5 file."""
    if "label" not in record.about:
        return None
    text = {key: _text(record.about.get(key, "")) for key in ("label", "split", "group", "scenario", "subset")}
    intervals = tuple((int(start), int(end)) for start, end in record.about.get("intervals", ()))
    split = split_named(text["split"])
    return Entry(record.id, text["label"], split, text["group"], text["scenario"], text["subset"], intervals)


def _text(value: object) -> str:
    """HDF5's strings of fixed length come as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _path(name: str) -> str:
    return npy_name(name).removesuffix(".npy")


def _bare_path(name: str) -> str:
    return splitext(_path(name))[0]


def _stem(name: str) -> str:
    return splitext(basename(name))[0]


# The forms of an entry's id and of a record's that are compared, the surest first.
_FORMS: tuple[tuple[Callable[[str], str], Callable[[str], str]], ...] = (
    (_path, _path),
    (_bare_path, _path),
    (_bare_path, lambda name: _path(name).removesuffix("_i3d")),
    (basename, basename),
    (_stem, basename),
    (_stem, lambda name: basename(name).removesuffix("_i3d")),
)


class LabelFinder:
    """Finds a record's entry by its path, or else by its name alone: `Assault_2_i3d.npy` is `Assault/Assault_2.mp4`."""

    def __init__(self, entries: list[Entry]) -> None:
        self._entries, self._matched = entries, set[str]()
        self._by_form = cache(self._index)

    @property
    def unmatched(self) -> list[str]:
        return [entry.id for entry in self._entries if entry.id not in self._matched]

    def __call__(self, record: Record) -> Entry | None:
        for of_entry, of_record in _FORMS:
            if (name := of_record(record.id)) in (index := self._by_form(of_entry)):
                if (entry := index[name]) is None or entry.id in self._matched:
                    raise FramewakeError(
                        f"The name '{name}' fits several files or several features. "
                        "Lay the features out in the folders that the labels name."
                    )
                self._matched.add(entry.id)
                return entry
        return None

    def _index(self, form: Callable[[str], str]) -> dict[str, Entry | None]:
        """None marks a name that several entries share."""
        index: dict[str, Entry | None] = {}
        for entry in self._entries:
            name = form(entry.id)
            index[name] = None if name in index else entry
        return index
