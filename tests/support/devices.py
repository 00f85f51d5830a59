"""Synthetic files in the formats that phones, cameras and recorders write."""

import io
import struct

import av
import numpy as np
import tifffile
from PIL import Image

from support.media import write_video


def _box(kind, *parts, version=None):
    body = b"".join(parts) if version is None else bytes([version, 0, 0, 0]) + b"".join(parts)
    return struct.pack(">I", 8 + len(body)) + kind + body


def write_heic(path, pixels, quarter_turns=0):
    """One HEVC picture, to be shown after this many turns to the left."""
    movie = write_video(
        path.with_suffix(".mp4"), [pixels], codec="libx265", options={"x265-params": "qp=4:bframes=0:log-level=0"}
    )
    with av.open(movie) as container:
        settings, coded = container.streams.video[0].codec_context.extradata, bytes(next(container.demux()))
    movie.unlink()
    properties = (
        _box(b"hvcC", settings),
        _box(b"ispe", struct.pack(">II", pixels.shape[1], pixels.shape[0]), version=0),
        _box(b"colr", b"nclx", struct.pack(">HHHB", 1, 13, 6, 0)),
        _box(b"irot", bytes([quarter_turns])),
    )
    links = _box(b"ipma", struct.pack(">IH5B", 1, 1, 4, 0x81, 2, 3, 0x84), version=0)

    def head(offset):
        return _box(b"ftyp", b"heic\0\0\0\0mif1heic") + _box(
            b"meta",
            _box(b"hdlr", bytes(4), b"pict", bytes(13), version=0),
            _box(b"pitm", b"\0\1", version=0),
            _box(b"iloc", struct.pack(">BBHHHHII", 0x44, 0, 1, 1, 0, 1, offset, len(coded)), version=0),
            _box(b"iinf", b"\0\1", _box(b"infe", b"\0\1\0\0hvc1\0", version=2), version=0),
            _box(b"iprp", _box(b"ipco", *properties), links),
            version=0,
        )

    path.write_bytes(head(len(head(0)) + 8) + _box(b"mdat", coded))
    return path


def write_dav(path, frames):
    """H.264 in a Dahua recorder's container."""
    bare = write_video(path.with_suffix(".h264"), frames, options={"bf": "0"})
    with av.open(bare) as container, path.open("wb") as file:
        for number, packet in enumerate(packet for packet in container.demux() if packet.size):
            extension = bytes([0x80, 0, 6, 4, 0x81, 0, 2, 10])  # 48 x 32 pixels; H.264 at 10 frames a second
            length, kind = 24 + len(extension) + packet.size + 8, 0xFD if packet.is_keyframe else 0xFC
            head = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, 0x50420000, 100 * number, len(extension))
            file.write(head + extension + bytes(packet) + struct.pack("<4sI", b"dhav", length))
    bare.unlink()
    return path


def jpeg_bytes(pixels, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=95, **options)
    return buffer.getvalue()


def write_raw(path, thumbnail, *, dng):
    """A thumbnail first, and the sensor's mosaic below it."""
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(thumbnail, subifds=1, subfiletype=1, extratags=[(50706, "B", 4, (1, 4, 0, 0))] * dng)
        tiff.write(np.ones((64, 96), np.uint16), photometric="cfa")
    return path
