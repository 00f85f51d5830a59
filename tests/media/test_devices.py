"""What phones, thermal cameras, microscopes and recorders write."""

import av
import imagecodecs
import numpy as np
import pytest
import tifffile

from framewake import read_clip, read_image
from framewake.errors import UnreadableFileError
from framewake.media.readers import folder_frames
from framewake.media.requests import ClipRequest, ImageRequest
from framewake.media.sampling import answer
from framewake.migrate import readings
from support.devices import jpeg_bytes, write_dav, write_heic, write_raw
from support.media import frame_numbers, numbered_frames, picture, write_frame_folder, write_image, write_video

RGB = picture()
GREY = RGB[..., 0]


def error(a, b):
    return np.abs(a.astype(int) - b)


def differs(path, *, stills=True, release="0.1"):
    """Whether that release read it differently."""
    return next(readings.differs(path, folder_frames(path), None, lambda: None, release=release, stills=stills))


def write_deep(path, values):
    if path.suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(values)))
    else:
        tifffile.imwrite(path, values, photometric="rgb" if values.ndim == 3 else None, compression="lzw")
    return path


def write_planes(path, frames, pixel_format, **codec):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1" if not codec else "libx264", 10, {"qp": "0"} if codec else {})
        stream.height, stream.width = frames[0].shape[-2:]
        stream.pix_fmt = pixel_format
        for name, value in codec.items():
            setattr(stream.codec_context, name, value)
        for planes in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, pixel_format)))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("pixels", [GREY, RGB])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_the_bit_depth_is_inferred(tmp_path, suffix, pixels, bits):
    path = write_deep(tmp_path / f"a{suffix}", pixels.astype(np.uint16) << bits - 8)
    assert not error(read_image(path), np.atleast_3d(pixels)).any()
    assert differs(path) == (bits < 16)


def test_thermal_values_are_stretched_unless_a_range_is_given(tmp_path):
    path = write_deep(tmp_path / "a.png", np.array([[7000, 7100, 7400]], np.uint16))
    assert read_image(path)[0, :, 0].tolist() == [0, 64, 255]
    (fixed,) = answer(ImageRequest(path, value_range=(7050, 7560)), None)
    assert fixed.pixels[0, 0, :, 0].tolist() == [0, 25, 175]


@pytest.mark.parametrize("kind", ["folder", "pages", "video"])
def test_a_thermal_clip_has_one_range(tmp_path, kind):
    frames = [np.full((16, 16), value, np.uint16) for value in (7000, 7100, 7400)]
    if kind == "pages":
        tifffile.imwrite(path := tmp_path / "a.tif", np.stack(frames), photometric="minisblack")
    else:
        path = (
            write_frame_folder(tmp_path, frames)
            if kind == "folder"
            else write_planes(tmp_path / "a.mkv", frames, "gray16le")
        )
    assert read_clip(path, 3)[:, 0, 0, 0].tolist() == [0, 64, 255]
    (fixed,) = answer(ClipRequest(path, frames=3, value_range=(7050, 7560)), folder_frames(path))
    assert fixed.pixels[:, 0, 0, 0].tolist() == [0, 25, 175]
    assert differs(path, stills=False)


def test_a_cut_out_hides_its_removed_background(tmp_path):
    kept = (np.arange(48) < 20)[None, :, None]
    alpha = np.broadcast_to(kept * np.uint8(255), (32, 48, 1))
    cut = write_image(tmp_path / "cut.png", np.dstack([RGB, alpha]))
    np.testing.assert_array_equal(read_image(cut), np.where(kept, RGB, 255))
    assert differs(cut)
    assert not differs(write_image(tmp_path / "white.png", np.dstack([read_image(cut), alpha])))
    assert not differs(write_image(tmp_path / "opaque.png", np.dstack([RGB, np.full_like(GREY, 255)])))
    assert not differs(write_image(tmp_path / "ink.png", np.dstack([0 * RGB, alpha])))


@pytest.mark.parametrize("turns", [0, 1])
def test_an_iphone_photo_is_read_upright(tmp_path, turns):
    pixels = picture(size=(96, 64))
    path = write_heic(tmp_path / "IMG_1.HEIC", pixels, turns)
    assert error(read_image(path), np.rot90(pixels, turns)).mean() < 4 and differs(path)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_float_colour_is_read(tmp_path, dtype, planar):
    values = (RGB / 255).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(values, 2, 0) if planar else values, photometric="rgb")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), RGB)
    assert differs(tmp_path / "a.tif")


@pytest.mark.parametrize("options", [{}, {"planarconfig": "contig"}])
def test_many_bands_are_named(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((32, 48, 13), np.uint16), photometric="minisblack", **options)
    with pytest.raises(UnreadableFileError, match="13 bands"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("trailer", [b"", bytes(300), b"SEFH a maker's own record SEFT"])
def test_a_jpeg_needs_its_rows_and_not_its_end_marker(tmp_path, options, trailer):
    whole, path = jpeg_bytes(picture(size=(160, 128)), **options), tmp_path / "a.jpg"
    path.write_bytes(whole + trailer)
    expected = read_image(path)
    assert not differs(path)
    path.write_bytes(whole[:-2] + trailer)
    np.testing.assert_array_equal(read_image(path), expected)
    assert trailer or differs(path)
    path.write_bytes(whole[: 3 * len(whole) // 4] + trailer)
    with pytest.raises(UnreadableFileError, match="truncated"):
        read_image(path)


@pytest.mark.parametrize("dng", [False, True])
def test_a_raw_file_is_not_taken_for_its_thumbnail(tmp_path, dng):
    with pytest.raises(UnreadableFileError, match="camera raw"):
        read_image(path := write_raw(tmp_path / "a.tif", RGB, dng=dng))
    assert differs(path)


@pytest.mark.parametrize("kind", ["mjpeg", "multipart", "dav", "264", "ts"])
def test_a_recorders_export_gives_every_frame(tmp_path, kind):
    path, stills = tmp_path / f"a.{kind}", list(map(jpeg_bytes, numbered_frames(16)))
    if kind == "mjpeg":
        path.write_bytes(b"".join(stills))
    elif kind == "multipart":
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
        path.write_bytes(b"".join(head % len(still) + still + b"\r\n" for still in stills))
    elif kind == "dav":
        write_dav(path, 16)
    else:
        whole = write_video(tmp_path / ("b.ts" if kind == "ts" else "b.h264"), 16)
        assert not differs(whole, stills=False)
        path.write_bytes(whole.read_bytes() + b"recorded by camera 7" * (kind == "ts"))
    assert frame_numbers(read_clip(path, 16)) == list(range(16))
    assert differs(path, stills=False) == (kind != "264")


def test_ycgco_video_has_its_colours(tmp_path):
    red, green, blue = np.moveaxis(RGB.astype(float), 2, 0)
    planes = [(red + 2 * green + blue) / 4, (2 * green - red - blue) / 4 + 128, (red - blue) / 2 + 128]
    path = write_planes(tmp_path / "a.mkv", [np.rint(planes).astype(np.uint8)], "yuv444p", colorspace=8, color_range=2)
    assert error(read_clip(path, 1)[0], RGB).max() <= 2 and differs(path, stills=False)


def test_flow_beside_the_frames_is_not_sampled(tmp_path):
    for number, pixels in enumerate(numbered_frames(6)):
        for series in ("img", "flow_x", "flow_y"):
            write_image(tmp_path / f"{series}_{number:05}.png", pixels if series == "img" else GREY)
    assert frame_numbers(read_clip(tmp_path, 6)) == list(range(6))
    for file in tmp_path.glob("flow_x*"):
        file.rename(file.with_name(file.name.replace("flow_x", "left")))
    with pytest.raises(UnreadableFileError, match=r"several series.*img_\*\.png, left_\*\.png"):
        read_clip(tmp_path)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("record", [b"", b"\0\0\x30\x0a\x10\0\0\0MotionPhoto_Data"])
def test_a_motion_photo_is_its_still_with_or_without_an_end_marker(tmp_path, options, record):
    whole, path = jpeg_bytes(picture(size=(160, 128)), **options), tmp_path / "a.jpg"
    path.write_bytes(whole)
    expected, video = read_image(path), record + write_video(tmp_path / "a.mp4", seed=0).read_bytes()
    for still in (whole, whole[:-2]):
        path.write_bytes(still + video)
        np.testing.assert_array_equal(read_image(path), expected)
        np.testing.assert_array_equal(read_clip(path, 1)[0], expected)
        assert differs(path, release="0.2") == (still != whole)
    path.write_bytes(whole[:-40] + video)
    with pytest.raises(UnreadableFileError, match="truncated"):
        read_image(path)
