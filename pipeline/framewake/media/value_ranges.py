"""One black and white for all of a dataset's files of more than 8 bits, so that their brightness compares."""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import ceil, floor, log10
from pathlib import Path
from typing import Literal

from framewake.media.faults import head_of, image_format
from framewake.media.images import open_image
from framewake.media.levels import DeepValues, Spread, depth_range
from framewake.media.requests import FoundRange
from framewake.media.sampling import Alive, FrameFiles, open_video

_FEWEST_FILES = 20  # from which an odd one does not decide the range
_ODD_SHARE = 0.01
_MARGIN = 1 / 8  # of a narrow range, left free at each end for later files
_LEAST_FILLED = 1 / 8  # of an earlier range, for it to be kept


def may_be_deep(path: Path) -> bool:
    """False where a file's first bytes show a picture that is read in 8 bits."""
    with open(path, "rb") as file:
        head = head_of(file)
    name = image_format(head)
    return head[24:25] == b"\x10" if name == "PNG" else name in ("TIFF", "PPM", None)


def still_spread(path: Path, files: FrameFiles, content: str | None, alive: Alive) -> Iterator[Spread | Literal[False]]:
    """A picture's values as a single answer, or False for 8 bits. Only deep values are decoded."""
    with open_image(path) as image:
        pixels = image.raster(0).pixels if image.is_deep else None
    yield pixels.spread() if isinstance(pixels, DeepValues) else False


def video_spread(path: Path, files: FrameFiles, content: str | None, alive: Alive) -> Iterator[Spread | Literal[False]]:
    """The same for all the frames of a video."""
    yield open_video(path, files, alive).spread or False


def dataset_range(spreads: Mapping[str, Spread], previous: FoundRange | None) -> tuple[FoundRange | None, list[str]]:
    """The range for the files with these values, and the names of the few whose values lie outside it.

    It covers the commoner type of number, since integers and floats are hardly ever on one scale. The `previous` range
    is kept while it suits the files, as a new one has them all encoded again.
    """
    kinds = Counter(each.numbers for each in spreads.values() if each.numbers)
    if not kinds:
        return None, []
    numbers = max(sorted(kinds), key=kinds.__getitem__)
    covered = {name: each for name, each in spreads.items() if each.numbers == numbers}
    spare = ceil(_ODD_SHARE * len(covered)) if len(covered) >= _FEWEST_FILES else 0
    low = sorted(each.low for each in covered.values())[spare]
    peak = sorted(each.peak for each in covered.values())[-1 - spare]
    # A file is odd when it lies far from the others; the mere highest and lowest are not.
    reach = max(peak - low, 0)
    usual = [each for each in covered.values() if low - reach <= each.low and each.peak <= peak + reach]
    whole = Spread.of_all(usual or list(covered.values()))
    black, white = depth_range(whole) or _with_margin(whole.low, whole.high)
    if previous and previous[2] == numbers and _holds(previous, whole):
        filled = (white - black) / (previous[1] - previous[0])
        black, white = previous[:2] if filled >= _LEAST_FILLED else (black, white)
    found = (float(black), float(white), numbers)
    return found, sorted(name for name, each in covered.items() if not _holds(found, each))


def _holds(value_range: FoundRange, spread: Spread) -> bool:
    black, white, _ = value_range
    step = (white - black) / 255
    return black - step <= spread.low and spread.peak <= white + step


def _with_margin(low: float, high: float) -> tuple[float, float]:
    """A little wider, in round numbers."""
    span = high - low or abs(high) or 1
    digits = 1 - floor(log10(span))
    black, white = floor((low - _MARGIN * span) * 10**digits), ceil((high + _MARGIN * span) * 10**digits)
    return round(black / 10**digits, digits), round(white / 10**digits, digits)
