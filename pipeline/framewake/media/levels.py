"""From values of more than 8 bits to the 8 bits that backbones take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from framewake.media.requests import Numbers, ValueRange

_WHITES = (1, 255, 1023, 4095, 16383, 65535)  # of floats, and of 8, 10, 12, 14 and 16 bits
_NARROW = 1 / 8  # a picture that fills less of its bit depth than this is hard to see
_FEWEST_PIXELS = 256  # under which no pixel is taken for a defect
_STRAY_BLOCKS = 4  # of 2 x 2 pixels, which a defect of 3 x 3 holds


@dataclass(frozen=True)
class Spread:
    """What decides the black and the white of some values."""

    least: float
    most: float
    low: float  # the same two without hot and dead pixels
    high: float
    peak: float  # the highest value that a whole area reaches, which tells the bit depth
    whole: bool  # all are whole numbers
    widened: bool  # all are 8-bit values, stretched to 16 bits
    uint16: bool
    white: int | None  # where the file declares one
    numbers: Numbers | None  # None where the file tells its own scale, so that a range found for its dataset is moot

    @classmethod
    def of_all(cls, spreads: Sequence["Spread"]) -> "Spread":
        """Of a video's frames, or of a dataset's files."""
        return cls(
            min(each.least for each in spreads),
            max(each.most for each in spreads),
            min(each.low for each in spreads),
            max(each.high for each in spreads),
            max(each.peak for each in spreads),
            all(each.whole for each in spreads),
            widened := all(each.widened for each in spreads),
            spreads[0].uint16,
            spreads[0].white,
            None if widened and not all(each.numbers for each in spreads) else _first_numbers(spreads),
        )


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

    @property
    def numbers(self) -> Numbers | None:
        """None for a file that declares its white, or holds an 8-bit picture that was stretched to 16 bits."""
        colours = self.parts[0]
        if colours.dtype.kind == "f":
            return "floats"
        return None if self.white or (_is_widened(colours) and colours.min() < colours.max()) else "integers"

    def spread(self) -> Spread:
        colours, alpha = self.parts
        shown = np.isfinite(colours) & (alpha[..., None] > 0 if alpha is not None and alpha.any() else True)
        values = colours[shown] if shown.any() else np.zeros(1, colours.dtype)
        least, most = low, high = floor, peak = float(values.min()), float(values.max())
        if shown.any(axis=2).sum() >= _FEWEST_PIXELS and min(colours.shape[:2]) > 1:
            floor, peak = _without_defects(colours if shown.all() else np.where(shown, colours, values[0]), values)
            reach = (peak - floor) / 2
            low, high = float(values[values >= floor - reach].min()), float(values[values <= peak + reach].max())
        whole = values.dtype.kind != "f" or bool((values == np.rint(values)).all())
        is_uint16 = values.dtype.str[1:] == "u2"
        return Spread(least, most, low, high, peak, whole, _is_widened(values), is_uint16, self.white, self.numbers)

    def range_under(self, given: ValueRange | None, own: Callable[[], ValueRange] | None = None) -> ValueRange:
        """The range to read these values with: the dataset's where it covers them, or else `own`, the file's."""
        if given and covers(given, self.numbers):
            return given
        return own() if own else own_range(self.spread())

    def to_8_bits(self, value_range: ValueRange) -> np.ndarray:
        """`(H, W)` or `(H, W, C)` uint8. Values outside the range are clipped."""
        colours, alpha = self.parts
        bands = _scaled(colours, value_range)
        if alpha is not None:
            opaque = next((white for white in _WHITES if alpha.max() <= white), float(alpha.max()))
            bands = np.dstack([bands, _scaled(alpha, (0, opaque))])
        return bands[..., 0] if bands.shape[2] == 1 else bands


def covers(value_range: ValueRange | None, numbers: Numbers | None) -> bool:
    """A range that the user set is for all deep files, and one that a scan found for its own type of number."""
    return value_range is not None and (len(value_range) == 2 or value_range[2] == numbers)


def own_range(spread: Spread) -> ValueRange:
    """The black and white that some values suggest: those of their bit depth, or else their own ends."""
    return depth_range(spread) or (spread.low, spread.high)


def depth_range(spread: Spread) -> tuple[float, float] | None:
    """The range of the least bit depth that holds the values. None where none does, or they fill too little of it."""
    if spread.white:
        return upper_bits(spread.white) if spread.white == 65535 else (0, spread.white)
    white = next((white for white in _WHITES if spread.low >= 0 and spread.peak <= white), None)
    if white is None:
        return None
    if spread.high and spread.widened:
        white = 65535
    else:
        usual = spread.high >= _NARROW if white == 1 else white == 255 and spread.whole
        if not usual and 0 < spread.high - spread.low < _NARROW * white:  # as in thermal pictures
            return None
    return upper_bits(white) if spread.uint16 and white > 255 else (0, white)


def upper_bits(white: int) -> tuple[float, float]:
    """The range under which rounding keeps exactly the upper 8 bits."""
    half = ((white + 1) / 256 - 1) / 2
    return half, white - half


def _first_numbers(spreads: Sequence[Spread]) -> Numbers | None:
    return next((each.numbers for each in spreads if each.numbers), None)


def _is_widened(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" and int(values.max()) % 257 == 0 and not (values % np.uint16(257)).any()


def _without_defects(colours: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest value that blocks of 2 x 2 pixels reach.

    A sensor's defects are single pixels and lines, while a small bright object covers a block. The percentiles keep a
    fine pattern, which has no such block, from being taken for defects.
    """
    ends = []
    for within, place in ((np.maximum, _STRAY_BLOCKS), (np.minimum, -1 - _STRAY_BLOCKS)):
        rows = within(colours[1:], colours[:-1])
        blocks = within(rows[:, 1:], rows[:, :-1])
        ends.append(float(np.partition(blocks.ravel(), place)[place]))
    low, high = np.quantile(values[:: len(values) // 10**5 | 1], (0.02, 0.98), method="nearest").tolist()
    return min(ends[0], low), max(ends[1], high)


def _scaled(values: np.ndarray, value_range: ValueRange) -> np.ndarray:
    black, white = value_range[:2]
    # Single precision would lose a narrow range far from zero.
    wide = np.float32 if values.dtype.itemsize <= 2 or values.dtype == np.float32 else np.float64
    finite = np.nan_to_num(values.astype(wide), copy=False, posinf=0, neginf=0)
    return np.rint((finite.clip(black, white) - black) * (255 / (white - black or 1))).astype(np.uint8)
