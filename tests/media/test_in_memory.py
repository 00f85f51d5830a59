from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from framewake.errors import FramewakeError, UnreadableFileError
from framewake.media.in_memory import decode_picture
from framewake.media.requests import ImageRequest
from framewake.media.sampling import answer
from support.media import picture, truncate, write_image

RGB = picture()
REQUEST = ImageRequest(Path("picture 3"), 16)


def from_file(path):
    return next(answer(ImageRequest(path, 16), None)).pixels


@pytest.mark.parametrize("pixels", [RGB, RGB[..., 0], np.dstack([RGB, RGB[::-1, :, 1]]), RGB[::-1, ::2]])
def test_every_form_gives_the_pixels_of_the_file(tmp_path, pixels):
    path = write_image(tmp_path / "a.png", pixels)
    with Image.open(path) as unread:
        for item in (path, str(path), path.read_bytes(), unread, Image.fromarray(pixels), pixels):
            np.testing.assert_array_equal(decode_picture(item, REQUEST).pixels, from_file(path))


def test_a_large_turned_photo_gives_the_pixels_of_the_file_and_is_left_as_it_is(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = write_image(tmp_path / "a.jpg", size=(600, 400), exif=exif)
    with Image.open(path) as image:
        np.testing.assert_array_equal(decode_picture(image, REQUEST).pixels, from_file(path))
        assert np.asarray(image).shape == (400, 600, 3)
        assert np.abs(decode_picture(image, REQUEST).pixels - from_file(path).astype(int)).mean() < 1


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (RGB / 255, "float64. Give uint8"),
        (RGB.transpose(2, 0, 1), "channels last"),
        (RGB[None], r"shape \(1, 32, 48, 3\)"),
        (RGB[:0], "shape"),
        (RGB[0, 0], "shape"),
        (None, "NoneType"),
        (b"", "empty"),
        (b"words", "not an image"),
        (Image.new("RGB", (0, 4)), "no pixels"),
    ],
)
def test_what_is_no_picture_is_named(item, message):
    with pytest.raises(FramewakeError, match=f"picture 3.*{message}"):
        decode_picture(item, REQUEST)


def test_a_pillow_image_that_cannot_be_loaded_is_named(tmp_path):
    path = truncate(write_image(tmp_path / "a.png"))
    with Image.open(path) as image, pytest.raises(UnreadableFileError, match="truncated"):
        decode_picture(image, REQUEST)
    with pytest.raises(FramewakeError, match="was closed"):
        decode_picture(image, REQUEST)
