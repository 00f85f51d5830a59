"""Pictures as a program holds them, decoded in that program's own process."""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile

from framewake.errors import FramewakeError, UnreadableFileError
from framewake.media.faults import IMAGE_FORMATS, decoding
from framewake.media.images import Raster, load_raster, raster_of
from framewake.media.levels import DeepValues
from framewake.media.pictures import Resizer
from framewake.media.requests import Frames, ImageRequest

PictureLike = str | os.PathLike[str] | bytes | bytearray | memoryview | Image.Image | np.ndarray
_FILE_FORMATS = {*IMAGE_FORMATS, "MPO"}


def decode_picture(item: PictureLike, request: ImageRequest) -> Frames:
    """The answer to `request` for a path, a file's bytes, a Pillow image or an array: that of the picture's file.

    `request.path` only names an item that is not a path, in messages. The item is left as it is. Raises
    UnreadableFileError for bad content, and FramewakeError for what is no picture.
    """
    with decoding(Path(item) if isinstance(item, str | os.PathLike) else request.path):
        picture = _raster(item, request).picture(request.value_range)
    pixels = Resizer(request.short_side, request.interpolation, request.squeeze)(picture)
    return Frames(np.stack([pixels]), np.zeros(1, np.int64), np.zeros(1))


def _raster(item: PictureLike, request: ImageRequest) -> Raster:
    name = request.path
    if isinstance(item, str | os.PathLike):
        return load_raster(Path(item), request.short_side)
    if isinstance(item, np.ndarray):
        return _of_array(name, item, has_range=request.value_range is not None)
    if isinstance(item, ImageFile.ImageFile) and item.format in _FILE_FORMATS and item.tile and not item.tell():
        item = _file_behind(name, item)
    if isinstance(item, bytes | bytearray | memoryview):
        return load_raster(name, request.short_side, bytes(item))
    if not isinstance(item, Image.Image):
        raise FramewakeError(
            f"{name} is a {type(item).__name__}. Give a path, a file's bytes, a Pillow image or a NumPy array."
        )
    if 0 in item.size:
        raise UnreadableFileError(name, "it has no pixels")
    return raster_of(name, item)


def _file_behind(name: Path, image: ImageFile.ImageFile) -> bytes:
    """Pillow has not decoded this image yet, and would lose the low bits of 16-bit colour."""
    if image.fp is None or image.fp.closed:
        raise FramewakeError(f"The file of {name} was closed before Pillow read it. Call its load() while it is open.")
    image.fp.seek(0)
    return image.fp.read()


def _of_array(name: Path, array: np.ndarray, *, has_range: bool) -> Raster:
    """Deeper values need a model that was trained on such, since nothing else tells their scale."""
    if array.dtype != np.uint8 and not (has_range and array.dtype.kind in "uif"):
        raise FramewakeError(f"{name} is an array of {array.dtype}. Give uint8 values from 0 to 255.")
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        hint = " Move its channels last." if array.ndim == 3 and len(array) in (1, 3, 4) else ""
        raise FramewakeError(
            f"{name} has the shape {array.shape}, and a picture is (H, W), (H, W, 3) as RGB or (H, W, 4) as RGBA.{hint}"
        )
    if array.dtype != np.uint8:
        return Raster(DeepValues(np.atleast_3d(array)), (array.shape[1], array.shape[0]))
    return raster_of(name, Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array))
