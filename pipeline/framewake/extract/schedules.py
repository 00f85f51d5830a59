"""The seeded bank of augmentation schedules (SEQ eq. 2)."""

import math
from dataclasses import dataclass
from random import Random

from framewake.params import AugmentSettings


@dataclass(frozen=True)
class AugmentStep:
    """The parameters θ of one step, in the units of the settings. Zero is no change."""

    flip: float = 0.0  # the mirror image's share in a cross-fade
    zoom: float = 0.0
    rotation: float = 0.0  # clockwise
    shear: float = 0.0
    shear_down: float = 0.0
    right: float = 0.0
    down: float = 0.0
    brightness: float = 0.0
    contrast: float = 0.0
    saturation: float = 0.0
    hue: float = 0.0
    blur: float = 0.0
    cutout: float = 0.0
    cutout_x: float = 0.0  # 0 puts the square at the left edge, and 1 at the right edge
    cutout_y: float = 0.0
    crop_area: float = 0.0  # the share of the picture that a crop keeps, before all else; 0 is the clean framing
    crop_aspect: float = 0.0  # its width over its height
    crop_x: float = 0.0
    crop_y: float = 0.0


CLEAN = AugmentStep()
Values = dict[str, float]
# The eight operations, each with the parameters that say how much it changes.
_OPERATIONS: tuple[tuple[str, ...], ...] = (
    ("flip",),
    ("zoom",),
    ("rotation",),
    ("brightness", "contrast", "saturation", "hue"),
    ("shear", "shear_down"),
    ("right", "down"),
    ("blur",),
    ("cutout",),
)
# In the order of the draws, which stored features depend on.
_DRAWN = (
    *("flip", "zoom", "rotation", "shear", "right", "down", "brightness", "contrast", "saturation", "hue", "blur"),
    *("cutout", "cutout_x", "cutout_y"),
)
_ONE_SIDED = ("flip", "blur", "cutout", "cutout_x", "cutout_y")
_LEAST_AREA, _WIDEST = 0.08, 4 / 3  # torchvision's RandomResizedCrop, which the authors' code starts with


def schedule(settings: AugmentSettings, index: int, content: str = "") -> tuple[AugmentStep, ...]:
    """Schedule `index` of the bank. Its draws depend on the seed and the index alone.

    The authors' code draws anew for each image, so that kind also depends on `content`, the image's hash.
    """
    # Python promises the same stream from `random()` in every version, which cached features rely on.
    name, limits = f"schedule/{settings.seed}/{index}", _limits(settings)
    if settings.kind == "authors_code":
        start, end = _authors_ends(limits | {"shear_down": limits["shear"]}, Random(f"{name}/{content}"))
    else:
        random = Random(name)
        start, end = _draw(limits, random), _draw(limits, random)
    steps = []
    for position in range(settings.steps):
        share = position / max(settings.steps - 1, 1)
        values = {name: start[name] + share * (end[name] - start[name]) for name in end}
        if settings.kind == "paper":  # half a mirror image is a double exposure, which no photo looks like
            values["flip"] = float(values["flip"] > 0.5)
        if not values["cutout"]:
            values |= {"cutout_x": 0.0, "cutout_y": 0.0}
        steps.append(AugmentStep(**values))
    return tuple(steps)


def _limits(settings: AugmentSettings) -> Values:
    limits = settings.model_dump() | {"right": settings.translation, "down": settings.translation}
    limits |= {"cutout_x": 1, "cutout_y": 1}
    return {name: float(limits[name]) for name in _DRAWN}


def _draw(limits: Values, random: Random) -> Values:
    """One end of a schedule. An operation that is off draws too, so that turning it off changes no other."""
    draws = {name: random.random() for name in limits}
    return {name: limits[name] * (draw if name in _ONE_SIDED else 2 * draw - 1) for name, draw in draws.items()}


def _authors_ends(limits: Values, random: Random) -> tuple[Values, Values]:
    """A random crop. Then each operation is on with a chance of one half, and one of those starts from no change."""
    end = _draw(limits, random) | {"flip": limits["flip"], "blur": limits["blur"]}
    on = {operation: random.random() < 0.5 for operation in _OPERATIONS}
    rank = {operation: random.random() for operation in _OPERATIONS}
    # Where the coins turn nothing on, an operation that has a range moves all the same.
    moving = max(_OPERATIONS, key=lambda operation: (any(map(end.get, operation)), on[operation], rank[operation]))
    off = [name for operation in _OPERATIONS if not on[operation] and operation != moving for name in operation]
    end |= dict.fromkeys(off, 0.0) | {
        "crop_area": _LEAST_AREA + (1 - _LEAST_AREA) * random.random(),
        "crop_aspect": math.pow(_WIDEST, 2 * random.random() - 1),
        "crop_x": random.random(),
        "crop_y": random.random(),
    }
    from_centre = {"cutout_x": 0.5, "cutout_y": 0.5} if "cutout" in moving else {}
    return end | dict.fromkeys(moving, 0.0) | from_centre, end
