"""What `predict --maps` writes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from framewake.media import overlays
from framewake.media.in_memory import PictureLike, decode_picture
from framewake.media.requests import ImageRequest
from framewake.recipe import Recipe
from framewake.runtime.answers import HeatMap, Row
from framewake.runtime.new_files import is_path
from framewake.runtime.over_picture import over_picture

_CLIP_SECONDS = 4
_LONGEST_NAME = 60


class MapWriter:
    """Writes the maps of these items into a folder, and names each one in its item's rows."""

    def __init__(self, folder: Path, recipe: Recipe, items: Sequence[PictureLike]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._recipe, self._items, self._names = folder, recipe, items, map_names(items)
        self._range = recipe.sampling.value_range

    def write(self, place: int, maps: Sequence[HeatMap], rows: Sequence[Row]) -> list[Row]:
        """The rows with the column `map`, which is empty for a video's frames outside its alarms."""
        item, name = self._items[place], self._names[place]
        if not self._recipe.has_frame_rows:
            pixels = decode_picture(item, ImageRequest(Path(name), value_range=self._range)).pixels[0]
            self._write_picture(target := self._folder / f"{name}.heat.png", overlays.shrunk(pixels), maps[0])
            return [row | {"map": str(target)} for row in rows]
        assert is_path(item)
        targets = [self._folder / f"{name}.{each.frames.start + 1}-{each.frames.stop}" for each in maps]
        self._write_alarms(Path(item), targets, maps)
        by_frame = {
            n + 1: f"{target}.heat.png" for each, target in zip(maps, targets, strict=True) for n in each.frames
        }
        return [row | {"map": by_frame.get(row.get("frame") or row["start_frame"], "")} for row in rows]

    def _write_alarms(self, path: Path, targets: Sequence[Path], maps: Sequence[HeatMap]) -> None:
        """A clip holds the seconds of its alarm that are nearest to the worst frame."""
        clips = []
        for each in maps:
            length = round(_CLIP_SECONDS * each.rate)
            first = max(min(each.frame - length // 2, each.frames.stop - length), each.frames.start)
            clips.append(range(first, min(first + length, each.frames.stop)))
        frames = overlays.video_frames(path, {number for clip in clips for number in clip}, self._range)
        for each, clip, target in zip(maps, clips, targets, strict=True):

            def shown(each: HeatMap = each, clip: range = clip, target: Path = target) -> Iterator[np.ndarray]:
                for _, (number, pixels) in zip(clip, frames, strict=False):
                    if number == each.frame:
                        self._write_picture(Path(f"{target}.heat.png"), pixels, each)
                    yield pixels

            overlays.write_clip(Path(f"{target}.mp4"), shown(), round(each.rate))

    def _write_picture(self, target: Path, pixels: np.ndarray, seen: HeatMap) -> None:
        drawn = heat_picture(pixels, seen.heat, seen.strength, self._recipe)
        captioned = overlays.with_caption(drawn, seen.score, seen.threshold, scale=seen.heat is not None)
        overlays.write_picture(target, captioned)


def map_names(items: Sequence[PictureLike]) -> list[str]:
    """A name for each item's files: its own, after as many of its folders as tell it from its namesakes.

    So `bad/002.png` and `good/002.png` give `bad-002` and `good-002`. What still collides gets a number.
    """
    sources = [Path(item).absolute() if is_path(item) else Path(str(place)) for place, item in enumerate(items)]
    parts = [(*source.parts[1:-1], source.stem) for source in sources]
    names = [own[-1] for own in parts]
    for depth in range(2, max(map(len, parts), default=0) + 1):
        # Files of one folder that differ only in their endings are not told apart by more folders.
        namesakes = Counter(name.casefold() for name, _ in set(zip(names, parts, strict=True)))
        names = [
            "-".join(own[-depth:]) if namesakes[name.casefold()] > 1 else name
            for name, own in zip(names, parts, strict=True)
        ]
    twins, taken = Counter(name.casefold() for name in names), set[str]()
    for place, (name, source) in enumerate(zip(names, sources, strict=True)):
        stem = (name + source.suffix * (twins[name.casefold()] > 1))[-_LONGEST_NAME:]
        names[place] = next(
            free for n in count(1) if (free := f"{stem}-{n}" if n > 1 else stem).casefold() not in taken
        )
        taken.add(names[place].casefold())
    return names


def heat_picture(pixels: np.ndarray, heat: np.ndarray | None, strength: float, recipe: Recipe) -> np.ndarray:
    if heat is None:
        return pixels
    height, width = pixels.shape[:2]
    return overlays.with_heat(pixels, over_picture(heat, recipe, width / height, (height, width)), strength)
