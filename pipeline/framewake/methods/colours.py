"""One colour for each method, in every chart."""

from colorsys import hls_to_rgb
from zlib import crc32

from framewake.methods.registry import all_methods

_GOLDEN_TURN = 0.381966  # steps of this share of the colour wheel stay as far apart as steps can
_LIGHTNESS = (0.42, 0.5, 0.28)


def nth_colour(number: int) -> str:
    """Colours of a series, as `#rrggbb`. Neighbours differ in lightness too, for readers with colour blindness."""
    rgb = hls_to_rgb((0.58 + number * _GOLDEN_TURN) % 1, _LIGHTNESS[number % len(_LIGHTNESS)], 0.75)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def colour_of(row: str) -> str:
    """It does not depend on the dataset, or on the other rows. A row that a user named gets one from that name."""
    names = list(dict.fromkeys(method.name for method in all_methods()))
    return nth_colour(names.index(row) if row in names else len(names) + crc32(row.encode()) % 1000)
