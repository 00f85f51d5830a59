"""Image files, decoded to the values that they hold."""

import io
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from framewake.errors import UnreadableFileError
from framewake.media import jpeg, limits
from framewake.media.faults import IMAGE_FORMATS, RAW, decoding, head_of, image_format, opened
from framewake.media.levels import DeepValues
from framewake.media.pictures import Picture, Size, Turn, flattened
from framewake.media.profiles import Profile, declared_profile, in_srgb
from framewake.media.requests import ValueRange

_EXIF_TURNS = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_270,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_90,
}
# A JPEG is decoded at a reduced scale only down to this many times the wanted size, so that the antialiased resize
# still decides the result.
_DRAFT_MARGIN = 4
_PNG_DEPTH_BYTE = 24


@dataclass(frozen=True)
class Raster:
    """A Picture before its values are scaled, its colours are converted and its background is filled."""

    pixels: Image.Image | DeepValues
    size: Size
    turn: Turn | None = None
    extent: tuple[float, float] | None = None
    seconds: float = 0  # for which an animation shows it
    profile: Profile = None

    def picture(self, value_range: ValueRange | None, own: Callable[[], ValueRange] | None = None) -> Picture:
        """`own` gives the range of a whole video, for deep values that `value_range` does not cover."""
        image = self.pixels
        if isinstance(image, DeepValues):
            image = Image.fromarray(image.to_8_bits(image.range_under(value_range, own)))
        return Picture(flattened(in_srgb(image, self.profile)), self.size, self.turn, self.extent)


@dataclass(frozen=True)
class OpenImage:
    """An open file, of which only the header has been read."""

    length: Callable[[], int]  # its number of pictures
    raster: Callable[[int], Raster]  # valid until the next is taken
    is_deep: bool  # its values may have more than 8 bits
    plain: bool  # it holds opaque 8-bit pictures


def load_picture(path: Path, short_side: int | None, value_range: ValueRange | None) -> Picture:
    with decoding(path):
        return load_raster(path, short_side).picture(value_range)


def load_raster(path: Path, short_side: int | None, data: bytes | None = None) -> Raster:
    """The file's first picture. A large JPEG may come at a reduced scale that is ample for `short_side`."""
    with open_image(path, short_side, data) as image:
        return image.raster(0)


@contextmanager
def open_image(path: Path, short_side: int | None = None, data: bytes | None = None) -> Iterator[OpenImage]:
    with opened(path, data) as file:
        head = head_of(file)
        if (name := image_format(head)) is None or name == "RAW":
            raise UnreadableFileError(path, RAW if name else f"it is not an image ({', '.join(IMAGE_FORMATS)})")
        if name == "TIFF":
            from framewake.media.tiff import page_values, special_pages  # slow to import

            with special_pages(path, file) as pages:
                if pages is not None:
                    yield OpenImage(
                        pages.__len__, lambda n: _of_page(page_values(path, pages[n]), pages[n]), True, False
                    )
                    return
        image = pillow_open(path, file, name)
        deep, profile = _deep_reader(image, file, head), declared_profile(image, file)

        def raster(number: int) -> Raster:
            if number:
                image.seek(number)
            if deep:
                return Raster(deep(), image.size, exif_turn(image), profile=profile)
            found = _of_jpeg(path, image, file, short_side) if name == "JPEG" else raster_of(path, image)
            return found if name == "TIFF" else replace(found, profile=profile)  # each page of a TIFF has its own

        # The further pictures of a camera's JPEG or HEIC are previews and depth maps.
        length = (lambda: 1) if name in ("JPEG", "HEIF") else lambda: getattr(image, "n_frames", 1)
        is_deep = bool(deep) or _is_deep(image)
        yield OpenImage(length, raster, is_deep, not (is_deep or image.has_transparency_data))


def pillow_open(path: Path, file: BinaryIO, name: str) -> ImageFile.ImageFile:
    if name == "HEIF":
        import pi_heif

        pi_heif.register_heif_opener()
    try:
        # Pillow warns of large images and of odd metadata. The first has a limit here; the second is harmless.
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(file, formats=[name])
    except UnidentifiedImageError as error:
        raise UnreadableFileError(path, "its header is damaged or truncated") from error
    except Image.DecompressionBombError as error:
        raise UnreadableFileError(path, f"it is over the limit of {limits.MAX_IMAGE_PIXELS:,} pixels") from error
    limits.check_pixels(path, *image.size, limits.MAX_IMAGE_PIXELS)
    return image


def raster_of(path: Path, image: Image.Image) -> Raster:
    """Pillow's own decoding."""
    limits.check_pixels(path, *image.size, limits.MAX_IMAGE_PIXELS)
    with warnings.catch_warnings(action="ignore"):
        image.load()  # before the orientation is read: loading a TIFF turns it, and removes the tag
    pixels = DeepValues(np.atleast_3d(np.asarray(image))) if _is_deep(image) else image
    seconds = image.info.get("duration", 0) / 1000
    return Raster(pixels, image.size, exif_turn(image), seconds=seconds, profile=declared_profile(image))


def exif_turn(image: Image.Image) -> Turn | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # damaged metadata says nothing against the pixels
        return None


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _of_page(deep: DeepValues, page: Any) -> Raster:
    pixels = Image.fromarray(deep.to_8_bits((0, 255))) if deep.white == 255 else deep
    turn = _EXIF_TURNS.get(page.tags.valueof("Orientation"))
    return Raster(pixels, (page.imagewidth, page.imagelength), turn, profile=page.iccprofile)


def _of_jpeg(path: Path, image: Image.Image, file: BinaryIO | None, short_side: int | None) -> Raster:
    size = image.size
    draft = image.draft(None, (_DRAFT_MARGIN * short_side,) * 2) if short_side else None
    try:
        raster = raster_of(path, image)
    except OSError as error:
        if error.errno or file is None or not (closed := jpeg.with_end_marker(file)):
            raise
        return _of_jpeg(path, pillow_open(path, io.BytesIO(closed), "JPEG"), None, short_side)
    return replace(raster, size=size, extent=draft[1][2:]) if draft else raster


def _deep_reader(image: ImageFile.ImageFile, file: BinaryIO, head: bytes) -> Callable[[], DeepValues] | None:
    """What reads the values that Pillow would cut to 8 bits or rescale, if the file holds such."""
    if image.format == "PNG" and head[_PNG_DEPTH_BYTE] == 16 and not getattr(image, "is_animated", False):
        return lambda: _png_values(file)
    if image.format == "PPM" and image.tile[0].codec_name == "ppm":
        offset, white = image.tile[0].offset, int(image.tile[0].args[1])  # type: ignore[index]
        if white > 255:
            return lambda: _ppm_values(file, offset, (image.height, image.width, len(image.getbands())), white)
    return None


def _png_values(file: BinaryIO) -> DeepValues:
    from imagecodecs import png_decode

    file.seek(0)
    return DeepValues(np.atleast_3d(png_decode(file.read())))


def _ppm_values(file: BinaryIO, offset: int, shape: tuple[int, int, int], white: int) -> DeepValues:
    file.seek(offset)
    values = np.frombuffer(file.read(), ">u2", np.prod(shape)).reshape(shape)
    return DeepValues(values, white if white < 65535 else None)  # programs write 65535 whatever the sensor
