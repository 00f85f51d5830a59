"""Pictures of a dataset's own files. They are always decoded and written anew, so any format shows in any browser."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from framewake.api.labelling import Labelling
from framewake.errors import FramewakeError
from framewake.media.requests import ValueRange
from framewake.media.thumbnails import as_animation, as_jpeg, small_picture
from framewake.plan.resolve import IMPORTED
from framewake.report.pictures import data_address

_LONGEST = 3  # times the short side


def has_media(labelling: Labelling) -> bool:
    items = labelling.items[:: len(labelling.items) // 20 + 1]
    return labelling.pair.spec != IMPORTED and any((_root(labelling) / item.id).exists() for item in items)


def path_of(labelling: Labelling, row: int) -> Path:
    path = _root(labelling) / labelling.items[row].id
    if labelling.pair.spec == IMPORTED or not path.exists():
        raise FramewakeError(f"The file {labelling.items[row].id} is not on this machine.")
    return path


def pixels_of(labelling: Labelling, row: int, side: int, frame: int | None = None) -> np.ndarray:
    dataset = labelling.pair.resolved.dataset
    path = path_of(labelling, row)
    return small_picture(path, side, still=dataset.has_stills, frame=frame, value_range=dataset.value_range)


def thumbnail(labelling: Labelling, row: int, side: int, frame: int | None = None) -> bytes:
    return as_jpeg(pixels_of(labelling, row, side, frame), _LONGEST * side)


def animation(labelling: Labelling, row: int) -> bytes:
    return _animation(path_of(labelling, row), labelling.pair.resolved.dataset.value_range, labelling.items[row].hash)


def inline(pixels: np.ndarray, side: int = 320) -> str:
    return data_address(as_jpeg(np.ascontiguousarray(pixels), side), "jpeg")


@lru_cache(maxsize=64)
def _animation(path: Path, value_range: ValueRange | None, _content: str) -> bytes:
    return as_animation(path, 200, value_range)


def _root(labelling: Labelling) -> Path:
    return labelling.pair.workspace.root / labelling.pair.manifest.root
