"""Lists with no header: a file on each line, alone, with its class, or as a JSON object."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from framewake.datasets.filenames import is_media
from framewake.datasets.names import name_prefix, split_named
from framewake.datasets.sheets import DELIMITERS, Header, Row, column_name
from framewake.errors import FramewakeError

LENGTH = "first number"  # no header can name a column so
_TITLE_WITHIN = 20  # lines
_NUMBER = re.compile(r"-?[0-9]+")
_QUOTED_OR_BARE_NAME = re.compile(r'"([^"]*)"(.*)|([0-9]+)(\s[^/]*|\s.*/\S{1,4})|((?:.*/)?\S*)(.*)')


def read_bare_rows(
    path: Path, text: str, notes: list[str], *, stills: bool, labelled: bool, needs_labels: bool
) -> tuple[list[str], Iterator[Row]]:
    """The columns and the rows. `notes` is told how they were read. Lines that read in two ways are refused."""
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip(DELIMITERS + " ")]
    first_file = next((at for at, (_, line) in enumerate(lines[:_TITLE_WITHIN]) if _names_a_file(line)), None)
    lines = lines[first_file:] if first_file is not None else [each for each in lines if each[1][0] != "#"]
    if not lines:
        raise FramewakeError(f"{path} is empty. Add the header path,label and a row for each file.")
    # A file's name may hold a comma, so a delimiter must be on most lines.
    top = [line for _, line in lines[:_TITLE_WITHIN]]
    delimiter = next((each for each in DELIMITERS if 2 * sum(each in line for line in top) > len(top)), "")
    parts = [_cells(line, delimiter) if delimiter else _words(line, needs_labels) for _, line in lines]
    names, values = [own[0] for own in parts], [own[1:] for own in parts]
    counts = set(map(len, values)) - {0}
    numbers = all(_NUMBER.fullmatch(value) for own in values for value in own)

    columns, meaning = ["path", "label"], "a file and its class"
    if not counts or not labelled:
        columns, meaning = ["path"], "a file"
    elif counts == {1}:
        if all(split_named(own[0]) for own in values if own):
            columns, meaning = ["path", "split"], "a file and its split"
    elif len(counts) > 1 and not numbers and not delimiter:  # some classes' names hold spaces
        values = [[" ".join(own)] for own in values]
    elif counts == {2} and not stills and first_file is None and all(own[0].isdecimal() for own in values if own):
        columns, meaning = ["path", LENGTH, "label"], "a folder, its number of frames and its class"  # as in mmaction2
    elif numbers and stills and _numbers_the_names(names, values):  # as in Oxford-IIIT Pet
        values, meaning = [[name_prefix(name)] for name in names], "a file whose name starts with its class"
    elif counts == {5} and all(own[0][:1].isalpha() and "".join(own[1:]).isdecimal() for own in values if own):
        meaning = "a file, its class and a box"  # as in Tiny ImageNet
    else:
        number, line = next(line for line, own in zip(lines, values, strict=True) if len(own) > 1)
        raise FramewakeError(
            f"{path} has no header, and it is not clear which value is the class: line {number} is {line[:100]!r}. "
            "Add a first line that names every column, with path for the files and label for their one class."
        )
    rows = (
        Row(path, number, dict(zip(columns, [name, *own], strict=False)))
        for (number, _), name, own in zip(lines, names, values, strict=True)
    )
    notes.append(f"No header names the columns: read each line from line {lines[0][0]} on as {meaning}.")
    return columns, rows


def _names_a_file(line: str) -> bool:
    return any(map(is_media, re.split(rf'[{DELIMITERS}\s"]', line)))


def _cells(line: str, delimiter: str) -> list[str]:
    """The file's name comes first, wherever it stood."""
    cells = next(csv.reader([line.rstrip(delimiter + " ")], delimiter=delimiter, skipinitialspace=True))
    return sorted((cell.strip() for cell in cells), key=lambda cell: not is_media(cell))


def _words(line: str, needs_labels: bool) -> list[str]:
    """A file's name, which may hold spaces, and the other words of its line."""
    words = list(re.finditer(r"\S+", line))
    end = next((word.end() for word in words if is_media(word[0])), 0)
    if end == len(line) and len(words) == 2 and needs_labels and "/" not in words[0][0]:
        return [words[1][0], words[0][0]]
    if end:
        return [line[:end], *line[end:].split()]
    match = _QUOTED_OR_BARE_NAME.fullmatch(line.replace("\\", "/"))
    assert match
    name, rest = (group for group in match.groups() if group is not None)
    return [name, *rest.split()]


def _numbers_the_names(names: list[str], values: list[list[str]]) -> bool:
    """Whether each line's first number goes with the start of its name, as 1 does with `Abyssinian_100`."""
    pairs = {(name_prefix(name), own[0]) for name, own in zip(names, values, strict=True) if own}
    return len(pairs) == len(dict(pairs)) == len({number for _, number in pairs}) and all(dict(pairs))


def read_json_rows(path: Path, text: str, empty_list: str, sampled: int) -> tuple[Header, Iterator[Row]]:
    """The keys of the first `sampled` lines are the columns. `empty_list` is the cell that `[]` stands for."""

    def rows() -> Iterator[Row]:
        for number, line in enumerate(text.split("\n"), start=1):
            try:
                values = json.loads(line.strip() or "{}").items()
            except (ValueError, AttributeError) as error:
                raise Row(path, number, {}).error("it is not a JSON object. Write one on each line.") from error
            if values:
                written.update((column_name(key), key) for key, _ in values)
                cells = {column_name(key): empty_list if value == [] else _json_cell(value) for key, value in values}
                yield Row(path, number, cells)

    written: dict[str, str] = {}
    sample = list(islice(every := rows(), sampled))
    return Header(0, "", list(written), list(written.values())), chain(sample, every)


def _json_cell(value: object) -> str:
    """A nested object, such as the boxes of a detection dataset, holds nothing that is used."""
    if isinstance(value, list):
        return "|".join(filter(None, map(_json_cell, value)))
    return "" if value is None or isinstance(value, dict) else str(value).strip()
