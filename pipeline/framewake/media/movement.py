"""When something moves in a video.

Pixels tell this and features do not: a backbone's features change as much with a camera's noise as with a gesture.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from framewake.media.requests import ValueRange
from framewake.media.sampling import Alive, FrameFiles, open_video

_CELLS = (32, 24)  # noise averages out within a cell
_LEAST_CHANGE = 6  # grey levels, beyond the noise
_NOISE_PEAK = 4  # times the median difference between neighbours' changes; Gaussian noise stays under it
_MOST_NOISE = 10  # grey levels; where all cells change by more, the camera moves


def movement_times(
    path: Path, files: FrameFiles, _content: None, alive: Alive, every: float, value_range: ValueRange | None = None
) -> Iterator[list[float]]:
    """As a single answer, the seconds at which the picture has changed since the last such time.

    The frames that are looked at are at least `every` seconds apart.
    """
    times, due, before = list[float](), -np.inf, None
    for time, picture in open_video(path, files, alive, max(_CELLS), value_range).frames():
        if time >= due:
            cells, due = np.asarray(picture().image.resize(_CELLS, Image.Resampling.BOX), np.int16), time + every
            if before is None or has_moved(before, cells):
                times += [time] * (before is not None)
                before = cells
    yield times


def has_moved(before: np.ndarray, after: np.ndarray) -> bool:
    """Neither noise, which differs from cell to cell, nor a change of exposure, which all cells share, is movement."""
    change = after - before
    noise = min(_NOISE_PEAK * np.median(np.abs(np.diff(change, axis=1))), _MOST_NOISE)
    return bool(np.abs(change - np.median(change, axis=(0, 1))).max() > _LEAST_CHANGE + noise)
