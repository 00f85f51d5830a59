"""Opens a media file, tells its format by its first bytes, and tells a bad file from a failing machine.

A skipped file is remembered by its content. So only a fault of the content may be an UnreadableFileError; a missing
permission or a failing disk has to stop the run, or a good file would stay skipped after the repair.
"""

import errno
import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from framewake.errors import FramewakeError, UnreadableFileError

RAW = "it is a camera raw file; export it as JPEG or TIFF"
# Pillow knows more formats, and hands some of them to other programs.
IMAGE_FORMATS = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM",
    "PPM": rb"P[1-6f]\s",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "WEBP": rb"RIFF.{4}WEBP",
    "AVIF": rb".{4}ftyp(avi[fs]|m[is]f1.{4}(.{4}){0,6}avi[fs])",
    "HEIF": rb".{4}ftyp(he[iv][cxms]|m[is]f1)",
}
# Canon's three, Olympus, Panasonic, Phase One, Fujifilm, Sigma, Minolta. Others write a TIFF, which tiff.py tells.
_RAW_FORMATS = (
    rb"II\*\x00.{4}CR\x02|.{6}HEAPCCDR|.{4}ftypcrx |IIR[OS]|MMOR|IIU\x00|II\*\x00.{4}IIII|FUJIFILM|FOVb|\x00MRM"
)
_SIGNATURES = {name: re.compile(pattern, re.DOTALL) for name, pattern in {"RAW": _RAW_FORMATS, **IMAGE_FORMATS}.items()}
_HEAD_BYTES = 512
_IMPOSTORS = {
    (b"<!doctype html", b"<html", b"<head", b"<body", b"<script", b"<meta", b"<!--"): "it is a web page",
    (b"version https://git-lfs",): "it is a Git LFS pointer; fetch its content with `git lfs pull`",
    (b"#extm3u", b"ffconcat", b"[playlist]"): "it is a playlist, and playlists are not followed",
    (b"<?xml",): "it is an XML document",
}


def machine_fault(path: Path, error: OSError) -> FramewakeError:
    return FramewakeError(f"Cannot read {path}: {error.strerror}. Check the path, its permissions and its disk.")


@contextmanager
def opened(path: Path, data: bytes | None = None) -> Iterator[BinaryIO]:
    """Open a media file, or `data` in its place. Faults inside the block are sorted as `decoding` sorts them."""
    with decoding(path), ExitStack() as stack:
        if data is None:
            # The decoders get no name, so the result depends on the content alone and no name is taken for a URL.
            named = stack.enter_context(open(path, "rb", buffering=0))
            file: BinaryIO = stack.enter_context(io.BufferedReader(_Nameless(named.fileno())))
        else:
            file = io.BytesIO(data)
        _refuse_impostor(path, head_of(file))
        yield file


def head_of(file: BinaryIO) -> bytes:
    """The first bytes of a file, which is left at its start."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    return head


def image_format(head: bytes) -> str | None:
    """A key of IMAGE_FORMATS, "RAW", or None for anything else."""
    return next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None)


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises inside the block into one of the two errors."""
    try:
        yield
    except (FramewakeError, ImportError):
        raise
    except Exception as error:  # on damaged input, decoders raise nearly every built-in type
        # FFmpeg reports damage with the system's error numbers too, but through PyAV's own classes.
        from_system = type(error).__module__ == "builtins"
        if from_system and isinstance(error, MemoryError):
            raise FramewakeError(f"Ran out of memory while reading {path}. Free some, and run again.") from error
        if from_system and isinstance(error, OSError) and error.errno:
            raise machine_fault(path, error) from error
        detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UnreadableFileError(path, f"it is damaged or truncated ({detail})") from error


class _Nameless(io.FileIO):
    """A file known by its descriptor."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, closefd=False)
        self.name = "file"  # tifffile fails on a number

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        try:
            return super().seek(offset, whence)
        except OSError as error:
            if error.errno == errno.EINVAL:  # the offset came from the content, so this is no fault of the machine
                raise ValueError("an offset points outside the file") from error
            raise


def _refuse_impostor(path: Path, head: bytes) -> None:
    if not head:
        raise UnreadableFileError(path, "the file is empty")
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for signatures, reason in _IMPOSTORS.items():
        if start.startswith(signatures):
            raise UnreadableFileError(path, reason)
