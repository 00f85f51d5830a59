"""JPEG files that end too soon, or go on after their picture."""

import io
import re
from contextlib import suppress
from typing import BinaryIO

from PIL import JpegImagePlugin

_START, END = b"\xff\xd8\xff", b"\xff\xd9"
# The first marker that is no part of the coded picture. Between progressive scans come tables and scan headers.
_FOREIGN_MARKER = {False: rb"\xff+[^\x00\xff\xd0-\xd7]", True: rb"\xff+[^\x00\xff\xd0-\xd7\xc4\xda\xdd]"}
# A motion photo's MP4 starts with its `ftyp` box, before which Samsung puts a record with a name.
VIDEO = re.compile(rb"(?s)\0\0.{6}MotionPhoto_Data|\0\0\0.ftyp")
_ZEROS_KEPT = 16  # coded data may end in a few; a download that stopped leaves many
# What a decoder that still wants data turns into pixels, whichever restart marker it expects next.
_NOISE = b"".join(bytes(range(37, 250, 3)) + bytes([0xFF, 0xD0 + restart]) for restart in range(8)) * 2


def with_end_marker(file: BinaryIO) -> bytes | None:
    """The picture closed by an end marker, without any trailer; None if it lacks rows.

    libjpeg fills missing rows with grey, and Pillow hides its warning. But noise before the marker changes the
    picture exactly when the decoder has not finished.
    """
    file.seek(0)
    progressive = "progressive" in JpegImagePlugin.JpegImageFile(file).info
    scan = file.tell()
    file.seek(0)
    data = file.read()
    for trailer in (re.compile(_FOREIGN_MARKER[progressive]), VIDEO):
        data = data[: found.start()] if (found := trailer.search(data, scan)) else data
    data = data.rstrip(b"\xff")  # half a marker
    data = data[: len(data.rstrip(b"\0")) + _ZEROS_KEPT]
    with suppress(OSError):
        plain, noisy = (
            JpegImagePlugin.JpegImageFile(io.BytesIO(data + tail)).tobytes() for tail in (END, _NOISE + END)
        )
        if plain == noisy:
            return data + END
    return None


def is_stream(file: BinaryIO) -> bool:
    """Whether a picture of the same size follows the first, as in raw MJPEG. Previews and depth maps do not count."""
    with suppress(SyntaxError):
        file.seek(0)
        first = JpegImagePlugin.JpegImageFile(file)
        # No picture takes more than 4 bytes a pixel, and coded data never holds a start marker.
        _, start, rest = file.read(4 * first.width * first.height + (1 << 16)).partition(_START)
        with suppress(OSError):
            return "mp" not in first.info and JpegImagePlugin.JpegImageFile(io.BytesIO(start + rest)).size == first.size
    return False
