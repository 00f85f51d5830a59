"""Videos that are made of images: folders of frames, and animations.

Frames of more than 8 bits share one range, or a clip would flicker. Where the dataset's range does not cover them,
finding their own decodes every frame once more.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from framewake.errors import UnreadableFileError
from framewake.media import limits
from framewake.media.faults import decoding
from framewake.media.images import Raster, load_raster, open_image
from framewake.media.levels import DeepValues, Spread, own_range
from framewake.media.pictures import ASSUMED_RATE, Picture
from framewake.media.requests import ValueRange


@dataclass(frozen=True)
class ImageVideo:
    path: Path
    value_range: ValueRange | None
    alive: Callable[[], None]
    uses_profiles: bool = field(default=True, kw_only=True)

    def expected_length(self) -> int:
        raise NotImplementedError

    def certain_length(self) -> int | None:
        return self.expected_length()

    def _rasters(self) -> Iterable[Raster]:
        raise NotImplementedError

    def _is_deep(self) -> bool:
        raise NotImplementedError

    @property
    def spread(self) -> Spread | None:
        return self._spread if self._is_deep() else None

    @cached_property
    def _spread(self) -> Spread | None:
        spreads = [each.pixels.spread() for each in self._rasters() if isinstance(each.pixels, DeepValues)]
        return Spread.of_all(spreads) if spreads else None

    def _own_range(self) -> ValueRange:
        assert self._spread is not None
        return own_range(self._spread)

    def _picture(self, raster: Raster) -> Picture:
        with decoding(self.path):
            raster = raster if self.uses_profiles else replace(raster, profile=None)
            return raster.picture(self.value_range, self._own_range)


@dataclass(frozen=True)
class FrameFolder(ImageVideo):
    """A video that is a folder of images."""

    files: Sequence[Path]
    short_side: int | None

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
            return self._picture(load_raster(file, self.short_side))
        except UnreadableFileError as error:
            raise UnreadableFileError(self.path, f"frame {file.name}: {error.reason}") from error

    def _is_deep(self) -> bool:
        """By its first frame that can be read."""
        for file in self.files:
            with suppress(UnreadableFileError), open_image(file) as image:
                return image.is_deep
        return False

    def _rasters(self) -> Iterator[Raster]:
        for file in self.files:
            self.alive()
            with suppress(UnreadableFileError):  # it costs the folder only if it is sampled
                yield load_raster(file, self.short_side)


@dataclass(frozen=True)
class Animation(ImageVideo):
    """A video that is one image file. A still image has one frame."""

    def expected_length(self) -> int:
        with open_image(self.path) as image:
            length = image.length()
        limits.check_frames(self.path, length)
        return length

    def frames(self) -> Iterator[tuple[float, Callable[[], Picture]]]:
        time = 0.0
        for raster in self._rasters():
            yield time, partial(self._picture, raster)
            time += raster.seconds or 1 / ASSUMED_RATE

    def _is_deep(self) -> bool:
        with open_image(self.path) as image:
            return image.is_deep

    def _rasters(self) -> Iterator[Raster]:
        with open_image(self.path) as image:
            for number in range(image.length()):
                self.alive()
                yield image.raster(number)
