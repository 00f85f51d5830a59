"""Small pictures and animations: for the report and the page, and a benchmark's crops."""

import io
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from framewake.media.images import load_picture
from framewake.media.pictures import Resizer
from framewake.media.readers import video_at
from framewake.media.requests import ValueRange

_LATEST_FRAME = 60  # all frames before it must be decoded
_SECONDS, _STEP = 6, 0.08  # of an animation, and at least between its frames


def small_picture(
    path: Path, side: int, *, still: bool, frame: int | None = None, value_range: ValueRange | None = None
) -> np.ndarray:
    """The whole picture, with this short side. A video gives `frame`; by default its middle one, or an early one."""
    resize = Resizer(side, "bicubic")
    if still:
        return resize(load_picture(path, side, value_range))
    video = video_at(path, side, value_range)
    wanted = min(video.expected_length() // 2, _LATEST_FRAME) if frame is None else frame
    for number, (_, picture) in enumerate(islice(video.frames(), wanted + 1)):
        if number in (0, wanted):  # fewer frames may decode than were expected
            pixels = resize(picture())
    return pixels


def as_animation(path: Path, side: int, value_range: ValueRange | None = None) -> bytes:
    """A video's first seconds as an animated WebP, which a browser plays whatever the video's codec."""
    video, resize = video_at(path, side, value_range), Resizer(side, "bilinear")
    frames, times, buffer = [], list[float](), io.BytesIO()
    for time, picture in video.frames():
        if not times or time >= times[-1] + _STEP:
            frames.append(Image.fromarray(resize(picture())))
            times.append(time)
        if time >= times[0] + _SECONDS:
            break
    durations = (1000 * np.diff(times, append=times[-1] + _STEP)).astype(int).tolist()
    frames[0].save(buffer, "WEBP", save_all=True, append_images=frames[1:], duration=durations, quality=60, method=0)
    return buffer.getvalue()


def as_jpeg(pixels: np.ndarray, longest_side: int) -> bytes:
    image, buffer = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((longest_side, longest_side))
    image.save(buffer, "JPEG", quality=70, optimize=True)
    return buffer.getvalue()


def save_box(photo: Path, box: tuple[float, float, float, float], side: int, target: Path) -> None:
    """Save the box as a square JPEG. It is left, top, right and bottom, as shares of the stored pixels."""
    with Image.open(photo) as image:
        left, top, right, bottom = (round(at * length) for at, length in zip(box, image.size * 2, strict=True))
        cut = image.convert("RGB").crop((left, top, right, bottom))
    cut.resize((side, side), Image.Resampling.LANCZOS).save(target, "JPEG", quality=95)
