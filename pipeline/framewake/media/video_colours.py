"""From a video frame's own colours to RGB."""

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from framewake.media.levels import DeepValues
from framewake.media.profiles import ColourCodes

# Matrix coefficients, as ITU-T H.273 numbers them.
_UNSPECIFIED, _RESERVED, _YCGCO, _BT2020 = 2, 3, 8, 9
# FFmpeg's scaler refuses these. Numbers 10, 12 and 13 are near plain BT.2020.
_STAND_INS = {_RESERVED: _UNSPECIFIED, _YCGCO: _UNSPECIFIED, 10: _BT2020, 12: _BT2020, 13: _BT2020}
_FULL_RANGE = 2
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_FROM_YCGCO = np.array([[1, 1, 1], [-1, 1, -1], [1, 0, -1]], np.float32)  # rows: Y, Cg, Co; columns: R, G, B


def is_deep_grey(pixels: av.VideoFormat | None) -> bool:
    """As thermal and scientific cameras record it."""
    return pixels is not None and pixels.name.startswith("gray") and pixels.components[0].bits > 8


def has_rare_matrix(codec: av.VideoCodecContext) -> bool:
    return codec.colorspace in _STAND_INS


def deep_values(frame: av.VideoFrame) -> DeepValues:
    return DeepValues(frame.to_ndarray()[..., None])


def colour_codes(frame: av.VideoFrame) -> ColourCodes:
    return ColourCodes(frame.color_primaries, frame.color_trc)


def to_rgb(frame: av.VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
    """`(H, W, 3)` uint8, still in the frame's own primaries and transfer function."""
    matrix = frame.colorspace
    frame.colorspace = _STAND_INS.get(matrix, matrix)
    if matrix != _YCGCO or frame.format.is_rgb:
        # The conversion of HDR would magnify the bias of FFmpeg's fast rounding.
        flags = _EXACT if colour_codes(frame).need_conversion else None
        return reformatter.reformat(frame, format="rgb24", interpolation=flags, threads=1).to_ndarray()
    full = frame.color_range == _FULL_RANGE
    planes = reformatter.reformat(frame, format="yuvj444p" if full else "yuv444p", threads=1).to_ndarray()
    black, gain = ([0, 128, 128], [1, 1, 1]) if full else ([16, 128, 128], [255 / 219, 255 / 224, 255 / 224])
    values = (np.moveaxis(planes, 0, -1) - np.array(black, np.float32)) * np.array(gain, np.float32)
    return np.rint(values @ _FROM_YCGCO).clip(0, 255).astype(np.uint8)
