"""Fails if a file changed after the scan, since its features or its fault are stored under the scan's hash."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from framewake.errors import FramewakeError, UnreadableFileError
from framewake.files import HASH_LENGTH, file_stamp, hash_value
from framewake.media.faults import machine_fault

T = TypeVar("T")
_BLOCK_BYTES = 1 << 20


class FileChangedError(FramewakeError):
    """A file no longer holds what the scan found in it."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} changed after it was scanned, so nothing was stored for it. "
            "Once no program is writing to it, use `framewake run` again; finished rows are kept."
        )


def if_unchanged(
    answers: Iterator[T], path: Path, frames: Sequence[Path] | None, content: str | None, alive: Callable[[], None]
) -> Iterator[T]:
    """`answers`, provided that the file or folder has the hash `content` and does not change while they are made."""
    if content is None:
        yield from answers
        return
    files = [path] if frames is None else frames
    try:
        stamps = _stamps(files)
        hashes = [_hash(file, alive) for file in files]
        if (hashes[0] if frames is None else hash_value(hashes)) != content:
            raise FileChangedError(path)
        try:
            for answer in answers:
                # Looking at all of a long folder's frames for each piece would take quadratic time.
                numbers = getattr(answer, "frame", None)
                part = slice(None) if frames is None or numbers is None else slice(numbers[0], numbers[-1] + 1)
                if _stamps(files[part]) != stamps[part]:
                    raise FileChangedError(path)
                yield answer
        except UnreadableFileError:
            if _stamps(files) != stamps:
                raise FileChangedError(path) from None
            raise
    except OSError as error:
        raise machine_fault(Path(error.filename or path), error) from error


def _stamps(files: Sequence[Path]) -> list[str]:
    return [file_stamp(file) for file in files]


def _hash(path: Path, alive: Callable[[], None]) -> str:
    """As `files.hash_file`, with signs of life: a long video takes minutes."""
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
            alive()
    return digest.hexdigest()[:HASH_LENGTH]
