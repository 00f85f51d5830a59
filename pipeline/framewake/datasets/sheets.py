"""Reading annotation files as editors and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from framewake.datasets.tree import MAX_ITEMS
from framewake.errors import FramewakeError

MAX_BYTES = 250_000_000
MAX_ROW_LENGTH = 100_000
DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # lines; a title or Excel's `sep=;` may stand above the header
_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,15})(?:[.,]00?)?")  # not 1.000, which is a thousand in much of the world
_SCIENTIFIC = re.compile(r"[0-9](?:\.[0-9]{1,20})?[eE]\+?0?[0-9]")  # as R writes 100000, and NumPy every number


def read_text(path: Path) -> str:
    """A UTF-8 file within the limits, with its line ends as newlines."""
    if not path.is_file():
        raise FramewakeError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise FramewakeError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes. Is it the right file?")
    try:
        with path.open(encoding="utf-8-sig") as file:
            # Counted in pieces first, so that a file over the limit is never held in memory.
            if sum(piece.count("\n") for piece in iter(partial(file.read, 1 << 20), "")) > MAX_ITEMS + 1:
                raise FramewakeError(f"{path} has more than the limit of {MAX_ITEMS:,} rows. Use a part of it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise FramewakeError(
            f"{path} is not UTF-8 text. Save it with the encoding UTF-8 (in a spreadsheet, as 'CSV UTF-8')."
        ) from error
    except OSError as error:
        raise FramewakeError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error


def read_lines(path: Path) -> list[tuple[int, str]]:
    """A list's lines that are not blank, with their numbers, and with forward slashes."""
    lines = enumerate(read_text(path).replace("\\", "/").split("\n"), start=1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


@dataclass(slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def renamed(self, names: dict[str, str]) -> "Row":
        return Row(self.path, self.line, {names.get(name, name): cell for name, cell in self.cells.items()})

    def is_blank(self, column: str) -> bool:
        """For columns that hold no free text, where `NA` can only mean that there is no value."""
        return self[column].lower() in _NO_VALUE

    def frame_number(self, column: str) -> int | None:
        if self.is_blank(column):
            return None
        if match := _WHOLE_NUMBER.fullmatch(self[column]):
            return int(match[1])
        if _SCIENTIFIC.fullmatch(self[column]) and float(self[column]).is_integer():
            return int(float(self[column]))
        raise self.error(f"{column} is '{self[column]}'. Give a frame's number in plain digits, such as 1200.")

    def interval(self, start_column: str, end_column: str) -> tuple[int, int] | None:
        """Frames counted from 1, both ends included. Published annotations write 0, 0 or -1, -1 for none."""
        start, end = self.frame_number(start_column), self.frame_number(end_column)
        if start == end and start in (None, 0, -1):
            return None
        if start is None or end is None:
            raise self.error(f"an interval needs both {start_column} and {end_column}. Give both, or neither.")
        if not 1 <= start <= end:
            raise self.error(f"{start} to {end} is not an interval. Count frames from 1, and give the start first.")
        return start, end

    def error(self, problem: str) -> FramewakeError:
        return FramewakeError(f"{self.path}, line {self.line}: {problem}")


class Header(NamedTuple):
    """A line that may name the columns."""

    number: int  # 0 for a file that has no such line
    delimiter: str
    columns: list[str]  # in lower case, with underscores
    written: list[str]  # as they stand in the file


def read_sheet(path: Path, required: tuple[str, ...]) -> Iterator[Row]:
    """The rows of a CSV that has these columns. Every cell stays text."""
    text = read_sheet_text(path)
    for header in first_lines(text, DELIMITERS):
        if set(required) <= set(header.columns):
            return read_rows(path, text, header)
    first = text[:2000].strip().partition("\n")[0][:100]
    raise FramewakeError(
        f"{path} has no header with the columns {', '.join(required)}: it starts with {first!r}. "
        "Name the columns in its first row, and save it as CSV in UTF-8."
    )


def read_sheet_text(path: Path) -> str:
    text = read_text(path)
    if re.search(rf"^.{{{MAX_ROW_LENGTH + 1}}}", text, re.MULTILINE):
        raise FramewakeError(f"{path} has a row over the limit of {MAX_ROW_LENGTH:,} characters. Is it the right file?")
    if "\0" in text:
        raise FramewakeError(f"{path} holds NUL characters, so it is not plain text. Save it as CSV in UTF-8.")
    return text


def first_lines(text: str, delimiters: str) -> Iterator[Header]:
    """Each line near the top, read with each delimiter."""
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN], start=1):
        for delimiter in delimiters:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            yield Header(number, delimiter, list(map(column_name, cells)), [cell.strip() for cell in cells])


@lru_cache(maxsize=1024)
def column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def read_rows(path: Path, text: str, header: Header) -> Iterator[Row]:
    """The rows below a header."""
    if twice := [name for name, count in Counter(header.columns).items() if name and count > 1]:
        raise FramewakeError(f"{path} has the column '{twice[0]}' twice. Remove or rename one.")
    columns = header.columns
    lines = islice(io.StringIO(text), header.number, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.number + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            row = Row(path, line, dict(zip(columns, cells, strict=False)))
            line = header.number + reader.line_num + 1
            if any(cells[len(columns) :]):
                raise row.error(
                    f"there are more cells than columns. Put a cell that holds {header.delimiter!r} in quotes."
                )
            # Joining two files leaves a second header among the rows.
            if any(cells) and any(column_name(cell) != name for name, cell in zip(header.columns, cells, strict=False)):
                yield row
    except csv.Error as error:
        raise FramewakeError(f"{path}, line {line}: {error}. Check the quotation marks from that line on.") from error
