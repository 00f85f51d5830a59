"""Pictures in other colour spaces than sRGB, computed from the standards' own numbers."""

import av
import numpy as np
from imagecodecs import cms_profile

D65, D50 = (0.3127, 0.3290), (0.3457, 0.3585)
SRGB, BT2020 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06), (0.708, 0.292, 0.170, 0.797, 0.131, 0.046)
# Primaries, white point and gamma; None is sRGB's curve.
SPACES = {
    "p3": ((0.68, 0.32, 0.265, 0.69, 0.15, 0.06), D65, None),
    "adobe": ((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), D65, 563 / 256),
    "prophoto": ((0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), D50, 1.8),
}
PQ, HLG = 16, 18
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_LUMA = np.array([0.2627, 0.6780, 0.0593])


def _xyz(x, y):
    return np.array([x / y, 1, (1 - x - y) / y])


def _to_xyz(primaries, white):
    columns = np.stack([_xyz(*primaries[n : n + 2]) for n in (0, 2, 4)], axis=1)
    return columns * np.linalg.solve(columns, _xyz(*white))


def _from_srgb(primaries, white=D65):
    adapted = np.linalg.inv(_BRADFORD) @ np.diag(_BRADFORD @ _xyz(*white) / (_BRADFORD @ _xyz(*D65))) @ _BRADFORD
    return np.linalg.inv(_to_xyz(primaries, white)) @ adapted @ _to_xyz(SRGB, D65)


def srgb_light(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def in_space(pixels, name):
    """sRGB pixels as this space stores them, from 0 to 1."""
    primaries, white, gamma = SPACES[name]
    light = (srgb_light(pixels / 255) @ _from_srgb(primaries, white).T).clip(0, 1)
    if gamma:
        return light ** (1 / gamma)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def profile_of(primaries, white, gamma):
    curve = {"gamma": gamma} if gamma else {"transferfunction": srgb_light(np.linspace(0, 1, 1024)).astype("f4")}
    with_luminance = [value for n in (0, 2, 4) for value in (*primaries[n : n + 2], 1)]
    return cms_profile("rgb", whitepoint=(*white, 1), primaries=with_luminance, **curve)


def hdr_signal(pixels, transfer, white=203):
    """Ordinary video in BT.2100's signal, with its white at this many cd/m², as ITU-R BT.2408 maps it."""
    light = white * (pixels / 255) ** 2.4 @ _from_srgb(BT2020).T
    if transfer == PQ:
        power = (light / 10_000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    scene = light / 1000 * np.maximum(light @ _LUMA / 1000, 1e-9)[..., None] ** (-1 / 6)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper).clip(0, 1)


def write_hdr(path, frames, transfer, white=203):
    """Lossless 10-bit video with BT.2100's tags."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 10, {"qp": "0", "preset": "ultrafast", "threads": "1"})
        (stream.height, stream.width), codec = frames[0].shape[:2], stream.codec_context
        stream.pix_fmt = "yuv420p10le"
        codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range = 9, 9, transfer, 1
        for pixels in frames:
            signal = hdr_signal(pixels, transfer, white)
            luma = signal @ _LUMA
            chroma = (signal[..., [2, 0]] - luma[..., None]) / (1.8814, 1.4746)
            chroma = chroma.reshape(stream.height // 2, 2, -1, 2, 2).mean(axis=(1, 3))
            frame = av.VideoFrame(stream.width, stream.height, stream.pix_fmt)
            for plane, values in zip(
                frame.planes, (64 + 876 * luma, *np.moveaxis(512 + 896 * chroma, 2, 0)), strict=True
            ):
                plane.update(np.pad(np.rint(values), ((0, 0), (0, plane.line_size // 2 - plane.width))).astype("<u2"))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
