"""Which columns of a manifest hold the path and the label, in lists that were not written for framewake."""

import re
from collections.abc import Iterator
from pathlib import Path

from framewake.datasets.filenames import IMAGE_SUFFIXES, VIDEO_SUFFIXES, suffix
from framewake.datasets.listing import examples
from framewake.datasets.sheets import DELIMITERS, Header, Row, first_lines, read_rows, read_sheet_text
from framewake.errors import FramewakeError

COLUMNS = ("path", "label", "split", "group", "scenario", "anomaly_start", "anomaly_end", "mask")
_MEDIA = "(?:image|img|photo|picture|video|clip)"
# In order of preference: beside `filename`, `id` is only a row's number.
_PATH_NAMES = [
    re.compile(pattern)
    for pattern in (
        "path",
        rf"(?:{_MEDIA}_?)?(?:file_?)?paths?",
        rf"(?:{_MEDIA}_?)?(?:file_?(?:name)?s?|fname)",
        rf"{_MEDIA}s?(?:_?name)?",
        rf"(?:{_MEDIA}|file)_?id",
        "id|id_code",
        "name",
    )
]
_LABEL_NAMES = [
    re.compile(pattern)
    for pattern in (
        "label",
        "labels|label_?name|class_?name|category_?name",
        "class|classes|category|target|tags?|breed|species|diagnosis|action",
        "(?:label|class|category)_?id",
    )
]
_ROW_NUMBER = re.compile(r"|index|unnamed:_0")  # as pandas writes it


def read_manifest_rows(path: Path, *, labelled: bool) -> tuple[list[str], Iterator[Row], list[str]]:
    """The columns, under framewake's names, the rows, and notes on how the columns were told."""
    text = read_sheet_text(path)
    required = ("path", "label") if labelled else ("path",)
    lines = list(first_lines(text, DELIMITERS + " "))
    for header in lines:
        if set(required) <= set(header.columns) and not _lists_a_file(header):
            return header.columns, read_rows(path, text, header), []
    # Words of a title are not columns.
    lines = [header for header in lines if header.delimiter != " "]
    for header in lines:
        if _lists_a_file(header):
            break
        if renamed := _renamed(path, header, lines, labelled=labelled):
            rows = read_rows(path, text, header, renamed)
            told = " and ".join(f"'{old}' as the {new}" for old, new in renamed.items() if old != new)
            return [renamed.get(name, name) for name in header.columns], rows, [f"Read the column {told}."]
    text, header = _made_up_header(path, text, required)
    return (
        list(required),
        read_rows(path, text, header),
        [f"No header names the columns: read from line {header.number + 1} on."],
    )


def _is_media(cell: str) -> bool:
    return suffix(cell) in IMAGE_SUFFIXES or suffix(cell) in VIDEO_SUFFIXES


def _lists_a_file(line: Header) -> bool:
    return any(map(_is_media, line.columns))


def _best(columns: list[str], patterns: list[re.Pattern[str]]) -> list[str]:
    return next(filter(None, (list(filter(pattern.fullmatch, columns)) for pattern in patterns)), [])


def _renamed(path: Path, header: Header, lines: list[Header], *, labelled: bool) -> dict[str, str]:
    """The header's names for the path and the label, if the line is a header at all."""
    paths = _best(header.columns, _PATH_NAMES)
    others = [name for name in header.columns if name not in paths and not _ROW_NUMBER.fullmatch(name)]
    if not paths or (labelled and not others):
        return {}
    # Whatever their names, the column whose cells are files' names holds the path.
    below = next((line for line in lines if line.number > header.number and line.delimiter == header.delimiter), header)
    if len(files := [name for name, cell in zip(header.columns, below.columns, strict=False) if _is_media(cell)]) == 1:
        others, paths = [name for name in paths + others if name not in files], files
    free = [name for name in others if name not in COLUMNS]
    found = {"path": paths} | ({"label": _best(others, _LABEL_NAMES) or free} if labelled else {})
    for role, names in found.items():
        if len(names) != 1:
            choices = f"It may be any of {examples(names)}: rename that one to {role}" if names else "Add one"
            raise FramewakeError(f"{path} has no column '{role}'. {choices}. A file has one {role}.")
    return {names[0]: role for role, names in found.items()}


def _made_up_header(path: Path, text: str, required: tuple[str, ...]) -> tuple[str, Header]:
    """For lines of a file's name and its label, with the text to read by it. Anything more is ambiguous."""
    lines = list(first_lines(text, DELIMITERS + " "))
    listing = [line for line in lines if _lists_a_file(line)] or [line for line in lines if any(line.columns)] or lines
    number = listing[0].number
    raw = text.split("\n", number)[number - 1].strip()
    line = max(
        (line for line in lines if line.number == number and line.delimiter != " "), key=lambda line: len(line.columns)
    )
    if len(line.columns) == 1 and not (_is_media(raw) and len(required) == 1):
        delimiter = " "
        if _is_media(raw.rpartition(" ")[0].strip(' "')):  # a name may hold spaces, so the last one parts the two
            text, delimiter = "\n".join("\t".join(row.strip().rsplit(" ", 1)) for row in text.split("\n")), "\t"
        line = list(first_lines(text, delimiter))[number - 1]
    cells = line.columns[: max((at + 1 for at, cell in enumerate(line.columns) if cell), default=0)]
    files = [at for at, cell in enumerate(cells) if _is_media(cell)]
    names = ["label", *(f"other{count}" for count in range(1, len(cells) - 1))]
    names.insert(files[0] if files else 0, "path")
    if len(files) == 1 and (len(cells) == 2 or len(required) == 1):
        return text, Header(number - 1, line.delimiter, names)
    if files and len(cells) == 1:
        raise FramewakeError(f"{path} lists files with no labels. Add the header path,label and a label to each line.")
    example = line.delimiter.join(names) if len(cells) > 1 else ",".join(required)
    raise FramewakeError(
        f"{path} has no header with the columns {', '.join(required)}: line {number} is {raw[:100]!r}. "
        f"Name the columns in a line above the files, as in: {example[:100]}"
    )
