"""What can be asked of a file, and what comes back.

With `short_side`, frames are resized as Pillow resizes them, so that the short side is exactly that. The long side is
rounded down, and cut about its centre where it is more than `limits.MAX_ASPECT` times the short one. With `squeeze`,
the whole frame is resized to that (height, width) instead.

`value_range` is the black and white of files with more than 8 bits. One that a scan found also names the type of number
that it is for, and leaves out files that tell their own scale. Where no range applies, a file's own values decide. With
`content`, the item's hash, a file that does not hold that content raises FileChangedError.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

Interpolation = Literal["bicubic", "bilinear"]
Numbers = Literal["integers", "floats"]
FoundRange = tuple[float, float, Numbers]
ValueRange = tuple[float, float] | FoundRange


@dataclass(frozen=True)
class Request:
    path: Path
    short_side: int | None = None
    interpolation: Interpolation = "bicubic"
    squeeze: tuple[int, int] | None = None
    value_range: ValueRange | None = None
    content: str | None = None


class ImageRequest(Request):
    """One picture; of an animation, the first."""


@dataclass(frozen=True, kw_only=True)
class ClipRequest(Request):
    """The frames at the centres of `frames` equal segments, in one piece. A shorter video repeats its frames."""

    frames: int


@dataclass(frozen=True, kw_only=True)
class StrideRequest(Request):
    """Every `stride`-th frame from frame 0, in pieces of bounded size."""

    stride: int


@dataclass(frozen=True)
class Frames:
    """Consecutive samples of one file."""

    pixels: np.ndarray  # (n, H, W, 3) uint8; all pieces of a file share H and W
    frame: np.ndarray  # (n,) int64, 0-based among the frames that decode
    time: np.ndarray  # (n,) float64, seconds from the start of the file
    first: int = 0  # how many samples came in earlier pieces
    last: bool = True  # whether this is the file's final piece
