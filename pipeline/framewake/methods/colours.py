"""One colour for each method, in every chart."""

from colorsys import hls_to_rgb, rgb_to_yiq
from functools import cache
from math import dist
from zlib import crc32

from framewake.methods.base import Method
from framewake.methods.registry import all_methods

_GOLDEN_TURN = 0.381966  # steps of this share of the colour wheel stay as far apart as steps can
_LIGHTNESS, _CANDIDATES = (0.42, 0.56, 0.28), 150


def nth_colour(number: int) -> str:
    """Colours of a series, as `#rrggbb`. Neighbours differ in lightness too, for readers with colour blindness."""
    rgb = hls_to_rgb((0.58 + number * _GOLDEN_TURN) % 1, _LIGHTNESS[number % len(_LIGHTNESS)], 0.75)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def colour_of(row: str) -> str:
    """It does not depend on the dataset, or on the other rows. A row that a user named gets one from that name."""
    return _method_colours(tuple(all_methods())).get(row) or nth_colour(_CANDIDATES + crc32(row.encode()) % 1000)


@cache
def _method_colours(methods: tuple[Method, ...]) -> dict[str, str]:
    """Each takes the free colour that is least like those of the methods that it can share a chart with."""
    tasks: dict[str, set[str]] = {}
    for method in methods:
        tasks.setdefault(method.name, set()).update(method.tasks)
    free, colours = [each for each in map(nth_colour, range(_CANDIDATES)) if _shows_on_white(each)], dict[str, str]()
    for name, own in tasks.items():
        beside = [colour for other, colour in colours.items() if own & tasks[other]]
        colours[name] = max(free, key=lambda colour: min((_distance(colour, each) for each in beside), default=0))
        free.remove(colours[name])
    return colours


def _shows_on_white(colour: str) -> bool:
    return rgb_to_yiq(*bytes.fromhex(colour[1:]))[0] < 0.65 * 255


def _distance(first: str, second: str) -> float:
    return dist(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]))
