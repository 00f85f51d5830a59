"""Answers a request: which frames are taken, and in what pieces they come."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from framewake.errors import FramewakeError
from framewake.media import jpeg, limits
from framewake.media.faults import head_of, image_format, opened
from framewake.media.image_videos import Animation, FrameFolder
from framewake.media.images import load_picture
from framewake.media.pictures import ASSUMED_RATE, Resizer, Video
from framewake.media.requests import ClipRequest, Frames, ImageRequest, Request, StrideRequest, ValueRange
from framewake.media.unchanged import if_unchanged

_PIECE_FRAMES, _PIECE_BYTES = 32, 32 << 20
_RATE_FRAMES = 30

FrameFiles = Sequence[Path] | None  # a folder's frames; None for a file
Alive = Callable[[], None]  # called as work advances, so that a long file is not taken for a hung one


def answer(request: Request, files: FrameFiles, alive: Alive = lambda: None) -> Iterator[Frames]:
    return if_unchanged(_pieces(request, files, alive), request.path, files, request.content, alive)


def _pieces(request: Request, files: FrameFiles, alive: Alive) -> Iterator[Frames]:
    if isinstance(request, ImageRequest):
        resize = Resizer(request.short_side, request.interpolation, request.squeeze)
        picture = load_picture(request.path, request.short_side, request.value_range)
        yield _piece([(resize(picture), 0, 0.0)], 0, last=True)
        return
    video = open_video(request.path, files, alive, request.short_side, request.value_range)
    if isinstance(request, ClipRequest):
        yield _clip(video, request)
    elif isinstance(request, StrideRequest):
        yield from _strided(video, request)


def count(path: Path, files: FrameFiles, content: str | None, alive: Alive) -> Iterator[int]:
    """The number of frames, as a single answer. They are decoded only where the file leaves it in doubt."""

    def counted() -> Iterator[int]:
        video = open_video(path, files, alive)
        yield video.certain_length() or sum(1 for _ in video.frames())

    return if_unchanged(counted(), path, files, content, alive)


def frame_rate(path: Path, files: FrameFiles, _content: None, alive: Alive) -> Iterator[float]:
    """Frames a second at the video's start, as a single answer."""
    times = [time for time, _ in islice(open_video(path, files, alive).frames(), _RATE_FRAMES)]
    yield (len(times) - 1) / float(np.ptp(times)) if times and np.ptp(times) else ASSUMED_RATE


def refuse(error: FramewakeError, _: Alive) -> Iterator[Frames]:
    """Raises an error that was found before decoding, so that it comes in order with the other answers."""
    raise error


def open_video(
    path: Path, files: FrameFiles, alive: Alive, short_side: int | None = None, value_range: ValueRange | None = None
) -> Video:
    if files is not None:
        return FrameFolder(path, value_range, alive, files, short_side)
    with opened(path) as file:
        name = image_format(head_of(file))
        is_mjpeg = name == "JPEG" and jpeg.is_stream(file)
    if name and not is_mjpeg:
        return Animation(path, value_range, alive)
    from framewake.media.videos import VideoFile  # only here, so that reading images never loads FFmpeg

    return VideoFile(path, alive, value_range)


def _clip(video: Video, request: ClipRequest) -> Frames:
    expected = video.expected_length()
    clip, length = _segment_centres(video, request, expected)
    return clip if length == expected else _segment_centres(video, request, length)[0]


def _segment_centres(video: Video, request: ClipRequest, expected: int) -> tuple[Frames, int]:
    """The clip as it is if the video has `expected` frames, and the number that it does have."""
    wanted = (2 * np.arange(request.frames) + 1) * expected // (2 * request.frames)
    resize = Resizer(request.short_side, request.interpolation, request.squeeze)
    clip, times = np.empty(0, np.uint8), np.zeros(request.frames)
    filled = length = 0
    for time, picture in video.frames():
        if filled < request.frames and wanted[filled] == length:
            pixels = resize(picture())
            if not filled:
                clip = _empty_clip(request, pixels)
            stop = int(np.searchsorted(wanted, length, side="right"))
            clip[filled:stop], times[filled:stop], filled = pixels, time, stop
        length += 1
    return Frames(clip, wanted, times), length


def _empty_clip(request: ClipRequest, pixels: np.ndarray) -> np.ndarray:
    if request.frames * pixels.nbytes > limits.MAX_CLIP_BYTES:
        raise FramewakeError(
            f"{request.frames:,} frames of {request.path} are over the limit of {limits.MAX_CLIP_BYTES >> 30} GiB "
            "for one clip. Ask for fewer frames."
        )
    return np.empty((request.frames, *pixels.shape), np.uint8)


def _strided(video: Video, request: StrideRequest) -> Iterator[Frames]:
    video.expected_length()  # refuses a truncated or overlong video before any of it is encoded
    resize = Resizer(request.short_side, request.interpolation, request.squeeze)
    samples: list[tuple[np.ndarray, int, float]] = []
    first = 0
    for number, (time, picture) in islice(enumerate(video.frames()), 0, None, request.stride):
        # A full piece waits for the next sample, which shows that it is not the last.
        if len(samples) == _PIECE_FRAMES or (samples and len(samples) * samples[0][0].nbytes >= _PIECE_BYTES):
            yield _piece(samples, first, last=False)
            first, samples = first + len(samples), []
        samples.append((resize(picture()), number, time))
    yield _piece(samples, first, last=True)


def _piece(samples: list[tuple[np.ndarray, int, float]], first: int, *, last: bool) -> Frames:
    pixels, numbers, times = zip(*samples, strict=True)
    return Frames(np.stack(pixels), np.array(numbers, np.int64), np.array(times, np.float64), first, last)
