"""From a decoded picture to opaque, upright pixels of the size that was asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image, ImageChops

from framewake.media.levels import Spread
from framewake.media.limits import MAX_ASPECT
from framewake.media.requests import Interpolation

Size = tuple[int, int]  # width, height
Turn = Image.Transpose
ASSUMED_RATE = 30.0  # frames a second, where a video has no timestamps
_NEARLY_WHITE = 224
_SIDEWAYS = (Turn.ROTATE_90, Turn.ROTATE_270, Turn.TRANSPOSE, Turn.TRANSVERSE)
_FILTERS = {"bicubic": Image.Resampling.BICUBIC, "bilinear": Image.Resampling.BILINEAR}


@dataclass(frozen=True)
class Picture:
    """A picture as its file stores it."""

    image: Image.Image  # RGB
    size: Size  # in square pixels at full scale, before the turn
    turn: Turn | None = None  # what makes it upright
    extent: tuple[float, float] | None = None  # the part of `image` that it fills, where that is not the whole


class Video(Protocol):
    """Frames in order. Each comes as its time and a function that makes its picture, so unused ones cost little."""

    @property
    def spread(self) -> Spread | None:
        """The values of all its frames, where they have more than 8 bits."""

    def expected_length(self) -> int:
        """The number of frames, as far as it can be told without decoding. Refuses what cannot be read."""

    def certain_length(self) -> int | None:
        """The same, where only damage within a frame could make it wrong."""

    def frames(self) -> Iterator[tuple[float, Callable[[], Picture]]]:
        """At least one frame. A function is valid only until the next frame is taken."""


class Resizer:
    """Gives all the pictures of one file the same size, which the first of them decides."""

    def __init__(
        self, short_side: int | None, interpolation: Interpolation, squeeze: tuple[int, int] | None = None
    ) -> None:
        self._short_side, self._filter = short_side, _FILTERS[interpolation]
        self._upright: Size | None = (squeeze[1], squeeze[0]) if squeeze else None
        self._whole = squeeze is not None

    def __call__(self, picture: Picture) -> np.ndarray:
        """`(H, W, 3)` uint8, read-only."""
        self._upright = self._upright or _turned(_scaled(picture.size, self._short_side), picture.turn)
        target = _turned(self._upright, picture.turn)
        width, height = picture.extent or picture.image.size
        box = (0, 0, width, height) if self._whole else _centre_box(picture, target)
        image = picture.image.resize(target, self._filter, box=box)
        return np.asarray(image if picture.turn is None else image.transpose(picture.turn))


def _turned(size: Size, turn: Turn | None) -> Size:
    return (size[1], size[0]) if turn in _SIDEWAYS else size


def _scaled(size: Size, short_side: int | None) -> Size:
    if short_side is None:
        return size
    long_side = max(size) * short_side // min(size)
    # Equal cuts at both ends leave the centre crop where it was.
    long_side -= max(long_side - MAX_ASPECT * short_side + 1, 0) // 2 * 2
    return (long_side, short_side) if size[0] >= size[1] else (short_side, long_side)


def _centre_box(picture: Picture, target: Size) -> tuple[float, float, float, float]:
    """The part of the stored image that fills `target` without distortion."""
    width, height = picture.size
    whole_width = max(width * target[1] // height, target[0])
    whole_height = max(height * target[0] // width, target[1])
    right, bottom = picture.extent or picture.image.size
    margin_x, margin_y = right * (1 - target[0] / whole_width) / 2, bottom * (1 - target[1] / whole_height) / 2
    return margin_x, margin_y, right - margin_x, bottom - margin_y


def flattened(image: Image.Image) -> Image.Image:
    """An image of any 8-bit mode as RGB: on white, or on black where it would vanish on white."""
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    # Premultiplied grey converts only by way of plain grey.
    image = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
    colours, (*bands, alpha) = image.convert("RGB"), image.split()
    least, most = alpha.getextrema()
    if least == most:  # it holds no shape, and some programs leave it at zero
        return colours
    background = Image.new("RGB", image.size, "black" if _is_light(bands, alpha) else "white")
    return Image.composite(colours, background, alpha)


def _is_light(bands: list[Image.Image], alpha: Image.Image) -> bool:
    ranges = np.array([band.getextrema() for band in bands])
    if (ranges[:, 0] == ranges[:, 1]).all():  # a drawing in one colour
        return bool(ranges.mean() >= 128)
    darkest = ImageChops.darker(ImageChops.darker(bands[0], bands[1]), bands[2])
    visible = darkest.histogram(alpha)
    return 2 * sum(visible[_NEARLY_WHITE:]) > sum(visible)
