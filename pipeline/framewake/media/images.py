"""What Pillow decodes: still images, animations and folders of frames."""

import re
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from framewake.errors import UnreadableFileError
from framewake.media import limits
from framewake.media.faults import decoding, head_of, opened
from framewake.media.pictures import ASSUMED_RATE, Picture, Turn

# Pillow knows more formats, and hands some of them to other programs.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM",
    "PPM": rb"P[1-6f]\s",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "WEBP": rb"RIFF.{4}WEBP",
    "AVIF": rb".{4}ftypavi[fs]",
}
_EXIF_TURNS = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_270,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_90,
}
# A JPEG is decoded at a reduced scale only down to this many times the wanted size, so that the antialiased resize
# still decides the result.
_DRAFT_MARGIN = 4


def is_image(path: Path) -> bool:
    """Whether the content, whatever its name, is an image or an animation."""
    with opened(path) as file:
        return _has_signature(head_of(file))


def _has_signature(head: bytes) -> bool:
    return any(re.match(signature, head, re.DOTALL) for signature in _SIGNATURES.values())


def load_picture(path: Path, short_side: int | None, data: bytes | None = None) -> Picture:
    """The file's first picture. A large JPEG may come at a reduced scale that is ample for `short_side`."""
    with _open_image(path, data) as image:
        size = image.size
        draft = image.draft(None, (_DRAFT_MARGIN * short_side,) * 2) if short_side else None
        picture = _picture(path, image)
        return Picture(picture.image, size, picture.turn, draft[1][2:]) if draft else picture


def picture_of(name: Path, image: Image.Image) -> Picture:
    """A Pillow image that the caller holds."""
    with decoding(name):
        return _picture(name, image)


@dataclass(frozen=True)
class FrameFolder:
    """A video that is a folder of images."""

    path: Path
    files: Sequence[Path]
    short_side: int | None
    alive: Callable[[], None]

    def expected_length(self) -> int:
        if not self.files:
            raise UnreadableFileError(self.path, "the folder holds no frames")
        limits.check_frames(self.path, len(self.files))
        return len(self.files)

    def frames(self) -> Iterator[tuple[float, Callable[[], Picture]]]:
        for number, file in enumerate(self.files):
            yield number / ASSUMED_RATE, partial(self._load, file)

    def _load(self, file: Path) -> Picture:
        self.alive()
        try:
            return load_picture(file, self.short_side)
        except UnreadableFileError as error:
            raise UnreadableFileError(self.path, f"frame {file.name}: {error.reason}") from error


@dataclass(frozen=True)
class Animation:
    """A video that is one image file. A still image has one frame."""

    path: Path
    alive: Callable[[], None]

    def expected_length(self) -> int:
        with _open_image(self.path) as image:
            length = _length(image)
        limits.check_frames(self.path, length)
        return length

    def frames(self) -> Iterator[tuple[float, Callable[[], Picture]]]:
        time = 0.0
        with _open_image(self.path) as image:
            for number in range(_length(image)):
                self.alive()
                image.seek(number)
                # Made here and not on demand, so that damage is reported as this file's.
                picture = _picture(self.path, image)
                yield time, lambda picture=picture: picture  # type: ignore[misc]
                time += image.info.get("duration", 0) / 1000 or 1 / ASSUMED_RATE


def _length(image: Image.Image) -> int:
    # The further pictures of a camera's JPEG are previews and depth maps.
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


@contextmanager
def _open_image(path: Path, data: bytes | None = None) -> Iterator[Image.Image]:
    with opened(path, data) as file:
        try:
            # Pillow warns of large images and of odd metadata. The first has a limit here; the second is harmless.
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(file, formats=list(_SIGNATURES))
            yield image
        except UnidentifiedImageError as error:
            known = ", ".join(_SIGNATURES)
            reason = (
                "its header is damaged or truncated"
                if _has_signature(head_of(file))
                else f"it is not an image ({known})"
            )
            raise UnreadableFileError(path, reason) from error
        except Image.DecompressionBombError as error:
            raise UnreadableFileError(path, f"it is over the limit of {limits.MAX_IMAGE_PIXELS:,} pixels") from error


def _picture(path: Path, image: Image.Image) -> Picture:
    limits.check_pixels(path, *image.size, limits.MAX_IMAGE_PIXELS)
    with warnings.catch_warnings(action="ignore"):
        image.load()  # before the orientation is read: loading a TIFF turns it, and removes the tag
        return Picture(_to_rgb(image), image.size, _exif_turn(image))


def _exif_turn(image: Image.Image) -> Turn | None:
    try:
        return _EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # damaged metadata says nothing against the pixels
        return None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(_to_8_bits(image)).convert("RGB")  # Pillow's own conversion clips at 255
    if image.has_transparency_data:
        return _without_alpha(image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _without_alpha(image: Image.Image) -> Image.Image:
    """Drop the alpha channel as the model libraries do, unless the picture is in that channel alone."""
    colours = image.convert("RGB")
    *ranges, (least_alpha, most_alpha) = (band.getextrema() for band in image.split())
    if least_alpha == most_alpha or any(low != high for low, high in ranges):
        return colours
    dark = np.mean(ranges) < 128
    return Image.composite(colours, Image.new("RGB", image.size, "white" if dark else "black"), image)


def _to_8_bits(image: Image.Image) -> np.ndarray:
    values = np.asarray(image)
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return (values >> 8).astype(np.uint8)
    # Floats and 32-bit integers declare no white, so take the first usual range that holds them.
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    black, white = next(((0, white) for white in (1, 255, 65535) if low >= 0 and high <= white), (low, high))
    return np.rint((values - black) * (255 / (white - black or 1))).astype(np.uint8)
