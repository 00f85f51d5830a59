"""Reading files in the calling process, with the code that extraction runs."""

import os
from numbers import Integral
from pathlib import Path

import numpy as np

from framewake.errors import FramewakeError
from framewake.media import limits
from framewake.media.faults import machine_fault
from framewake.media.pictures import Video
from framewake.media.requests import ClipRequest, ImageRequest, ValueRange
from framewake.media.sampling import answer, open_video


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """An image as upright RGB, `(H, W, 3)` uint8. Raises FramewakeError where it cannot be read."""
    (image,) = answer(ImageRequest(Path(path)), None)
    return image.pixels[0]


def read_clip(path: str | os.PathLike[str], frames: int = 8) -> np.ndarray:
    """Evenly spaced frames of a video or a folder of frames, as upright RGB, `(frames, H, W, 3)` uint8.

    They are the centres of `frames` equal segments of the frames that decode, so a shorter video repeats its frames in
    order. Raises FramewakeError where the video cannot be read.
    """
    if not isinstance(frames, Integral) or not 1 <= frames <= limits.MAX_FRAMES:
        raise FramewakeError(f"`frames` must be a whole number from 1 to {limits.MAX_FRAMES:,}, not {frames!r}.")
    (clip,) = answer(ClipRequest(Path(path), frames=int(frames)), folder_frames(Path(path)))
    return clip.pixels


def video_at(path: Path, short_side: int | None = None, value_range: ValueRange | None = None) -> Video:
    return open_video(path, folder_frames(path), lambda: None, short_side, value_range)


def folder_frames(path: Path) -> list[Path] | None:
    """The frames of a video that is a folder, or None for a file."""
    from framewake.datasets.filenames import frame_files  # loads pydantic, which the workers do without

    try:
        return frame_files(path) if path.is_dir() else None
    except OSError as error:
        raise machine_fault(path, error) from error
