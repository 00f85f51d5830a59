"""`framewake predict --output`: a CSV file that grows as files are answered, so that a killed command can go on."""

import csv
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from framewake.console import say
from framewake.errors import FramewakeError
from framewake.files import hash_value
from framewake.locks import locked
from framewake.report.text import csv_cell, csv_line
from framewake.runtime.answers import Options, Prediction, Row
from framewake.runtime.new_files import name_of, with_folders_opened
from framewake.runtime.predictor import BasePredictor

_CHECKED_FILES, _TOLERANCE = 8, 0.03
_ANOTHER_NAME = "Give --output another name, or remove the file."


def predict_into(
    target: Path, predictor: BasePredictor, files: Sequence[str], options: Options
) -> Iterator[Prediction]:
    """Answer the files that `target` lacks. Each prediction is yielded once its lines are written."""
    columns, names = predictor.columns(options), dict[str, str]()
    for item in with_folders_opened(files, predictor.medium):
        names.setdefault(_key(csv_cell(name := name_of(item, 0))), name)
    given, header = list(names.values()), _encoded(csv_line(columns))
    predictor.answers([], options)  # refuses options before anything is written
    _refuse_foreign(target, header)
    notes = target.with_name(f".{target.name}.framewake")
    with locked(notes / "lock", wait=False) as is_free:
        if not is_free:
            raise FramewakeError(f"Another command is writing {target}. Wait for it, or give --output another name.")
        written, marks = _Written.of(target, header, len(columns)), _Marks(notes / "marks")
        model = ("model", identity(predictor, options))
        known = bool(written.files) and ("first line", written.first_line) in marks
        if known and model not in marks:
            raise FramewakeError(f"{target} holds the answers of another model, or of other options. {_ANOTHER_NAME}")
        if written.files and not known:  # it was copied, or printed to standard output
            _refuse_other_answers(target, written, names, predictor, options)
        if not (known or (model in marks and written.end and not written.files)):
            marks.restart(model, ("first line", written.first_line))

        done = written.files.keys() | {key for key in names if ("no lines", key) in marks}
        last = next(reversed(written.files), None)
        if last in names and ("ended", written.size) not in marks:  # it may lack some of its lines
            done.remove(last)
        if count := len(done & names.keys()):
            say(f"{target} has {count:,} of the {len(names):,} files already.")
        with target.open("ab") as output:
            output.truncate(written.end)
            output.write(header * (not written.end))
            output.flush()
            if last in names and last not in done:
                [again] = predictor.answers(given, options, {names[last]})
                if len(again.rows) > written.files[last].count:
                    output.truncate(written.files[last].start)
                else:
                    done.add(last)
            for answer in predictor.answers(given, options, {name for key, name in names.items() if key not in done}):
                lines = [_encoded(csv_line([row[column] for column in columns])) for row in answer.rows]
                if lines and output.seek(0, os.SEEK_END) == len(header):
                    marks.add(("first line", lines[0].decode()))
                output.write(b"".join(lines))
                output.flush()
                if not (lines or answer.error):
                    marks.add(("no lines", _key(csv_cell(answer.path))))
                yield answer
            marks.add(("ended", output.seek(0, os.SEEK_END)))


def identity(predictor: BasePredictor, options: Options) -> str:
    """A hash of all that decides a file's lines."""
    return hash_value([predictor.identity(options.support), vars(options) | {"support": "", "maps": str(options.maps)}])


@dataclass(slots=True)
class _Lines:
    """Those of one answered file."""

    start: int  # in bytes
    first: bytes
    count: int = 0


@dataclass
class _Written:
    """The whole lines of an earlier command."""

    files: dict[str, _Lines]
    end: int = 0  # in bytes; what follows is a line that was cut short
    size: int = 0

    @classmethod
    def of(cls, target: Path, header: bytes, width: int) -> "_Written":
        if not target.exists() or (size := target.stat().st_size) < len(header):
            return cls({})
        written, record = cls({}, len(header), size), b""
        with target.open("rb") as file:
            file.seek(len(header))
            for line in file:
                record += line
                if record.endswith(b"\n") and not record.count(b'"') % 2:  # a quoted name may hold a line break
                    if len(cells := _cells(record)) != width:
                        raise FramewakeError(f"{target} has a line that is no answer: {record[:60]!r}. {_ANOTHER_NAME}")
                    written.files.setdefault(_key(cells[0]), _Lines(written.end, record)).count += 1
                    written.end, record = written.end + len(record), b""
        if record.count(b"\n") > 8:  # no name has so many line breaks
            raise FramewakeError(f"{target} has a quotation mark that is never closed. {_ANOTHER_NAME}")
        return written

    @property
    def first_line(self) -> str:
        return next((lines.first.decode(errors="replace") for lines in self.files.values()), "")


class _Marks:
    """Facts about the CSV file that it has no place for, as one hash a line. A kill can cost only the last."""

    def __init__(self, path: Path) -> None:
        self._path, self._hashes = path, set(path.read_bytes().split()) if path.exists() else set()

    def __contains__(self, fact: object) -> bool:
        return hash_value(fact).encode() in self._hashes

    def add(self, fact: object) -> None:
        with self._path.open("a") as file:
            file.write(f"\n{hash_value(fact)}")

    def restart(self, *facts: object) -> None:
        self._hashes = set()
        self._path.write_text("\n".join(map(hash_value, facts)))


def _refuse_foreign(target: Path, header: bytes) -> None:
    if target.is_file():
        with target.open("rb") as file:
            if not header.startswith(file.read(len(header))):
                raise FramewakeError(f"{target} exists, and lacks this command's header. {_ANOTHER_NAME}")
    elif target.exists():
        raise FramewakeError(f"--output names a CSV file, and {target} is none. Give a name like labels.csv.")


def _refuse_other_answers(
    target: Path, written: _Written, names: dict[str, str], predictor: BasePredictor, options: Options
) -> None:
    """Some of its files are answered again, and must get the lines that they have."""
    shared = [key for key in written.files if key in names]
    sample = {names[key]: written.files[key] for key in shared[:: len(shared) // _CHECKED_FILES + 1]}
    last, verdicts = next(reversed(written.files.values())), []
    for answer in (answer for answer in predictor.answers(list(names.values()), options, sample) if not answer.error):
        lines = sample[answer.path]
        is_as_long = len(answer.rows) == lines.count or (len(answer.rows) > lines.count and lines is last)
        verdicts.append(is_as_long and _agrees(answer.rows[0], _cells(lines.first), predictor.columns(options)))
    if not (verdicts and all(verdicts)):
        raise FramewakeError(f"{target} holds other answers than this command gives for these files. {_ANOTHER_NAME}")


def _agrees(row: Row, cells: Sequence[str], columns: Sequence[str]) -> bool:
    """The last digits depend on the batch. Near 1, a probability must agree in what it leaves to the other classes."""
    for column, cell in zip(columns[1:], cells[1:], strict=True):
        if cell != csv_cell(value := row[column]):
            if not (isinstance(value, float) and cell.lstrip("-").replace(".", "", 1).isdecimal()):
                return False
            if abs(float(cell) - value) > 2e-6 + _TOLERANCE * min(abs(value), abs(1 - value) if value <= 1 else value):
                return False
    return True


def _key(cell: str) -> str:
    """`a.jpg` and `./a.jpg` are one file."""
    name = cell[1:] if csv_cell(cell[1:]) == cell else cell  # without the apostrophe that guards a spreadsheet
    return os.path.abspath(_encoded(name).decode())


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # as standard output writes a name that is not UTF-8


def _cells(record: bytes) -> list[str]:
    try:
        return next(csv.reader([record.decode(errors="replace")]))
    except csv.Error:
        return []
