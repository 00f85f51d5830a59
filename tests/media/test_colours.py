"""A picture in any colour space reads as its sRGB original."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from imagecodecs import cms_profile
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from framewake import read_clip, read_image
from framewake.media.in_memory import decode_picture
from framewake.media.masks import read_mask
from framewake.media.requests import ImageRequest
from support.colours import D65, HLG, PQ, SPACES, SRGB, hdr_signal, in_space, profile_of, write_hdr
from support.devices import write_heic
from support.media import picture, write_frame_folder, write_image

RGB = picture(size=(96, 64))


def error(pixels, expected=RGB):
    return np.abs(pixels.astype(int) - expected).mean()


def stored(space):
    return np.rint(255 * in_space(RGB, space)).astype(np.uint8)


def write_in(space, path, **options):
    return write_image(path, stored(space), icc_profile=profile_of(*SPACES[space]), **options)


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp", ".avif"])
def test_a_profile_is_applied(tmp_path, space, suffix):
    options = {".jpg": {"quality": 100, "subsampling": 0}, ".webp": {"lossless": True}}
    options[".avif"] = {"quality": 100, "subsampling": "4:4:4", "speed": 10}
    assert error(stored(space)) > 4
    assert error(read_image(write_in(space, tmp_path / f"a{suffix}", **options.get(suffix, {})))) < 1.5


def test_a_profile_is_applied_to_16_bits_palettes_and_what_is_transparent(tmp_path):
    profile = profile_of(*SPACES["prophoto"])
    tifffile.imwrite(tmp_path / "a.tif", (65535 * in_space(RGB, "prophoto")).astype(np.uint16), iccprofile=profile)
    assert error(read_image(tmp_path / "a.tif")) < 1.5
    kept = np.broadcast_to(np.arange(96) < 40, (64, 96))
    cut = write_image(tmp_path / "a.png", np.dstack([stored("prophoto"), kept * np.uint8(255)]), icc_profile=profile)
    assert error(read_image(cut), np.where(kept[..., None], RGB, 255)) < 1
    Image.fromarray(stored("prophoto")).quantize().save(tmp_path / "b.png", icc_profile=profile)
    assert error(read_image(tmp_path / "b.png")) < 5 < error(stored("prophoto"))


def test_a_grey_profile_is_applied_but_not_to_a_mask(tmp_path):
    linear = write_image(tmp_path / "a.png", np.uint8([[0, 55, 255]]), icc_profile=cms_profile("gray", gamma=1.0))
    assert read_image(linear)[0, :, 0].tolist() == [0, 128, 255]
    mask = write_image(tmp_path / "b.png", np.eye(4, dtype=np.uint8), icc_profile=cms_profile("gray", gamma=2.2))
    np.testing.assert_array_equal(read_mask(mask, 4, still=True)[0][0], np.eye(4))


def test_profiles_that_pillow_does_not_parse_are_applied(tmp_path):
    profile, path = profile_of(*SPACES["prophoto"]), tmp_path / "a"
    rows = stored("prophoto")[::-1, :, ::-1].tobytes()
    header = struct.pack("<IiiHH40x4s52xII4x", 124, 96, 64, 1, 24, b"DEBM", 124 + len(rows), len(profile))
    path.write_bytes(struct.pack("<2s8xI", b"BM", 138) + header + rows + profile)
    assert error(read_image(path)) < 1.5

    gif = write_image(path, stored("prophoto"), format="GIF").read_bytes()
    blocks = b"".join(bytes([len(part := profile[n : n + 255])]) + part for n in range(0, len(profile), 255))
    path.write_bytes(gif[: 13 + 768] + b"\x21\xff\x0bICCRGBG1012" + blocks + b"\0" + gif[13 + 768 :])
    assert error(read_image(path)) < 5

    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.IFD.Interop] = {ExifTags.Interop.InteropIndex: "R03"}
    assert (
        error(read_image(write_image(path, stored("adobe"), format="JPEG", quality=100, subsampling=0, exif=exif)))
        < 1.5
    )


def test_display_p3_by_its_code_numbers_is_converted(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([12, 13, 0, 1]))
    assert error(read_image(write_image(tmp_path / "a.png", stored("p3"), pnginfo=chunks))) < 1.5
    avif = write_image(tmp_path / "a.avif", stored("p3"), quality=100, subsampling="4:4:4", speed=10)
    for path in (avif, write_heic(tmp_path / "a.heic", stored("p3"))):
        as_srgb = error(read_image(path))
        path.write_bytes(path.read_bytes().replace(b"nclx\0\1", b"nclx\0\x0c"))
        assert error(read_image(path)) < as_srgb - 2


def test_pictures_in_memory_and_frames_are_converted_too(tmp_path):
    path = write_in("prophoto", write_frame_folder(tmp_path, [RGB]) / "2.png")
    with Image.open(path) as unread, Image.open(path) as loaded:
        for item in (path.read_bytes(), unread, loaded.copy()):
            np.testing.assert_array_equal(decode_picture(item, ImageRequest(Path("a"))).pixels[0], read_image(path))
        np.testing.assert_array_equal(loaded, stored("prophoto"))
    assert error(read_clip(tmp_path, 2)[1]) < 1.5


@pytest.mark.parametrize(
    "profile",
    [
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        profile_of(SRGB, D65, None),
        cms_profile("gray", gamma=1.0),
        profile_of(*SPACES["p3"])[:200],
        b"words",
    ],
    ids=["srgb", "srgb-as-a-table", "for-grey", "truncated", "no-profile"],
)
def test_a_profile_that_is_srgb_or_unusable_changes_nothing(tmp_path, profile):
    np.testing.assert_array_equal(read_image(write_image(tmp_path / "a.png", RGB, icc_profile=profile)), RGB)


@pytest.mark.parametrize("transfer", [HLG, pytest.param(PQ, marks=pytest.mark.slow)])
def test_hdr_video_reads_as_its_original_and_keeps_its_highlights(tmp_path, transfer):
    assert error(255 * hdr_signal(RGB, transfer)) > 15
    assert error(read_clip(write_hdr(tmp_path / "a.mp4", [RGB] * 2, transfer), 1)[0]) < 3
    ramp = np.broadcast_to(np.uint8([130, 160, 200, 255]).repeat(8)[:, None], (16, 32, 3))  # 200 to 1,000 cd/m²
    bright = read_clip(write_hdr(tmp_path / "b.mp4", [ramp] * 2, transfer, white=1000), 1)[0, 8, 4::8, 1].astype(int)
    assert bright[0] > 225 and (np.diff(bright) > 0).all()


@pytest.mark.parametrize("still", [True, False])
def test_a_profile_does_not_erase_a_mask_of_ones(tmp_path, still):
    marked = np.arange(16 * 16).reshape(16, 16) < 64
    path = write_image(tmp_path / "1.png", marked.astype(np.uint8), icc_profile=cms_profile("gray", gamma=2.2))
    assert not read_image(path).any()
    np.testing.assert_array_equal(read_mask(path if still else tmp_path, 16, still=still)[0], [marked])
