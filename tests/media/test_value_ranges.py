"""One range for a dataset's files of more than 8 bits."""

from pathlib import Path

import numpy as np
import pytest

from framewake import read_image
from framewake.media.in_memory import decode_picture
from framewake.media.levels import DeepValues
from framewake.media.requests import ImageRequest
from framewake.media.value_ranges import dataset_range, may_be_deep, still_spread, video_spread
from support.media import picture, write_frame_folder, write_image, write_video

GREY = picture()[..., 0]
TWELVE_BITS = (7.5, 4087.5, "integers")


def peaking(peak, floor=0, dtype=np.uint16):
    return (floor + (GREY - GREY.min()) / np.ptp(GREY) * (peak - floor)).astype(dtype)


def range_of(*pictures, previous=None):
    return dataset_range({str(n): DeepValues(each[..., None]).spread() for n, each in enumerate(pictures)}, previous)


def read(values, value_range):
    return decode_picture(values, ImageRequest(Path("a"), value_range=value_range)).pixels[0, ..., 0]


def with_defects(values):
    values = values.copy()
    values[3, 5] = values[20, 7] = values[9:12, 30:33] = 65535
    values[15, 15] = 0
    return values


def test_dark_and_bright_files_of_one_camera_read_as_their_8_bit_copies():
    dark, bright = peaking(1000), peaking(4000)
    assert range_of(dark, bright) == range_of(with_defects(dark), with_defects(bright)) == (TWELVE_BITS, [])
    for values in (dark, bright):
        np.testing.assert_array_equal(read(values, TWELVE_BITS), values >> 4)


@pytest.mark.parametrize("values", [peaking(1000), peaking(4000), peaking(7400, 7000)])
def test_hot_and_dead_pixels_change_no_other_pixel_of_a_lone_file(tmp_path, values):
    clean, faulty = (read_image(write_image(tmp_path / "a.png", each)) for each in (values, with_defects(values)))
    sound = values == with_defects(values)
    np.testing.assert_array_equal(faulty[sound], clean[sound])


def test_small_bright_objects_and_fine_patterns_are_no_defects():
    spots, stripes = np.full((200, 200), 100, np.uint16), np.zeros((32, 48), np.uint16)
    spots[50:54, 50:54] = stripes[::2] = 4000
    assert range_of(spots)[0] == range_of(stripes)[0] == TWELVE_BITS


def test_a_narrow_range_stays_until_files_leave_it():
    first, _ = range_of(peaking(7400, 7000), peaking(7800, 7200))
    assert first == (6900, 7900, "integers")
    assert range_of(peaking(7400, 6950), peaking(7850, 7200), previous=first) == (first, [])
    assert range_of(peaking(7400, 7000), peaking(8600, 7200), previous=first) == ((6800, 8800, "integers"), [])


def test_a_bit_depth_stays_without_its_bright_files_but_not_for_another_camera():
    assert range_of(peaking(1000), previous=TWELVE_BITS)[0] == TWELVE_BITS
    assert range_of(peaking(4000), previous=range_of(peaking(1000))[0])[0] == TWELVE_BITS
    assert range_of(peaking(4000), previous=range_of(peaking(60_000))[0])[0] == TWELVE_BITS


def test_one_odd_file_among_many_is_named_and_does_not_darken_the_others():
    assert range_of(*[peaking(4000)] * 20, peaking(60_000)) == (TWELVE_BITS, ["20"])


def test_files_on_a_scale_of_their_own_keep_it():
    widened, floats = GREY.astype(np.uint16) * 257, (GREY / 255).astype(np.float32)
    assert range_of(peaking(1000), peaking(4000), widened, floats) == (TWELVE_BITS, [])
    assert range_of(widened) == (None, [])
    for values in (widened, floats, GREY):
        np.testing.assert_array_equal(read(values, TWELVE_BITS), GREY)
    assert range_of(floats, floats / 20)[0] == (0, 1, "floats")


def test_only_deep_files_have_values_to_look_at(tmp_path):
    def asked(question, path):
        return next(question(path, sorted(path.iterdir()) if path.is_dir() else None, None, lambda: None))

    for name in ("a.jpg", "a.png", "a.tif"):
        assert may_be_deep(path := write_image(tmp_path / name)) == (name == "a.tif")
        assert asked(still_spread, path) is False
    for name in ("b.png", "b.tif", "b.pgm"):
        assert may_be_deep(path := write_image(tmp_path / name, peaking(4000)))
        assert asked(still_spread, path).high == 4000
    assert asked(video_spread, write_video(tmp_path / "a.mp4")) is False
    assert asked(video_spread, write_frame_folder(tmp_path / "plain", [GREY])) is False
    assert asked(video_spread, write_frame_folder(tmp_path / "deep", [peaking(1000), peaking(4000)])).high == 4000
