"""Which files are media, and the order of a folder's frames."""

import os
import re
from collections import defaultdict
from pathlib import Path

from framewake.errors import UnreadableFileError

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
    | {".heic", ".heif", ".hif"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts"}
    | {".webm", ".wmv", ".dv", ".h264", ".hevc", ".ivf", ".mxf", ".nut", ".rm", ".y4m"}
    | {".264", ".265", ".h265", ".avc", ".dav", ".ifv", ".mjpeg", ".mjpg", ".asf", ".m2t", ".m2v", ".vob"}
    | {".3g2", ".divx", ".f4v", ".qt", ".rmvb"}
)
# These are not items: most lie beside the JPEG that the camera made of them.
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".kdc", ".mrw", ".nef", ".nrw", ".orf", ".pef"}
    | {".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
# Words that mark a series of frames as computed from the pictures beside it.
_DERIVED = re.compile(r"flow|depth|mask|label|(?<![a-z])(x|y|u|v|gt|seg)(?![a-z])")
_JUNK = frozenset({"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "lost+found"})
_DIGITS = re.compile(r"([0-9]+)")


def suffix(name: str) -> str:
    """The extension in lower case, with its dot."""
    return os.path.splitext(name)[1].lower()


def is_media(name: str) -> bool:
    return (ending := suffix(name)) in IMAGE_SUFFIXES or ending in VIDEO_SUFFIXES


def is_animation(path: Path) -> bool:
    """Whether a WebP, AVIF or PNG file holds an animation, which its first bytes tell."""
    if suffix(path.name) not in (".webp", ".avif", ".png") or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        head = file.read(4096)
    if head[8:16] == b"WEBPVP8X":
        return bool(int.from_bytes(head[20:21]) & 2)
    if head[4:8] == b"ftyp":
        return b"avis" in head[8 : int.from_bytes(head[:4])]
    return head.startswith(b"\x89PNG") and b"acTL" in head.partition(b"IDAT")[0]


def is_video_file(path: Path) -> bool:
    return suffix(path.name) in VIDEO_SUFFIXES or is_animation(path)


def is_junk(name: str) -> bool:
    """Whether a file or folder is hidden, or was left by a system or a tool."""
    return name.startswith(".") or name.lower() in _JUNK


def natural_key(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2.jpg` before `10.jpg`."""
    parts = _DIGITS.split(name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def frame_files(folder: Path) -> list[Path]:
    """The images directly inside a folder, in natural order, without the flow or masks that accompany them.

    Raises UnreadableFileError where several series cover the same frames, and none is plainly the pictures.
    """
    names = [name for name in os.listdir(folder) if suffix(name) in IMAGE_SUFFIXES and not is_junk(name)]
    series: dict[str, list[str]] = defaultdict(list)
    for name in names:
        series[_DIGITS.sub("*", name.lower())].append(name)
    if parallel := _parallel(series):
        pictures = [pattern for pattern in parallel if not _DERIVED.search(pattern)]
        if len(pictures) != 1:
            raise UnreadableFileError(
                folder, f"it holds several series of frames ({', '.join(parallel[:5])}); keep one in each folder"
            )
        names = [
            name for pattern in series if pattern not in parallel or pattern in pictures for name in series[pattern]
        ]
    return [folder / name for name in sorted(names, key=natural_key)]


def _parallel(series: dict[str, list[str]]) -> list[str]:
    """The series that share most of their numbers with the longest one, if any does."""
    if len(series) < 2:
        return []
    numbers = {
        pattern: {tuple(map(int, _DIGITS.findall(name))) for name in names} for pattern, names in sorted(series.items())
    }
    longest = max(numbers.values(), key=len)
    found = [pattern for pattern, own in numbers.items() if 2 * len(own & longest) >= len(longest) > 1]
    return found if len(found) > 1 else []
