"""From values of more than 8 bits to the 8 bits that backbones take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from framewake.media.requests import ValueRange

_WHITES = (1, 255, 1023, 4095, 16383, 65535)  # of floats, and of 8, 10, 12, 14 and 16 bits
_NARROW = 1 / 8  # a picture that fills less of its bit depth than this is hard to see


@dataclass(frozen=True)
class Spread:
    """What decides the black and the white of some values."""

    low: float
    high: float
    whole: bool  # all are whole numbers
    widened: bool  # all are 8-bit values, stretched to 16 bits
    uint16: bool
    white: int | None  # where the file declares one


@dataclass(frozen=True)
class DeepValues:
    """A picture in the numbers that its file holds."""

    values: np.ndarray  # (H, W, C); C is 1 for grey or 3 for RGB, and one more with alpha
    white: int | None = None  # where the file declares one

    @property
    def parts(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The colours, and the alpha if there is any."""
        has_alpha = self.values.shape[2] in (2, 4)
        return (self.values[..., :-1], self.values[..., -1]) if has_alpha else (self.values, None)

    def spread(self) -> Spread:
        colours, alpha = self.parts
        if alpha is not None and alpha.any():
            colours = colours[alpha > 0]
        if colours.dtype.kind == "f":
            colours = colours[np.isfinite(colours)]
        low, high = (float(colours.min()), float(colours.max())) if colours.size else (0.0, 0.0)
        whole = colours.dtype.kind != "f" or bool((colours == np.rint(colours)).all())
        widened = colours.dtype.kind != "f" and high % 257 == 0 and not (colours % np.uint16(257)).any()
        return Spread(low, high, whole, widened, colours.dtype.str[1:] == "u2", self.white)

    def to_8_bits(self, value_range: ValueRange) -> np.ndarray:
        """`(H, W)` or `(H, W, C)` uint8. Values outside the range are clipped."""
        colours, alpha = self.parts
        bands = _scaled(colours, value_range)
        if alpha is not None:
            opaque = next((white for white in _WHITES if alpha.max() <= white), float(alpha.max()))
            bands = np.dstack([bands, _scaled(alpha, (0, opaque))])
        return bands[..., 0] if bands.shape[2] == 1 else bands


def inferred_range(spreads: Sequence[Spread]) -> ValueRange:
    """The black and white of a picture, or of all the frames of a video."""
    low, high = min(each.low for each in spreads), max(each.high for each in spreads)
    first = spreads[0]
    if first.white:
        return upper_bits(first.white) if first.white == 65535 else (0, first.white)
    white = next((white for white in _WHITES if low >= 0 and high <= white), None)
    if white is None:
        return low, high
    if high and all(each.widened for each in spreads):
        white = 65535
    else:
        usual = high >= _NARROW if white == 1 else white == 255 and all(each.whole for each in spreads)
        if not usual and 0 < high - low < _NARROW * white:  # as in thermal pictures
            return low, high
    return upper_bits(white) if first.uint16 and white > 255 else (0, white)


def upper_bits(white: int) -> ValueRange:
    """The range under which rounding keeps exactly the upper 8 bits."""
    half = ((white + 1) / 256 - 1) / 2
    return half, white - half


def _scaled(values: np.ndarray, value_range: ValueRange) -> np.ndarray:
    black, white = value_range
    # Single precision would lose a narrow range far from zero.
    wide = np.float32 if values.dtype.itemsize <= 2 or values.dtype == np.float32 else np.float64
    finite = np.nan_to_num(values.astype(wide), copy=False, posinf=0, neginf=0)
    return np.rint((finite.clip(black, white) - black) * (255 / (white - black or 1))).astype(np.uint8)
