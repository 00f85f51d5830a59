"""Converts colours to sRGB, which backbones were trained on, from the colour space that a file declares.

A file declares one with an ICC profile, or with the code numbers of ITU-T H.273, as videos do.
"""

import io
import re
import struct
import warnings
from contextlib import suppress
from functools import cache, lru_cache
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFilter

_BT709, _SRGB_CURVE, _PQ, _HLG = 1, 13, 16, 18
_WIDE_PRIMARIES = (9, 11, 12)  # BT.2020, DCI-P3, Display P3
# By transfer function: the signal at half the light of reference white, and at reference white (ITU-R BT.2408).
_HDR_SIGNALS = {_PQ: (0.51, 0.58), _HLG: (0.63, 0.75)}
_LATTICE = 65  # points along each axis of a colour table
_UNSEEN = 2  # grey levels; the many copies of sRGB's own profile differ by this much
_HEAD_BYTES = 1 << 16
_BANDS = {"RGB": "RGB", "RGBA": "RGB", "RGBX": "RGB", "P": "RGB", "L": "L", "LA": "L", "CMYK": "CMYK"}
_PROFILE_SPACES = {"RGB": b"RGB ", "L": b"GRAY", "CMYK": b"CMYK"}


class ColourCodes(NamedTuple):
    primaries: int
    transfer: int

    @property
    def need_conversion(self) -> bool:
        """HDR and wide gamuts do. The colour spaces of ordinary video are taken for sRGB."""
        return self.transfer in _HDR_SIGNALS or self.primaries in _WIDE_PRIMARIES


Profile = bytes | ColourCodes | None


def declared_profile(image: Image.Image, file: BinaryIO | None = None) -> Profile:
    """What an image's header says of its colours. `file` gives the parts of it that Pillow does not parse."""
    if file and image.format in ("PNG", "AVIF", "BMP", "GIF"):
        position = file.tell()
        found = _unparsed_profile(image, file)
        file.seek(position)
        if found:
            return found
    if isinstance(profile := image.info.get("icc_profile"), bytes) and profile:
        return profile
    if codes := image.info.get("nclx_profile"):
        return ColourCodes(codes["color_primaries"], codes["transfer_characteristics"])
    return _adobe_rgb() if _is_marked_adobe_rgb(image) else None


def changes_colours(profile: Profile, mode: str) -> bool:
    """Whether `in_srgb` changes pictures of this Pillow mode. A profile that is damaged or does not fit is ignored."""
    if isinstance(profile, ColourCodes):
        return profile.need_conversion and _BANDS.get(mode) == "RGB"
    return profile is not None and mode in _BANDS and _transform(profile, _BANDS[mode]) is not None


def in_srgb(image: Image.Image, profile: Profile) -> Image.Image:
    """An 8-bit image in sRGB, with its transparency. The one that is given stays as it is."""
    if profile is None or not changes_colours(profile, image.mode):
        return image
    bands = _BANDS[image.mode]
    with_alpha = image.convert("RGBA") if image.has_transparency_data else None
    colours = image if image.mode == bands else (with_alpha or image).convert(bands)
    if isinstance(profile, ColourCodes):
        converted = colours.filter(_colour_table(profile))
    else:
        transform = _transform(profile, bands)
        assert transform is not None
        converted = transform.apply(colours)
    if with_alpha:
        converted.putalpha(with_alpha.getchannel("A"))
    return converted


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the profile is unusable, or is sRGB in effect."""
    if profile[16:20] != _PROFILE_SPACES[mode]:
        return None
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    bands = Image.getmodebands(mode)
    # Colours at the edge of the gamut are left out, since rounding in a profile's primaries shows most there.
    levels = np.linspace(32, 224, 7).astype(np.uint8)
    colours = np.stack(np.meshgrid(*[levels] * bands), axis=-1).reshape(-1, bands)
    greys = np.arange(256, dtype=np.uint8)[:, None].repeat(bands, axis=1)
    probe = Image.frombytes(mode, (len(colours) + len(greys), 1), colours.tobytes() + greys.tobytes())
    change = np.abs(np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB")))
    return transform if change.max() > _UNSEEN else None


@cache
def _colour_table(codes: ColourCodes) -> ImageFilter.Color3DLUT:
    """FFmpeg's conversion of a lattice of colours.

    FFmpeg takes seconds to prepare a conversion, and does so again for each frame size. This table serves all sizes.
    """
    import av

    levels = np.linspace(0, 1, _LATTICE)
    if is_hdr := codes.transfer in _HDR_SIGNALS:
        # FFmpeg would clip all that is brighter than reference white, so highlights are first bent under it.
        knee, white = _HDR_SIGNALS[codes.transfer]
        over = (levels - knee).clip(min=0) / (white - knee)
        levels = np.minimum(levels, knee) + (white - knee) * over / np.hypot(1, over)
    lattice = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)  # red changes fastest
    frame = av.VideoFrame.from_ndarray(np.rint(65535 * lattice).astype(np.uint16).reshape(-1, _LATTICE, 3), "rgb48le")
    # HDR that names no primaries has BT.2020's. Without HDR only the primaries change, under sRGB's curve.
    frame.color_primaries = codes.primaries if codes.primaries in (_BT709, *_WIDE_PRIMARIES) else _WIDE_PRIMARIES[0]
    frame.color_trc = codes.transfer if is_hdr else _SRGB_CURVE
    curve = _BT709 if is_hdr else _SRGB_CURVE
    converted = frame.reformat(format="rgb48le", dst_color_trc=curve, dst_color_primaries=_BT709, threads=1)
    return ImageFilter.Color3DLUT(_LATTICE, converted.to_ndarray().reshape(-1, 3).astype(np.float32) / 65535)


def _unparsed_profile(image: Image.Image, file: BinaryIO) -> Profile:
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    if image.format == "PNG" and (codes := re.search(rb"(?s)\0\0\0\x04cICP(..)", head.partition(b"IDAT")[0])):
        return ColourCodes(*codes[1])  # it outranks an ICC profile
    if image.format == "AVIF" and "icc_profile" not in image.info:
        codes = re.search(rb"(?s)colrnclx(.{4})", head)
        return ColourCodes(*struct.unpack(">HH", codes[1])) if codes else None
    if image.format == "BMP" and head[14] == 124 and head[70:74] == b"DEBM":  # version 5, with a profile embedded
        offset, size = struct.unpack_from("<II", head, 126)
        file.seek(14 + offset)
        return file.read(min(size, 1 << 24))
    if image.format == "GIF" and (start := head.find(b"\x21\xff\x0bICCRGBG1012")) >= 0:
        file.seek(start + 14)
        return b"".join(iter(lambda: file.read(int.from_bytes(file.read(1))), b""))
    return None


def _is_marked_adobe_rgb(image: Image.Image) -> bool:
    """Cameras that are set to Adobe RGB embed no profile, and say so in EXIF."""
    if b"R03\0" not in image.info.get("exif", b""):
        return False
    with suppress(SyntaxError, ValueError, KeyError, struct.error), warnings.catch_warnings(action="ignore"):
        return bool(image.getexif().get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03")
    return False


@cache
def _adobe_rgb() -> bytes:
    from imagecodecs import cms_profile

    return cms_profile("adobergb")
