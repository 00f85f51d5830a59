"""Synthetic videos, filmed on the photos that come inside scikit-image's wheel."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

from framewake.files import write_text
from framewake.media.overlays import write_clip
from framewake.media.readers import read_image

SIDE = 112
# Sampling 4 of 12 takes frames 1, 4, 7 and 10, which are the same frames from either end. With 8 it would not be so,
# and a model could tell a clip from its reverse without looking at the order.
CLIP_FRAMES = 12
CLIPS_PER_CLASS = {"train": 6, "val": 8, "test": 10}
_RATE = 12
_PHOTO_SIDE = 3 * SIDE

# A square view of a photo: the centre's x and y, and the side, all as shares of the photo's side.
View = tuple[float, float, float]


def load_photo(name: str) -> Image.Image:
    """The central square of one of scikit-image's photos."""
    photo = Image.fromarray(read_image(str(files("skimage") / "data" / name)))
    side = min(photo.size)
    left, top = (photo.width - side) // 2, (photo.height - side) // 2
    return photo.resize((_PHOTO_SIDE, _PHOTO_SIDE), Image.Resampling.LANCZOS, (left, top, left + side, top + side))


def film(photo: Image.Image, view: View) -> np.ndarray:
    """`(SIDE, SIDE, 3)` float32 from 0 to 255."""
    x, y, side = view
    left, top, right, bottom = np.clip([x - side / 2, y - side / 2, x + side / 2, y + side / 2], 0, 1) * photo.width
    return np.asarray(photo.resize((SIDE, SIDE), Image.Resampling.BILINEAR, (left, top, right, bottom)), np.float32)


def write_video(path: Path, frames: Iterable[np.ndarray]) -> None:
    """High-quality H.264. One thread and a fixed quantiser make the same bytes every time."""
    options = {"qp": "12", "preset": "ultrafast", "threads": "1"}
    write_clip(path, (np.rint(pixels).clip(0, 255).astype(np.uint8) for pixels in frames), _RATE, options)


def write_manifest(folder: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    write_text(folder / "manifest.csv", text.getvalue())
    return folder / "manifest.csv"


def write_motions(
    folder: Path,
    photos: Mapping[str, Sequence[str]],
    directions: tuple[str, str],
    draw_views: Callable[[np.random.Generator], list[View]],
    seed: int,
) -> Path:
    """Write an action dataset in which a class is a photo and a direction. Returns its manifest.

    `photos` lists each split's photos. Every clip draws a camera path and a light of its own, and the second direction
    plays its path backwards. So the two classes of a photo have the same frames in distribution, and differ in order.
    """
    generator = np.random.default_rng(seed)
    rows = []
    for split, names in photos.items():
        for name in names:
            photo = load_photo(name)
            for direction, step in zip(directions, (1, -1), strict=True):
                label = f"{Path(name).stem}_{direction}"
                for number in range(CLIPS_PER_CLASS[split]):
                    light = (generator.uniform(0.75, 1.2) * generator.uniform(0.95, 1.05, 3)).astype(np.float32)
                    path = f"{label}/{number:02}.mp4"
                    write_video(folder / path, (film(photo, view) * light for view in draw_views(generator)[::step]))
                    rows.append((path, label, split))
    return write_manifest(folder, ("path", "label", "split"), rows)
