"""What FFmpeg decodes. Files are read from start to end: headers lie about lengths, and seeks land on wrong frames."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Interpolation, VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from framewake.errors import UnreadableFileError
from framewake.media import limits
from framewake.media.faults import head_of, image_format, opened
from framewake.media.levels import DeepValues, Spread, own_range
from framewake.media.pictures import ASSUMED_RATE, Picture, Turn
from framewake.media.profiles import ColourCodes, in_srgb
from framewake.media.requests import ValueRange
from framewake.media.truncation import is_truncated, stops_early

# Only containers that hold their own frames. Playlists and scripts would open other files, or the network.
_CONTAINERS = (
    "mov,avi,matroska,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,rm,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,dhav,ifv,mpjpeg"
)
_WHOLE_FRAME_CONTAINERS = ("mov", "matroska", "avi")  # a raw stream's packets may be fields, or lack a key frame
_TRIED_PACKETS = 16
_MAX_DAMAGED_SHARE = 0.05
_MAX_PIXEL_ASPECT = 4  # real formats stay under 3, so a tag past this is garbage
# By the signs of the display matrix's a, b, c and d, which send (x, y) to (ax + cy, bx + dy).
_MATRIX_TURNS = {
    (-1, 0, 0, 1): Turn.FLIP_LEFT_RIGHT,
    (-1, 0, 0, -1): Turn.ROTATE_180,
    (1, 0, 0, -1): Turn.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Turn.TRANSPOSE,
    (0, 1, -1, 0): Turn.ROTATE_270,
    (0, -1, -1, 0): Turn.TRANSVERSE,
    (0, -1, 1, 0): Turn.ROTATE_90,
}
# Matrix coefficients, as ITU-T H.273 numbers them.
_UNSPECIFIED, _RESERVED, _YCGCO, _BT2020 = 2, 3, 8, 9
# FFmpeg's scaler refuses these, so each has a stand-in. Numbers 10, 12 and 13 are near plain BT.2020.
RARE_MATRICES = {_RESERVED: _UNSPECIFIED, _YCGCO: _UNSPECIFIED, 10: _BT2020, 12: _BT2020, 13: _BT2020}
_FULL_RANGE = 2
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_FROM_YCGCO = np.array([[1, 1, 1], [-1, 1, -1], [1, 0, -1]], np.float32)  # rows: Y, Cg, Co; columns: R, G, B
_TRUNCATED = "it is truncated: the file ends before its video does"


@dataclass(frozen=True)
class VideoFile:
    path: Path
    alive: Callable[[], None]  # called for every packet that is read
    value_range: ValueRange | None = None

    def expected_length(self) -> int:
        """The number of packets, which is the number of frames in nearly every file."""
        length, last = 0, None
        with self.opened() as (file, container, stream):
            for packet in container.demux(stream):
                self.alive()
                if packet.size:
                    length += not packet.is_discard  # an edit list hides some
                    last = packet
                    limits.check_frames(self.path, length)
            if last is not None and stops_early(file, container, last):
                raise UnreadableFileError(self.path, _TRUNCATED)
        return length

    def certain_length(self) -> int | None:
        """The packets, if the codec has one for each frame and the video's start bears that out."""
        length = self.expected_length()
        with self.opened() as (_, container, stream):
            codec, packets = stream.codec_context, (packet for packet in container.demux(stream) if packet.size)
            if container.format.name.partition(",")[0] not in _WHOLE_FRAME_CONTAINERS or length <= 2 * _TRIED_PACKETS:
                return None
            try:
                frames = [frame for packet in islice(packets, _TRIED_PACKETS) for frame in codec.decode(packet)]
                frames += codec.decode(None)
            except av.FFmpegError:
                return None
            return length if len(frames) == _TRIED_PACKETS and not frames[0].interlaced_frame else None

    def frames(self) -> Iterator[tuple[float, Callable[[], Picture]]]:
        with self.opened() as (_, container, stream):
            start = (container.start_time or 0) / av.time_base
            step = 1 / float(stream.guessed_rate or ASSUMED_RATE)
            convert, time = None, -step
            for frame in self._decode(container, stream):
                convert = convert or partial(self._picture, VideoReformatter(), _turn(frame), _pixel_aspect(stream))
                stamp = frame.best_effort_timestamp
                time = time + step if stamp is None else float(stamp * (stream.time_base or 0)) - start
                yield time, partial(convert, frame)

    @cached_property
    def spread(self) -> Spread | None:
        """Of all frames, since a range for each would flicker. Only grey video of more than 8 bits has one."""
        with self.opened() as (_, container, stream):
            frames = self._decode(container, stream) if is_deep_grey(stream.format) else ()
            spreads = [_deep_values(frame).spread() for frame in frames if is_deep_grey(frame.format)]
        return Spread.of_all(spreads) if spreads else None

    def _decode(self, container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
        decoded = damaged = 0
        sized = stream.width > 0  # FFmpeg forgets a size that is over the limit
        for packet in container.demux(stream):
            self.alive()
            if not packet.size and packet.dts is not None:
                continue  # a dropped frame's empty packet, which a decoder takes for the end of the stream
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                damaged += decoded > 0  # a video that was cut between key frames starts with packets that fail
                continue
            decoded += len(frames)
            yield from frames
        if not decoded:
            cause = "" if sized else f"; they are damaged, or over the limit of {limits.MAX_FRAME_PIXELS:,} pixels"
            raise UnreadableFileError(self.path, f"none of its frames decodes{cause}")
        if damaged > max(1, _MAX_DAMAGED_SHARE * (decoded + damaged)):
            raise UnreadableFileError(self.path, f"{damaged:,} of its {decoded + damaged:,} frames are damaged")

    def _picture(
        self, reformatter: VideoReformatter, turn: Turn | None, aspect: float, frame: av.VideoFrame
    ) -> Picture:
        try:
            if is_deep_grey(frame.format):
                deep = _deep_values(frame)
                value_range = deep.range_under(self.value_range, lambda: own_range(self.spread or deep.spread()))
                image = Image.fromarray(deep.to_8_bits(value_range)).convert("RGB")
            else:
                codes = ColourCodes(frame.color_primaries, frame.color_trc)
                image = in_srgb(Image.fromarray(_to_rgb(frame, reformatter, codes)), codes)
        except av.FFmpegError as error:
            raise UnreadableFileError(self.path, f"its {frame.format.name} colours do not convert to RGB") from error
        return Picture(image, (max(round(frame.width * aspect), 1), frame.height), turn)

    @contextmanager
    def opened(self) -> Iterator[tuple[BinaryIO, InputContainer, VideoStream]]:
        # Opening a file decodes a little of it, so the limit is set here too.
        bounded = {"max_pixels": str(limits.MAX_FRAME_PIXELS), "threads": "1"}
        with opened(self.path) as file:
            # FFmpeg would take a short row of JPEGs for a still, and look for JPEGs in any damaged file.
            name = "mjpeg" if image_format(head_of(file)) == "JPEG" else None
            confined = {"format_whitelist": name or _CONTAINERS, "protocol_whitelist": "none"}
            try:
                container = av.open(file, "r", name, bounded, container_options=confined, metadata_errors="replace")
            except av.FFmpegError as error:
                raise UnreadableFileError(self.path, "it is not a video, or it is truncated or damaged") from error
            with container:
                stream = self._main_stream(container)
                limits.check_frames(self.path, len(stream.index_entries))
                if is_truncated(file, stream):
                    raise UnreadableFileError(self.path, _TRUNCATED)
                limits.check_pixels(self.path, stream.width, stream.height, limits.MAX_FRAME_PIXELS)
                stream.codec_context.options = bounded
                yield file, container, stream

    def _main_stream(self, container: InputContainer) -> VideoStream:
        stills = Disposition.attached_pic | Disposition.timed_thumbnails
        streams = [stream for stream in container.streams.video if not stream.disposition & stills]
        if not streams:
            raise UnreadableFileError(self.path, "it has no video stream")
        streams = [stream for stream in streams if stream.codec_context is not None]
        if not streams:
            raise UnreadableFileError(self.path, "FFmpeg has no decoder for its codec")
        # A cover that is not marked as one is a track of a single frame.
        return max(
            streams, key=lambda s: (s.frames != 1, bool(s.disposition & Disposition.default), s.width * s.height)
        )


def _turn(frame: av.VideoFrame) -> Turn | None:
    """The quarter turn or mirroring that is nearest to the frame's display matrix."""
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return None
    a, b, _, c, d, *_ = np.frombuffer(bytes(data), np.int32).tolist()
    nearest = (a, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)
    return _MATRIX_TURNS.get(tuple(np.sign(nearest).tolist()))


def _pixel_aspect(stream: VideoStream) -> float:
    aspect = float(stream.sample_aspect_ratio or 1)
    return aspect if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else 1.0


def is_deep_grey(pixels: av.VideoFormat | None) -> bool:
    """As thermal and scientific cameras record it."""
    return pixels is not None and pixels.name.startswith("gray") and pixels.components[0].bits > 8


def _deep_values(frame: av.VideoFrame) -> DeepValues:
    return DeepValues(frame.to_ndarray()[..., None])


def _to_rgb(frame: av.VideoFrame, reformatter: VideoReformatter, codes: ColourCodes) -> np.ndarray:
    """`(H, W, 3)` uint8, still in the frame's own primaries and transfer function."""
    matrix = frame.colorspace
    frame.colorspace = RARE_MATRICES.get(matrix, matrix)
    if matrix != _YCGCO or frame.format.is_rgb:
        # The conversion of HDR would magnify the bias of FFmpeg's fast rounding.
        flags = _EXACT if codes.need_conversion else None
        return reformatter.reformat(frame, format="rgb24", interpolation=flags, threads=1).to_ndarray()
    full = frame.color_range == _FULL_RANGE
    planes = reformatter.reformat(frame, format="yuvj444p" if full else "yuv444p", threads=1).to_ndarray()
    black, gain = ([0, 128, 128], [1, 1, 1]) if full else ([16, 128, 128], [255 / 219, 255 / 224, 255 / 224])
    values = (np.moveaxis(planes, 0, -1) - np.array(black, np.float32)) * np.array(gain, np.float32)
    return np.rint(values @ _FROM_YCGCO).clip(0, 255).astype(np.uint8)
