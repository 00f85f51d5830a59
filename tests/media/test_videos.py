import struct
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from framewake import FramewakeError, read_clip
from framewake.errors import UnreadableFileError
from framewake.media import limits, videos
from framewake.media.readers import folder_frames
from framewake.media.requests import ClipRequest, StrideRequest
from framewake.media.sampling import answer, count
from support.media import (
    frame_numbers,
    numbered_frames,
    picture,
    truncate,
    write_frame_folder,
    write_image,
    write_video,
)

SUFFIXES = [".mp4", ".mov", ".mkv", ".webm", ".avi", ".ts", ".m2ts", ".flv", ".wmv", ".mpg"]


def pieces(request):
    return list(answer(request, folder_frames(request.path)))


def length(path):
    return next(count(path, folder_frames(path), None, lambda: None))


def noise(frames):
    return np.random.default_rng(0).integers(256, size=(frames, 32, 48, 3), dtype=np.uint8)


def packets(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_clip_is_the_centres_of_equal_segments(tmp_path, suffix):
    path = write_video(tmp_path / f"a{suffix}", 40, rate=25)
    (clip,) = pieces(ClipRequest(path, frames=4))
    assert frame_numbers(clip.pixels) == clip.frame.tolist() == [5, 15, 25, 35]
    np.testing.assert_allclose(clip.time, [0.2, 0.6, 1.0, 1.4], atol=1e-3)
    assert length(path) == 40


def test_the_public_reader_gives_eight_rgb_frames(tmp_path):
    clip = read_clip(str(write_video(tmp_path / "a.mp4", [picture()] * 9)))
    assert clip.shape == (8, 32, 48, 3) and clip.dtype == np.uint8
    assert np.abs(clip - picture().astype(int)).mean() < 4


@pytest.mark.parametrize(("frames", "expected"), [(1, [0] * 8), (3, [0, 0, 0, 1, 1, 2, 2, 2]), (8, list(range(8)))])
def test_a_short_video_repeats_its_frames_in_order(tmp_path, frames, expected):
    assert frame_numbers(read_clip(write_video(tmp_path / "a.mp4", frames))) == expected


@pytest.mark.parametrize("frames", [0, -1, 2.5, "8", 10**12])
def test_a_bad_frame_count_is_refused(tmp_path, frames):
    with pytest.raises(FramewakeError, match="whole number"):
        read_clip(tmp_path / "a.mp4", frames)


@pytest.mark.parametrize("claimed", [0, 5, 300])
def test_the_headers_frame_count_is_not_believed(tmp_path, claimed):
    path = write_video(tmp_path / "a.avi", 20)
    content = path.read_bytes()
    overwrite(path, content.index(b"avih") + 24, struct.pack("<I", claimed))
    overwrite(path, content.index(b"strh") + 40, struct.pack("<I", claimed))
    with av.open(str(path)) as container:
        assert container.streams.video[0].frames == claimed
    assert frame_numbers(read_clip(path, 4)) == [2, 7, 12, 17]


def test_dropped_frames_in_an_avi_are_not_counted(tmp_path):
    path = write_video(tmp_path / "a.avi", 6, times=[0, 0.1, 0.2, 0.5, 0.6, 0.9])
    (clip,) = pieces(ClipRequest(path, frames=6))
    assert frame_numbers(clip.pixels) == list(range(6))
    np.testing.assert_allclose(clip.time, [0, 0.1, 0.2, 0.5, 0.6, 0.9], atol=1e-3)


def test_a_live_recording_with_no_length_is_read(tmp_path):
    assert frame_numbers(read_clip(write_video(tmp_path / "a.webm", 20, muxer={"live": "1"}), 2)) == [5, 15]


def test_a_video_cut_between_key_frames_is_sampled_from_what_decodes(tmp_path):
    whole = write_video(tmp_path / "whole.mkv", 30, options={"g": "10", "bf": "0", "sc_threshold": "0"})
    with av.open(str(whole)) as source, av.open(str(tmp_path / "cut.ts"), "w") as cut:
        stream = cut.add_stream_from_template(source.streams.video[0])
        for packet in list(source.demux())[4:-1]:
            packet.stream = stream
            cut.mux(packet)
    assert len(packets(tmp_path / "cut.ts")) == 26
    assert frame_numbers(read_clip(tmp_path / "cut.ts", 4)) == [12, 17, 22, 27]
    assert length(tmp_path / "cut.ts") == 20


def test_frames_that_an_edit_list_hides_stay_hidden(tmp_path):
    path = write_video(tmp_path / "a.mp4", 12, times=[(number - 4) / 10 for number in range(12)])
    assert frame_numbers(read_clip(path, 8)) == list(range(4, 12))


def test_a_clip_is_decoded_once_and_only_its_frames_are_converted(tmp_path, monkeypatch):
    calls = []
    for name in ("_decode", "_picture"):
        real = getattr(videos.VideoFile, name)
        monkeypatch.setattr(videos.VideoFile, name, lambda *a, name=name, real=real: calls.append(name) or real(*a))
    read_clip(write_video(tmp_path / "a.mp4", 40), 3)
    assert calls == ["_decode", "_picture", "_picture", "_picture"]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
def test_a_variable_frame_rate_keeps_true_timestamps(tmp_path, suffix):
    times = [0, 0.04, 0.08, 0.5, 0.51, 0.52, 2.0, 2.25, 2.3, 7.0]
    path = write_video(tmp_path / f"a{suffix}", 10, times=times)
    (piece,) = pieces(StrideRequest(path, stride=3))
    assert frame_numbers(piece.pixels) == [0, 3, 6, 9]
    np.testing.assert_allclose(piece.time, times[::3], atol=1e-3)


def test_a_bare_stream_is_timed_by_its_rate(tmp_path):
    (piece,) = pieces(StrideRequest(write_video(tmp_path / "a.h264", 6, rate=10), stride=2))
    assert frame_numbers(piece.pixels) == [0, 2, 4]
    np.testing.assert_allclose(piece.time, [0, 0.2, 0.4], atol=1e-3)


@pytest.mark.parametrize("suffix", [".mov", ".mkv"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_a_rotation_tag_turns_exactly_once(tmp_path, quarters, mirrored, suffix):
    def tag(stream):
        stream.set_display_rotation(90 * quarters, hflip=mirrored)

    path = write_video(tmp_path / f"a{suffix}", [picture()] * 2, prepare=lambda _: tag)
    turned = np.rot90(picture(), quarters)
    expected = turned[:, ::-1] if mirrored else turned
    assert np.abs(read_clip(path, 2) - expected.astype(int)).mean() < 4
    assert pieces(ClipRequest(path, 16, frames=1))[0].pixels.shape[1:3] == ((24, 16) if quarters % 2 else (16, 24))
    for height, width in (16, 16), (12, 28):
        squeezed = np.asarray(Image.fromarray(expected).resize((width, height), Image.Resampling.BICUBIC)).astype(int)
        (clip,) = pieces(ClipRequest(path, 16, frames=1, squeeze=(height, width)))
        assert clip.pixels.shape == (1, height, width, 3) and np.abs(clip.pixels - squeezed).mean() < 4


def test_an_iphones_portrait_matrix_turns_clockwise(tmp_path):
    path = write_video(tmp_path / "a.mov", [picture()])
    matrix = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 32 << 16, 0, 1 << 30)
    overwrite(path, path.read_bytes().index(b"tkhd") + 44, matrix)
    assert np.abs(read_clip(path, 1)[0] - np.rot90(picture(), -1).astype(int)).mean() < 4


@pytest.mark.parametrize(("degrees", "shape"), [(0, (32, 64)), (90, (64, 32))])
def test_pixels_that_are_not_square_are_made_so(tmp_path, degrees, shape):
    def tag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(degrees)

    clip = read_clip(write_video(tmp_path / "a.mp4", [picture()], prepare=lambda _: tag), 1)
    assert clip.shape[1:3] == shape
    assert np.abs(clip[0] - np.rot90(picture(size=(64, 32)), degrees // 90).astype(int)).mean() < 4


@pytest.mark.parametrize(
    ("codec", "pixel_format", "options"),
    [
        ("libx264", "yuv420p10le", {}),
        ("libx264", "yuv444p", {}),
        ("libx264", "yuv420p", {"flags": "+ildct+ilme"}),
        ("mjpeg", "yuvj420p", {}),
        ("ffv1", "bgra", {}),
    ],
)
def test_pixel_formats_give_the_same_picture(tmp_path, codec, pixel_format, options):
    def choose(stream):
        stream.pix_fmt = pixel_format

    path = write_video(tmp_path / "a.mkv", [picture()] * 2, codec=codec, options=options, prepare=lambda _: choose)
    assert np.abs(read_clip(path, 2) - picture().astype(int)).mean() < 5


def test_the_colour_matrix_of_hd_video_is_honoured(tmp_path):
    planes = np.concatenate([np.full(size, level, np.uint8) for size, level in [(1536, 63), (384, 102), (384, 240)]])
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, {"colorspace": "bt709", "qp": "0"}, width=48, height=32)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes.reshape(48, 48), "yuv420p")) + stream.encode())
    np.testing.assert_allclose(read_clip(tmp_path / "a.mp4", 1)[0, 16, 24], [255, 0, 0], atol=3)  # BT.601 gives 233


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mp4"])
def test_metadata_that_is_not_utf8_is_harmless(tmp_path, suffix):
    path = write_video(tmp_path / f"a{suffix}", 4, prepare=lambda container: container.metadata.update(title="XXXX"))
    overwrite(path, path.read_bytes().index(b"XXXX"), b"\xe9\xff\xfe\xe9")
    assert frame_numbers(read_clip(path, 4)) == [0, 1, 2, 3]


def add_sound(container):
    sound = container.add_stream("aac", 8000, layout="mono")
    silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
    silence.sample_rate, silence.pts = 8000, 0
    return lambda _: container.mux(sound.encode(silence) + sound.encode())


def add_cover(container, disposition=av.stream.Disposition.attached_pic):
    cover = container.add_stream("mjpeg", 10, width=96, height=96, pix_fmt="yuvj420p")
    cover.disposition = disposition
    art = av.VideoFrame.from_ndarray(picture(size=(96, 96)), "rgb24")
    return lambda _: container.mux(cover.encode(art) + cover.encode())


@pytest.mark.parametrize(
    ("suffix", "prepare"),
    [(".mp4", add_sound), (".mkv", add_sound), (".mp4", add_cover), (".mov", lambda c: add_cover(c, 0))],
)
def test_sound_and_cover_art_in_front_are_passed_over(tmp_path, suffix, prepare):
    assert frame_numbers(read_clip(write_video(tmp_path / f"a{suffix}", 4, prepare=prepare), 4)) == [0, 1, 2, 3]


def test_a_song_with_a_cover_is_no_video(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        for write in (add_sound(container), add_cover(container)):
            write(None)
    with pytest.raises(UnreadableFileError, match="no video stream"):
        read_clip(tmp_path / "a.mp4")


@pytest.mark.parametrize("short_side", [None, 16])
def test_a_change_of_resolution_keeps_the_first_size(tmp_path, short_side):
    parts = [write_video(tmp_path / f"{n}.h264", numbered_frames(3, (48 * n, 32 * n))) for n in (1, 2)]
    (tmp_path / "a.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    (piece,) = pieces(StrideRequest(tmp_path / "a.h264", short_side, stride=1))
    assert piece.pixels.shape[1:3] == ((16, 24) if short_side else (32, 48))
    assert frame_numbers(piece.pixels) == [0, 1, 2, 0, 1, 2]


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_an_animation_is_a_clip(tmp_path, suffix):
    first, *others = numbered_frames(6)
    path = tmp_path / f"a{suffix}"
    durations = [100, 50, 300, 20, 100, 100]
    write_image(path, first, save_all=True, append_images=list(map(Image.fromarray, others)), duration=durations)
    (clip,) = pieces(ClipRequest(path, frames=3))
    assert frame_numbers(clip.pixels) == [1, 3, 5]
    np.testing.assert_allclose(clip.time, [0.1, 0.45, 0.57])
    with pytest.raises(UnreadableFileError, match="truncated"):
        read_clip(truncate(path, 0.7))


def test_a_folder_of_frames_is_read_in_natural_order_without_junk(tmp_path):
    folder = write_frame_folder(tmp_path / "clip [1].mp4", numbered_frames(12))
    for junk in (".DS_Store", "._3.png", "Thumbs.db", "notes.txt", ".ipynb_checkpoints/1.png", "__MACOSX/2.png"):
        (folder / junk).parent.mkdir(exist_ok=True)
        (folder / junk).write_bytes(b"junk")
    assert frame_numbers(read_clip(folder, 12)) == list(range(12))
    assert length(folder) == 12


def test_frames_of_another_shape_are_cropped_and_not_stretched(tmp_path):
    wide = picture(size=(96, 32))
    clip = read_clip(write_frame_folder(tmp_path, [picture(), wide]), 2)
    np.testing.assert_array_equal(clip[1], wide[:, 24:72])


def test_a_bad_frame_or_none_makes_a_folder_unreadable(tmp_path):
    with pytest.raises(UnreadableFileError, match="no frames"):
        read_clip(tmp_path)
    truncate(write_frame_folder(tmp_path, noise(3)) / "2.png")
    with pytest.raises(UnreadableFileError, match=r"frame 2\.png: .*truncated") as caught:
        read_clip(tmp_path)
    assert caught.value.path == tmp_path


@pytest.mark.parametrize(("frames", "stride"), [(1, 4), (64, 2), (65, 2), (100, 1), (5, 9)])
def test_pieces_join_up_to_every_nth_frame(tmp_path, frames, stride):
    parts = pieces(StrideRequest(write_video(tmp_path / "a.mp4", frames), stride=stride, short_side=16))
    expected = list(range(0, frames, stride))
    assert frame_numbers(np.concatenate([part.pixels for part in parts])) == expected
    assert np.concatenate([part.frame for part in parts]).tolist() == expected
    assert [part.frame[0] for part in parts] == [part.first * stride for part in parts]
    assert [part.last for part in parts] == [False] * (len(parts) - 1) + [True]


def test_memory_does_not_grow_with_a_videos_length(tmp_path):
    peaks = []
    for frames in (100, 1000):
        path = write_video(tmp_path / "a.avi", frames)
        tracemalloc.start()
        assert sum(len(piece.frame) for piece in answer(StrideRequest(path, stride=1), None)) == frames
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("suffix", "muxer"),
    [
        *((suffix, {}) for suffix in SUFFIXES if suffix != ".mpg"),
        (".mp4", {"movflags": "faststart"}),
        (".mp4", {"movflags": "frag_keyframe+empty_moov"}),
    ],
)
@pytest.mark.parametrize("share", [0.31, 0.9])
def test_a_truncated_video_is_unreadable_and_not_shorter(tmp_path, suffix, muxer, share):
    path = write_video(tmp_path / f"a{suffix}", noise(30), muxer=muxer)
    assert length(path) == 30
    truncate(path, share)
    for read in (read_clip, length, lambda path: next(answer(StrideRequest(path, stride=1), None))):
        with pytest.raises(UnreadableFileError, match="truncated"):
            read(path)


@pytest.mark.parametrize(("suffix", "muxer"), [(".avi", {}), (".mkv", {}), (".mp4", {"movflags": "faststart"})])
def test_a_cut_between_two_frames_is_told_too(tmp_path, suffix, muxer):
    path = write_video(tmp_path / f"a{suffix}", noise(30), muxer=muxer)
    path.write_bytes(path.read_bytes()[: sum(packets(path)[20])])
    with pytest.raises(UnreadableFileError, match="truncated"):
        read_clip(path)


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".webm"])
def test_a_download_whose_second_half_is_zeros_is_unreadable(tmp_path, suffix):
    path = write_video(tmp_path / f"a{suffix}", noise(30), muxer={"movflags": "faststart"} if suffix == ".mp4" else {})
    size = path.stat().st_size
    overwrite(path, size // 2, bytes(size - size // 2))
    with pytest.raises(UnreadableFileError, match=r"damaged|truncated"):
        read_clip(path)


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv"])
def test_zeros_after_a_whole_video_are_padding(tmp_path, suffix):
    path = write_video(tmp_path / f"a{suffix}", 30)
    path.write_bytes(path.read_bytes() + bytes(4096))
    assert frame_numbers(read_clip(path, 3)) == [5, 15, 25]


def test_one_damaged_frame_costs_that_frame(tmp_path):
    path = write_video(tmp_path / "a.mp4", 10, options={"g": "1"})
    offset, size = packets(path)[4]
    overwrite(path, offset, b"\xff" * size)
    assert frame_numbers(read_clip(path, 9)) == [0, 1, 2, 3, 5, 6, 7, 8, 9]


def test_limits_on_videos(tmp_path, monkeypatch):
    path, folder = write_video(tmp_path / "a.mp4", 12), write_frame_folder(tmp_path / "a", numbered_frames(12))
    with pytest.raises(FramewakeError, match="4 GiB") as caught:
        read_clip(path, 1_000_000)
    assert not isinstance(caught.value, UnreadableFileError)  # the file is fine
    monkeypatch.setattr(limits, "MAX_FRAMES", 11)
    for video in (path, folder):
        with pytest.raises(UnreadableFileError, match="limit of 11 frames"):
            read_clip(video)


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".avi"])
def test_frames_that_are_too_large_are_refused(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_FRAME_PIXELS", 1000)
    with pytest.raises(UnreadableFileError, match="limit of 1,000"):
        read_clip(write_video(tmp_path / f"a{suffix}", 2))
