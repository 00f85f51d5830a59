"""The TIFFs that Pillow misreads: camera raw files, many bands, and values of more than 8 bits."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

from framewake.errors import UnreadableFileError
from framewake.media import limits
from framewake.media.faults import RAW
from framewake.media.levels import DeepValues

_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_RAW_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)  # Sony, Epson, Samsung, Nikon, Kodak, Pentax
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_MOST_BANDS_AS_COLUMNS = 16

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it logs odd metadata, which is harmless


@contextmanager
def special_pages(path: Path, file: BinaryIO) -> Iterator[Any]:
    """The file's pages, or None where Pillow reads them well. Refuses what holds no picture to read."""
    file.seek(0)
    with TiffFile(file, name="") as tiff:
        page = tiff.pages.first
        if _is_raw(page):
            raise UnreadableFileError(path, RAW)
        bands = _bands(tiff)
        grey = page.photometric == PHOTOMETRIC.MINISBLACK
        if grey and (bands > 4 or (bands == 2 and not _has_alpha(page, 1))):
            raise UnreadableFileError(path, f"it has {bands} bands; save one of them as grey, or three as RGB")
        unusual = page.bitspersample > 8 or bands > (2 if grey else 4)
        yield tiff.pages if unusual and (grey or page.photometric == PHOTOMETRIC.RGB) else None


def page_values(path: Path, page: Any) -> DeepValues:
    """Grey or RGB, with alpha where the file marks a band as that."""
    limits.check_pixels(path, page.imagewidth, page.imagelength, limits.MAX_IMAGE_PIXELS)
    if page.size > 4 * limits.MAX_IMAGE_PIXELS or page.dtype is None or page.dtype.kind == "c":
        raise UnreadableFileError(path, f"its {page.shape} values of {page.dtype} are no picture; save it as RGB")
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (separate bands, H, W, interleaved bands)
    values = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    colours = 3 if values.shape[2] >= 3 else 1
    values = values[..., : colours + _has_alpha(page, colours)]
    declared = page.dtype.kind == "u" and page.bitspersample < 16
    return DeepValues(values, (1 << page.bitspersample) - 1 if declared else None)


def _is_raw(page: Any) -> bool:
    """Most makers put a thumbnail first, and the sensor's data in a page below it."""
    pages = [page, *(page.pages or ())]
    return page.is_dng or any(
        each.photometric in _SENSOR_DATA or each.compression in _RAW_COMPRESSIONS for each in pages
    )


def _bands(tiff: TiffFile) -> int:
    """tifffile saves an array `(H, W, bands)` as H narrow pages, and notes its shape."""
    page = tiff.pages.first
    if page.samplesperpixel == 1 and 1 < page.imagewidth <= _MOST_BANDS_AS_COLUMNS and tiff.shaped_metadata:
        shape = tiff.shaped_metadata[0]["shape"]
        if len(shape) == 3 and shape[2] < min(shape[:2]):
            return int(shape[2])
    return int(page.samplesperpixel)


def _has_alpha(page: Any, colours: int) -> bool:
    """Whether the band after the colours is alpha."""
    extra = colours - (page.samplesperpixel - len(page.extrasamples))
    return 0 <= extra < len(page.extrasamples) and page.extrasamples[extra] in _ALPHAS
