"""Which files an earlier release read differently, or refused. What it stored for them must not serve."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from framewake.errors import UnreadableFileError
from framewake.media import jpeg
from framewake.media.faults import head_of, opened
from framewake.media.formats import image_format
from framewake.media.images import Raster, open_image, pillow_open
from framewake.media.levels import DeepValues, upper_bits
from framewake.media.pool import ask_each
from framewake.media.sampling import Alive, FrameFiles

_PNG_HEAD_BYTES = 1 << 16

Value = TypeVar("Value")


def read_differently(paths: Mapping[str, Path], release: str, *, stills: bool, timeout: float) -> set[str]:
    """Of these files, by their hashes, those that `release` ("0.1" or "0.2") gave other pixels for."""
    if release != "0.1":
        return set()
    asked = {content: path for content, path in paths.items() if not (stills and is_plain_still(path))}
    answers = ask_each(still_differs if stills else video_differs, asked.values(), {}, workers=2, timeout=timeout)
    return {content for content, answer in zip(asked, answers, strict=True) if answer is True}


def is_plain_still(path: Path) -> bool:
    """Whether its first and last bytes show a whole JPEG or an opaque 8-bit PNG. It decodes nothing."""
    with open(path, "rb") as file:
        head = head_of(file)
        if (name := image_format(head)) == "JPEG":
            file.seek(-2, os.SEEK_END)
            return file.read() == jpeg.END
        if name == "PNG":
            chunks, has_pixels, _ = file.read(_PNG_HEAD_BYTES).partition(b"IDAT")
            return bool(has_pixels) and b"tRNS" not in chunks and head[24:26] in (b"\x08\x00", b"\x08\x02", b"\x08\x03")
    return name is None


def still_differs(path: Path, files: FrameFiles, content: str | None, alive: Alive) -> Iterator[bool]:
    yield _differs(path, alive, as_video=False)


def video_differs(path: Path, files: FrameFiles, content: str | None, alive: Alive) -> Iterator[bool]:
    if files is None:
        yield _differs(path, alive, as_video=True)
    else:
        yield any(not is_plain_still(file) and _differs(file, alive, as_video=False) for file in _pulsed(files, alive))


def _differs(path: Path, alive: Alive, *, as_video: bool) -> bool:
    name = None
    try:
        with opened(path) as file:
            if (name := image_format(head_of(file))) == "JPEG":
                if as_video and jpeg.is_stream(file):
                    return True
                image = pillow_open(path, file, name)
                image.draft(None, (1, 1))
                try:
                    image.load()
                except OSError:
                    return jpeg.with_end_marker(file) is not None
                return False
        if name is None:
            from framewake.media.videos import VideoFile

            return as_video and VideoFile(path, alive).is_newly_read()
        if name == "HEIF":
            return True
        with open_image(path) as pictures:
            numbers = () if pictures.plain else range(pictures.length() if as_video else 1)
            return any(_looks_otherwise(pictures.raster(number)) for number in _pulsed(numbers, alive))
    except UnreadableFileError:
        return name in ("TIFF", "RAW")  # it took a raw file's thumbnail for the picture


def _looks_otherwise(raster: Raster) -> bool:
    """It dropped the alpha of all but a drawing in one colour, and never inferred a bit depth."""
    if isinstance(raster.pixels, DeepValues):
        colours = DeepValues(raster.pixels.parts[0])
        spread = colours.spread()
        if colours.values.shape[2] == 3 and not spread.uint16:
            return True
        usual = ((0, white) for white in (1, 255, 65535) if spread.low >= 0 and spread.high <= white)
        value_range = upper_bits(65535) if spread.uint16 else next(usual, (spread.low, spread.high))
        before = Image.fromarray(colours.to_8_bits(value_range)).convert("RGB")
    elif not raster.pixels.has_transparency_data or (before := raster.pixels.convert("RGBA").convert("RGB")).getcolors(
        1
    ):
        return False
    return not np.array_equal(np.asarray(before), np.asarray(raster.picture(None).image))


def _pulsed(values: Iterable[Value], alive: Alive) -> Iterator[Value]:
    for value in values:
        alive()
        yield value
