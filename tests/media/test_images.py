import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from framewake import read_clip, read_image
from framewake.errors import UnreadableFileError
from framewake.media import limits
from framewake.media.requests import ImageRequest
from framewake.media.sampling import answer
from support.media import picture, truncate, write_image

RGB = picture()
GREY = RGB[..., 0]


def resized(path, short_side, interpolation="bicubic"):
    (frames,) = answer(ImageRequest(path, short_side, interpolation), None)
    return frames.pixels[0]


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b)


def orientation_tag(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return exif


def test_an_image_is_a_writable_rgb_array(tmp_path):
    pixels = read_image(str(write_image(tmp_path / "a.png")))
    assert pixels.dtype == np.uint8 and pixels.flags.writeable
    np.testing.assert_array_equal(pixels, RGB)


@pytest.mark.parametrize(
    ("mode", "suffix", "tolerance"),
    [
        *(("RGB", suffix, 0) for suffix in (".bmp", ".ppm", ".tif")),
        *(("RGB", suffix, 4) for suffix in (".jpg", ".webp", ".avif")),
        ("CMYK", ".jpg", 4),
        ("CMYK", ".tif", 0),
        ("RGBA", ".png", 0),
        ("RGBA", ".tif", 0),
        ("LAB", ".tif", 2),
    ],
)
def test_colour_modes_give_the_same_picture(tmp_path, mode, suffix, tolerance):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(RGB).convert(mode).save(path, **({"quality": 95} if tolerance == 4 else {}))
    assert difference(read_image(path), RGB).mean() <= tolerance


@pytest.mark.parametrize(
    ("values", "suffix"),
    [
        (GREY, ".png"),
        (np.dstack([GREY, np.full_like(GREY, 200)]), ".png"),
        *((GREY.astype(np.uint16) * 257, suffix) for suffix in (".png", ".tif", ".pgm")),
        ((GREY.astype(np.uint16) * 257).astype(">u2"), ".tif"),
        (GREY.astype(np.int32) * 257, ".tif"),
        (GREY.astype(np.int32), ".tif"),
        (GREY.astype(np.float32) / 255, ".tif"),
        (GREY.astype(np.float32), ".tif"),
    ],
)
def test_grey_of_any_depth_gives_the_same_picture(tmp_path, values, suffix):
    np.testing.assert_array_equal(read_image(write_image(tmp_path / f"a{suffix}", values)), np.dstack([GREY] * 3))


def png_bytes(width, height, depth, colour_type, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def test_16_bit_colour_gives_the_same_picture(tmp_path):
    rows = b"".join(b"\0" + (row.astype(np.uint16) * 257).astype(">u2").tobytes() for row in RGB)
    (tmp_path / "a.png").write_bytes(png_bytes(48, 32, 16, 2, rows))
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), RGB)


def test_floats_in_no_usual_range_are_stretched(tmp_path):
    path = write_image(tmp_path / "a.tif", np.array([[-1, np.nan, 3]], np.float32))
    assert read_image(path)[0, :, 0].tolist() == [0, 64, 255]


@pytest.mark.parametrize(
    ("options", "alpha"),
    [({}, [255] * 4), ({"transparency": 1}, [255, 0, 255, 255]), ({"transparency": b"\xff\x80\0"}, [255, 128, 0, 255])],
)
def test_a_palette_is_looked_up(tmp_path, options, alpha):
    palette = np.array([[255, 0, 0], [0, 200, 0], [0, 0, 90], [7, 8, 9]], np.uint8)
    image = Image.fromarray(GREY % 4)
    image.putpalette(palette.tobytes())
    image.save(tmp_path / "a.png", **options)
    on_white = 255 - (255 - palette) * (np.array(alpha)[:, None] / 255)
    assert difference(read_image(tmp_path / "a.png"), on_white[GREY % 4]).max() <= 0.5


def test_one_bit_is_black_and_white(tmp_path):
    np.testing.assert_array_equal(read_image(write_image(tmp_path / "a.png", GREY > 128))[..., 1], (GREY > 128) * 255)


def test_transparency_is_put_on_a_background_that_shows_the_picture(tmp_path):
    for suffix, options in ((".png", {}), (".tif", {}), (".webp", {"lossless": True})):
        photo = read_image(write_image(tmp_path / f"photo{suffix}", np.dstack([RGB, GREY]), **options))
        assert difference(photo, 255 - (255 - RGB) * (GREY[..., None] / 255)).max() <= 0.5
    ink = read_image(write_image(tmp_path / "ink.png", np.dstack([np.zeros_like(RGB), GREY])))
    np.testing.assert_array_equal(ink[..., 0], 255 - GREY)
    chalk = read_image(write_image(tmp_path / "chalk.png", np.dstack([np.full_like(RGB, 255), GREY])))
    np.testing.assert_array_equal(chalk[..., 0], GREY)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_turns_exactly_once(tmp_path, orientation, suffix):
    # What a camera stores, from the EXIF standard's table of where row 0 and column 0 lie.
    swapped = RGB.swapaxes(0, 1)
    stored = [
        RGB,
        RGB[:, ::-1],
        RGB[::-1, ::-1],
        RGB[::-1],
        swapped,
        swapped[::-1],
        swapped[::-1, ::-1],
        swapped[:, ::-1],
    ]
    path = write_image(tmp_path / f"a{suffix}", stored[orientation - 1], exif=orientation_tag(orientation))
    assert difference(read_image(path), RGB).mean() < 5
    assert difference(resized(path, 16), np.array(Image.fromarray(RGB).resize((24, 16)))).mean() < 5


@pytest.mark.parametrize(
    "exif", [b"Exif\0\0garbage!", b"Exif\0\0II*\0\xff\xff\xff\x7f", b"Exif\0\0MM", orientation_tag(0)]
)
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_damaged_exif_leaves_the_picture_as_it_is(tmp_path, exif, suffix):
    assert difference(read_image(write_image(tmp_path / f"a{suffix}", exif=exif)), RGB).mean() < 5


@pytest.mark.parametrize("name", ["a.jpg", "a.JPG", "a.mp4", "no suffix", "-é &;#!()[]*%d.png"])
def test_the_content_decides_the_format(tmp_path, name):
    path = write_image(tmp_path / name, format="PNG")
    np.testing.assert_array_equal(read_image(path), RGB)
    np.testing.assert_array_equal(read_clip(path, frames=2), [RGB, RGB])


def test_a_cameras_second_picture_is_no_frame(tmp_path):
    path = write_image(tmp_path / "a.jpg", format="MPO", save_all=True, append_images=[Image.fromarray(picture(1))])
    assert difference(read_clip(path, frames=2)[1], RGB).mean() < 5


@pytest.mark.parametrize("interpolation", ["bicubic", "bilinear"])
def test_resizing_is_torchvisions_rule_with_pillows_filter(tmp_path, interpolation):
    generator = np.random.default_rng(0)
    for width, height, side in generator.integers([30, 30, 8], [120, 120, 150], (20, 3)).tolist():
        pixels = generator.integers(256, size=(height, width, 3), dtype=np.uint8)
        size = (int(side * width / height), side) if width > height else (side, int(side * height / width))
        expected = Image.fromarray(pixels).resize(size, Image.Resampling[interpolation.upper()])
        np.testing.assert_array_equal(resized(write_image(tmp_path / "a.bmp", pixels), side, interpolation), expected)


@pytest.mark.parametrize("width", [400, 403, 410])
@pytest.mark.parametrize("tall", [False, True])
def test_a_strip_is_cut_about_its_centre(tmp_path, width, tall):
    pixels = np.random.default_rng(0).integers(256, size=(20, width, 3), dtype=np.uint8)
    whole = np.array(Image.fromarray(pixels).resize((width // 2, 10)))
    ours = resized(write_image(tmp_path / "a.png", pixels.swapaxes(0, 1) if tall else pixels), 10)
    ours = ours.swapaxes(0, 1) if tall else ours
    margin, odd = divmod(width // 2 - ours.shape[1], 2)
    assert ours.shape[1] in (39, 40) and not odd
    assert difference(ours, whole[:, margin:-margin]).mean() < 0.5


def test_a_line_of_pixels_does_not_grow_without_bound(tmp_path):
    assert resized(write_image(tmp_path / "a.png", size=(50_000, 1)), 224).shape == (224, 896, 3)


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_large_jpeg_is_close_to_its_full_decode(tmp_path, orientation):
    texture = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)
    pixels = np.array(Image.fromarray(texture).resize((901, 603)))  # no multiple of the reduction
    path = write_image(tmp_path / "a.jpg", pixels, exif=orientation_tag(orientation), quality=95)
    with Image.open(path) as image:
        expected = np.array(ImageOps.exif_transpose(image).resize((47, 32) if orientation == 1 else (32, 47)))
    assert difference(resized(path, 32), expected).mean() < 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".gif", ".bmp", ".tif", ".webp", ".ppm", ".avif"])
@pytest.mark.parametrize("share", [0.02, 0.8])
def test_a_truncated_image_is_unreadable(tmp_path, suffix, share):
    path = truncate(write_image(tmp_path / f"a{suffix}", size=(200, 150)), share)
    with pytest.raises(UnreadableFileError, match="truncated") as caught:
        read_image(path)
    assert caught.value.path == path


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_download_whose_second_half_is_zeros_is_unreadable(tmp_path, suffix):
    path = write_image(tmp_path / f"a{suffix}", size=(200, 150))
    size = path.stat().st_size
    path.write_bytes(truncate(path, 0.5).read_bytes().ljust(size, b"\0"))
    with pytest.raises(UnreadableFileError, match="truncated"):
        read_image(path)


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    (tmp_path / "a.png").write_bytes(png_bytes(side, side, 8, 2, b"\0"))
    with pytest.raises(UnreadableFileError, match=f"limit of {limits.MAX_IMAGE_PIXELS:,}"):
        read_image(tmp_path / "a.png")
