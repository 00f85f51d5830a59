"""Which pictures of a file the backbone sees."""

from dataclasses import dataclass, field
from typing import Literal

from framewake.params import AugmentSettings, Crop


@dataclass(frozen=True)
class Pictures:
    """What every sampling of media has."""

    crop: Crop = field(default="centre", kw_only=True)
    # Black and white. A range that the scan found also names the type of number that it is for.
    value_range: tuple[float, float] | tuple[float, float, Literal["integers", "floats"]] | None = field(
        default=None, kw_only=True
    )


@dataclass(frozen=True)
class Stills(Pictures):
    """The image as it is."""


@dataclass(frozen=True)
class Augmented(Pictures):
    """A trajectory of augmented pictures for each schedule. The number of schedules is no part of it."""

    augment: AugmentSettings

    def __post_init__(self) -> None:
        ranges = self.augment.model_dump(exclude={"schedules"})
        object.__setattr__(self, "augment", AugmentSettings.model_validate(ranges))


@dataclass(frozen=True)
class Strided(Pictures):
    """Every `stride`-th frame of a video, with a row for each."""

    stride: int


@dataclass(frozen=True)
class Spaced(Pictures):
    """Up to `frames` evenly spaced frames of a video, with a row for each."""

    frames: int


@dataclass(frozen=True)
class Clips(Pictures):
    """`frames` evenly spaced frames in one row. Views after the first are seeded crops, which `flip` may mirror."""

    frames: int
    flip: bool = False


@dataclass(frozen=True)
class Texts:
    """Class descriptions, for the text tower."""


Sampling = Stills | Augmented | Strided | Spaced | Clips | Texts
