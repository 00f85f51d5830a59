"""What a file is, by its first bytes."""

import re
from pathlib import Path

from framewake.errors import UnreadableFileError

RAW = "it is a camera raw file; export it as JPEG or TIFF"
# Pillow knows more formats, and hands some of them to other programs.
IMAGE_FORMATS = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM",
    "PPM": rb"P[1-6f]\s",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "WEBP": rb"RIFF.{4}WEBP",
    "AVIF": rb".{4}ftyp(avi[fs]|m[is]f1.{4}(.{4}){0,6}avi[fs])",
    "HEIF": rb".{4}ftyp(he[iv][cxms]|m[is]f1)",
}
# Canon's three, Olympus, Panasonic, Phase One, Fujifilm, Sigma, Minolta. Others write a TIFF, which tiff.py tells.
_RAW_FORMATS = (
    rb"II\*\x00.{4}CR\x02|.{6}HEAPCCDR|.{4}ftypcrx |IIR[OS]|MMOR|IIU\x00|II\*\x00.{4}IIII|FUJIFILM|FOVb|\x00MRM"
)
_SIGNATURES = {name: re.compile(pattern, re.DOTALL) for name, pattern in {"RAW": _RAW_FORMATS, **IMAGE_FORMATS}.items()}


def image_format(head: bytes) -> str | None:
    """A key of IMAGE_FORMATS, "RAW", or None for anything else."""
    return next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None)


def required_format(path: Path, head: bytes) -> str:
    name = image_format(head)
    if name is None or name == "RAW":
        raise UnreadableFileError(path, RAW if name else f"it is not an image ({', '.join(IMAGE_FORMATS)})")
    return name
