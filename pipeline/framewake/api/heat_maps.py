"""What `predict --maps` writes."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from framewake.api.new_files import is_path
from framewake.media import overlays
from framewake.media.in_memory import PictureLike, decode_picture
from framewake.media.requests import ImageRequest
from framewake.recipe import Recipe
from framewake.tasks.anomaly.pixels import over_picture
from framewake.tasks.answers import HeatMap

_CLIP_SECONDS = 4
_LONGEST_NAME = 60


class MapWriter:
    """Files are named after their source. Where two sources share a name, the later gets a number."""

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._recipe, self._taken = folder, recipe, set[str]()
        self._range = getattr(recipe.sampling, "value_range", None)

    def write(self, item: PictureLike, place: int, sightings: Sequence[HeatMap]) -> None:
        stem = Path(item).stem[:_LONGEST_NAME] if is_path(item) else str(place)
        name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}").casefold() not in self._taken)
        self._taken.add(name.casefold())
        if self._recipe.has_frame_rows:
            assert is_path(item)
            return self._write_alarms(Path(item), name, sightings)
        pixels = overlays.shrunk(decode_picture(item, ImageRequest(Path(stem), value_range=self._range)).pixels[0])
        overlays.write_picture(self._folder / f"{name}.heat.png", self._drawn(pixels, sightings[0]))

    def _write_alarms(self, path: Path, name: str, sightings: Sequence[HeatMap]) -> None:
        """A clip holds the seconds of its alarm that are nearest to the worst frame."""
        clips = []
        for each in sightings:
            length = round(_CLIP_SECONDS * each.rate)
            first = max(min(each.frame - length // 2, each.frames.stop - length), each.frames.start)
            clips.append(range(first, min(first + length, each.frames.stop)))
        frames = overlays.video_frames(path, {number for clip in clips for number in clip}, self._range)
        for each, clip in zip(sightings, clips, strict=True):
            target = self._folder / f"{name}.{each.frames.start + 1}-{each.frames.stop}"

            def shown(each: HeatMap = each, clip: range = clip, target: Path = target) -> Iterator[np.ndarray]:
                for _, (number, pixels) in zip(clip, frames, strict=False):
                    if number == each.frame:
                        overlays.write_picture(Path(f"{target}.heat.png"), self._drawn(pixels, each))
                    yield pixels

            overlays.write_clip(Path(f"{target}.mp4"), shown(), round(each.rate))

    def _drawn(self, pixels: np.ndarray, sighting: HeatMap) -> np.ndarray:
        return heat_picture(pixels, sighting.heat, sighting.strength, self._recipe)


def heat_picture(pixels: np.ndarray, heat: np.ndarray | None, strength: float, recipe: Recipe) -> np.ndarray:
    if heat is None:
        return pixels
    height, width = pixels.shape[:2]
    return overlays.with_heat(pixels, over_picture(heat, recipe, width / height, (height, width)), strength)
