"""Which files an earlier release read differently, or refused. What it stored for them must not serve.

Release 0.2 ignored colour profiles and HDR, let a hot pixel decide a file's bit depth, and refused a motion photo that
has no end marker. Release 0.1 also dropped transparency, cut deep values to their upper 8 bits, and knew fewer formats.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np
from PIL import Image

from framewake.errors import UnreadableFileError
from framewake.media import jpeg
from framewake.media.faults import head_of, image_format, opened
from framewake.media.images import Raster, open_image, pillow_open
from framewake.media.levels import DeepValues, Spread, own_range, upper_bits
from framewake.media.pool import ask_each
from framewake.media.profiles import ColourCodes, changes_colours, declared_profile
from framewake.media.sampling import Alive, FrameFiles
from framewake.media.value_ranges import still_spread, video_spread

_PNG_HEAD_BYTES = 1 << 16

Value = TypeVar("Value")


def read_differently(
    paths: Mapping[str, Path], release: str, *, stills: bool, timeout: float, has_range: bool = False
) -> set[str]:
    """Of these files, by their hashes, those that `release` ("0.1" or "0.2") gave other pixels for.

    With `has_range` the dataset's entry sets `value_range`, so that no file's own values decided.
    """
    asked = {content: path for content, path in paths.items() if not (stills and _is_plain_still(path))}
    question = partial(differs, release=release, stills=stills, has_range=has_range)
    answers = ask_each(question, asked.values(), {}, workers=2, timeout=timeout)
    return {content for content, answer in zip(asked, answers, strict=True) if answer is True}


def differs(
    path: Path, files: FrameFiles, content: None, alive: Alive, *, release: str, stills: bool, has_range: bool = False
) -> Iterator[bool]:
    """The answer for one item."""
    in_doubt = [path] if files is None else (file for file in _pulsed(files, alive) if not _is_plain_still(file))
    as_video = not stills and files is None
    yield any(
        _differs_from_0_2(file, alive, as_video) or (release == "0.1" and _differs_from_0_1(file, alive, as_video))
        for file in in_doubt
    ) or (not has_range and _defects_decided(_spread(path, files, alive, stills)))


def _is_plain_still(path: Path) -> bool:
    """Whether it is a whole JPEG or an opaque 8-bit PNG, in sRGB. It decodes nothing."""
    try:
        with opened(path) as file:
            head = head_of(file)
            if (name := image_format(head)) == "JPEG":
                file.seek(-2, os.SEEK_END)
                return file.read() == jpeg.END and not _has_other_colours(path, file, name)
            if name == "PNG":
                chunks, has_pixels, _ = file.read(_PNG_HEAD_BYTES).partition(b"IDAT")
                is_opaque = b"tRNS" not in chunks and head[24:26] in (b"\x08\x00", b"\x08\x02", b"\x08\x03")
                return bool(has_pixels) and is_opaque and not _has_other_colours(path, file, name)
    except UnreadableFileError:
        return False
    return name is None


def _has_other_colours(path: Path, file: BinaryIO, name: str) -> bool:
    image = pillow_open(path, file, name)
    return changes_colours(declared_profile(image, file), image.mode)


def _differs_from_0_2(path: Path, alive: Alive, as_video: bool) -> bool:
    try:
        with opened(path) as file:
            name = image_format(head_of(file))
        if name is None:
            from framewake.media.videos import VideoFile

            with VideoFile(path, alive).opened() as (_, _, stream):
                codec = stream.codec_context
                return as_video and ColourCodes(codec.color_primaries, codec.color_trc).need_conversion
        with open_image(path) as pictures:
            if pictures.is_deep:
                raster = pictures.raster(0)
                pixels = raster.pixels
                is_grey = pixels.values.shape[2] < 3 if isinstance(pixels, DeepValues) else pixels.mode in ("L", "LA")
                return changes_colours(raster.profile, "L" if is_grey else "RGB")
        with opened(path) as file:
            if _has_other_colours(path, file, name):
                return True
            file.seek(0)
            return name == "JPEG" and bool(jpeg.VIDEO.search(file.read())) and _lacks_only_its_end_marker(path, file)
    except UnreadableFileError:
        return False


def _spread(path: Path, files: FrameFiles, alive: Alive, stills: bool) -> Spread | None:
    return next((still_spread if stills else video_spread)(path, files, None, alive)) or None


def _defects_decided(spread: Spread | None) -> bool:
    return spread is not None and own_range(spread) != own_range(_with_defects(spread))


def _with_defects(spread: Spread) -> Spread:
    return replace(spread, low=spread.least, high=spread.most, peak=spread.most)


def _differs_from_0_1(path: Path, alive: Alive, as_video: bool) -> bool:
    name = None
    try:
        with opened(path) as file:
            if (name := image_format(head_of(file))) == "JPEG":
                return (as_video and jpeg.is_stream(file)) or _lacks_only_its_end_marker(path, file)
        if name is None:
            return as_video and _is_video_new_in_0_2(path, alive)
        if name == "HEIF":
            return True
        with open_image(path) as pictures:
            numbers = () if pictures.plain else range(pictures.length() if as_video else 1)
            return any(_looks_otherwise(pictures.raster(number)) for number in _pulsed(numbers, alive))
    except UnreadableFileError:
        return name in ("TIFF", "RAW")  # it took a raw file's thumbnail for the picture


def _lacks_only_its_end_marker(path: Path, file: BinaryIO) -> bool:
    image = pillow_open(path, file, "JPEG")
    image.draft(None, (1, 1))
    try:
        image.load()
    except OSError:
        return jpeg.with_end_marker(file) is not None
    return False


def _is_video_new_in_0_2(path: Path, alive: Alive) -> bool:
    from framewake.media.truncation import has_trailer
    from framewake.media.videos import RARE_MATRICES, VideoFile, is_deep_grey

    with VideoFile(path, alive).opened() as (file, container, stream):
        name = container.format.name
        if name in ("dhav", "ifv", "mpjpeg") or (name == "mpegts" and has_trailer(file)):
            return True
        return stream.codec_context.colorspace in RARE_MATRICES or is_deep_grey(stream.format)


def _looks_otherwise(raster: Raster) -> bool:
    """Release 0.1 dropped the alpha of all but a drawing in one colour, and never inferred a bit depth."""
    if isinstance(raster.pixels, DeepValues):
        colours = DeepValues(raster.pixels.parts[0])
        spread = colours.spread()
        if colours.values.shape[2] == 3 and not spread.uint16:
            return True
        usual = ((0, white) for white in (1, 255, 65535) if spread.least >= 0 and spread.most <= white)
        value_range = upper_bits(65535) if spread.uint16 else next(usual, (spread.least, spread.most))
        before = Image.fromarray(colours.to_8_bits(value_range)).convert("RGB")
    elif raster.pixels.has_transparency_data:
        if (before := raster.pixels.convert("RGBA").convert("RGB")).getcolors(1):
            return False
    else:
        return False
    return not np.array_equal(np.asarray(before), np.asarray(raster.picture(None).image))


def _pulsed(values: Iterable[Value], alive: Alive) -> Iterator[Value]:
    for value in values:
        alive()
        yield value
