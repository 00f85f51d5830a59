"""Whether a video file is shorter than its container says. FFmpeg plays such a file to the cut and reports nothing."""

import os
from typing import BinaryIO

import av
from av.container import InputContainer
from av.video.stream import VideoStream

_RIFF_SIZE_UNKNOWN = 0xFFFFFFFF
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_TS_PACKET_SIZES = (188, 192, 204)
_TS_SYNC, _TS_BYTES, _TS_WINDOW = 0x47, 188, 1 << 16
_ZERO_TAIL_BYTES, _SLACK_SECONDS = 512, 0.5


def is_truncated(file: BinaryIO, stream: VideoStream) -> bool:
    """Leaves the file's position as it was, since FFmpeg is reading it too."""
    position, size = file.tell(), os.fstat(file.fileno()).st_size
    try:
        match stream.container.format.name.split(",")[0]:
            case "mov":
                return any(entry.pos + entry.size > size for entry in stream.index_entries)
            case "avi":
                return _riff_end(file) > size
            case "matroska":
                return _matroska_end(file) > size
            case "asf":
                return _asf_end(file) > size
            case "mpegts":
                return has_trailer(file) and _ends_inside_a_packet(file, size)
        return False
    finally:
        file.seek(position)


def has_trailer(file: BinaryIO) -> bool:
    """Whether a transport stream's length is no whole number of packets."""
    return all(os.fstat(file.fileno()).st_size % packet for packet in _TS_PACKET_SIZES)


def stops_early(file: BinaryIO, container: InputContainer, last: av.Packet) -> bool:
    """Whether the last packet is cut, or is where a download stopped in a file that was made at its full size."""
    if last.is_corrupt:
        return True
    size = os.fstat(file.fileno()).st_size
    if last.pts is None or any(os.pread(file.fileno(), _ZERO_TAIL_BYTES, max(size - _ZERO_TAIL_BYTES, 0))):
        return False
    # Zeros alone may be padding, and a wrong duration alone is common.
    end = float((last.pts + (last.duration or 0)) * last.time_base)
    return end + _SLACK_SECONDS < (container.duration or 0) / av.time_base


def _ends_inside_a_packet(file: BinaryIO, size: int) -> bool:
    """Whether a transport stream ends in the start of a packet, and not in bytes that a recorder added."""
    file.seek(max(size - _TS_WINDOW, 0))
    tail = file.read()
    for start in range(max(len(tail) - _TS_BYTES + 1, 0), len(tail)):
        for step in _TS_PACKET_SIZES:
            headers = [tail[at : at + 3] for at in range(start, -1, -step)]
            if len(headers) > 2 and all(header[0] == _TS_SYNC for header in headers[:8]):
                # A trailer may start with the sync byte too, but hardly with the number of a stream.
                last, *earlier = (int.from_bytes(header[1:]) & 0x1FFF for header in headers)
                return len(headers[0]) < 3 or last in earlier
    return False


def _riff_end(file: BinaryIO) -> int:
    """An AVI of more than a gigabyte is several RIFF chunks in a row."""
    start = end = 0
    file.seek(0)
    while file.read(4) == b"RIFF" and (length := int.from_bytes(file.read(4), "little")) != _RIFF_SIZE_UNKNOWN:
        end = start + 8 + length
        start = file.seek(end + length % 2)
    return end


def _matroska_end(file: BinaryIO) -> int:
    """The end of the second element, the segment; 0 where a live recorder left its length open."""
    end = 0
    for _ in range(2):
        file.seek(end + 4)
        field = file.read(8).ljust(8, b"\0")
        width = min(9 - field[0].bit_length(), 8)  # the first set bit gives the field's own width in bytes
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(field[:width]) & unknown
        if length == unknown:
            return 0
        end += 4 + width + length
    return end


def _asf_end(file: BinaryIO) -> int:
    file.seek(0)
    _, _, properties = file.read(1 << 16).partition(_ASF_FILE_PROPERTIES)
    broadcast = int.from_bytes(properties[72:76], "little") & 1  # a broadcast's size field means nothing
    return 0 if broadcast else int.from_bytes(properties[24:32], "little")
