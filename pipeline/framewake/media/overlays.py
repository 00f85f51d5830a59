"""Heat maps drawn over pictures, and short clips cut from videos."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from framewake.files import replacing
from framewake.media.pictures import Resizer
from framewake.media.readers import folder_frames
from framewake.media.requests import ValueRange
from framewake.media.sampling import open_video

_LONGEST_SIDE = 1024
_WARM, _HOT = np.array([255, 220, 0], np.float32), np.array([255, 0, 0], np.float32)


def shrunk(pixels: np.ndarray, side: int = _LONGEST_SIDE) -> np.ndarray:
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    return np.asarray(image)


def video_frames(
    path: Path, wanted: set[int], value_range: ValueRange | None = None
) -> Iterator[tuple[int, np.ndarray]]:
    """These frames, numbered from 0, in one pass."""
    video, upright = open_video(path, folder_frames(path), lambda: None, None, value_range), Resizer(None, "bilinear")
    for number, (_, picture) in enumerate(islice(video.frames(), max(wanted, default=-1) + 1)):
        if number in wanted:
            yield number, shrunk(upright(picture()))


def with_heat(pixels: np.ndarray, heat: np.ndarray, strength: float) -> np.ndarray:
    """Yellow to red where `heat` `(H, W)` is highest, and fainter with a `strength` under 1. NaN is dimmed."""
    usual = np.nanmedian(heat)
    level = np.nan_to_num((heat - usual) / max(np.nanmax(heat) - usual, 1e-6)).clip(0, 1)[..., None]
    opacity = 0.65 * np.clip(strength, 0, 1) ** 2 * ((level - 0.25) / 0.4).clip(0, 1)
    drawn = pixels + opacity * (_WARM + level**2 * (_HOT - _WARM) - pixels)
    return np.where(np.isnan(heat)[..., None], 0.5 * pixels, drawn).astype(np.uint8)


def write_picture(path: Path, pixels: np.ndarray) -> None:
    with replacing(path, durable=False) as partial:
        Image.fromarray(pixels).save(partial, "PNG")


def write_clip(path: Path, frames: Iterable[np.ndarray], rate: int) -> None:
    import av

    with replacing(path, durable=False) as partial, open(partial, "wb") as file, av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", rate, {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        for number, pixels in enumerate(frames):
            if not number:  # H.264 takes even sides
                stream.height, stream.width = (side + side % 2 for side in pixels.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")))
        container.mux(stream.encode())
