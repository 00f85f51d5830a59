"""Keeps users' labels and names as plain text in each format that would otherwise interpret them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from framewake.files import write_text

_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# An underscore inside a word is already plain in Markdown, and `tsam_side` should stay readable in the source.
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "–": r"\textendash{}",
    }
)


def csv_text(value: object) -> str:
    """A CSV cell that no spreadsheet runs as a formula: such text gets a leading apostrophe. Numbers are kept."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text) else text


def csv_cell(value: object) -> str:
    """Likewise, and a real number gets six decimals."""
    return f"{value:z.6f}" if isinstance(value, float) else csv_text(value)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", _CONTROLS.sub(" ", text))


def latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", _CONTROLS.sub(" ", text).translate(_LATEX))  # `--` would become a dash


def write_document(path: Path, text: str) -> None:
    """Write UTF-8. A byte of a file name that was not valid text becomes a question mark."""
    write_text(path, text.encode(errors="replace").decode())


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write the named columns of each row; a missing one is an empty cell."""
    lines = [columns, *([row.get(column) for column in columns] for row in rows)]
    write_document(path, "".join(csv_line(line) for line in lines))


def csv_line(cells: Sequence[object]) -> str:
    # The writer quotes only the line breaks that its own terminator holds, so let it use both.
    line = io.StringIO()
    csv.writer(line, lineterminator="\r\n").writerow(map(csv_cell, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"
