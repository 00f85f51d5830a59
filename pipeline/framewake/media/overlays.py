"""Heat maps drawn over pictures, and short clips cut from videos."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from framewake.files import replacing
from framewake.media.pictures import Resizer
from framewake.media.readers import video_at
from framewake.media.requests import ValueRange

_LONGEST_SIDE = 1024
# The one colour scale. A level is a score less the threshold, in units of the threshold.
_LEVELS = (-0.15, 0.0, 0.5, 2.0)
_COLOURS = np.array([[255, 235, 60], [255, 235, 60], [255, 120, 0], [220, 0, 0]], np.float32)
_OPACITIES = (0.0, 0.4, 0.55, 0.65)
_PROMINENCE = (0.25, 0.5)  # of the way from a map's median to its peak, over which the colour fades in
_NARROWEST_CAPTION = 200  # pixels
_PAPER, _INK, _ALARM_INK = (255, 255, 255), (30, 30, 30), (190, 0, 0)


def shrunk(pixels: np.ndarray, side: int = _LONGEST_SIDE) -> np.ndarray:
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    return np.asarray(image)


def video_frames(
    path: Path, wanted: set[int], value_range: ValueRange | None = None
) -> Iterator[tuple[int, np.ndarray]]:
    """These frames, numbered from 0, in one pass."""
    video, upright = video_at(path, None, value_range), Resizer(None, "bilinear")
    for number, (_, picture) in enumerate(islice(video.frames(), max(wanted, default=-1) + 1)):
        if number in wanted:
            yield number, shrunk(upright(picture()))


def with_heat(pixels: np.ndarray, heat: np.ndarray, strength: float) -> np.ndarray:
    """The picture, coloured by `heat` `(H, W)` if it raises an alarm. Where `heat` is NaN it is dimmed.

    `strength` is its score in units of the threshold. A map is smoother than the patches that gave the score, so it is
    stretched until its peak has that strength.
    """
    drawn = pixels.astype(np.float32)
    if strength >= 1:
        peak = float(np.nanmax(heat))
        stretched = heat * strength / peak if peak > 0 else heat - peak + strength
        # A gross fault raises the scores of the whole picture, so only what stands out is coloured.
        usual = float(np.nanmedian(heat))
        prominence = np.nan_to_num((heat - usual) / (peak - usual)) if peak > usual else np.ones_like(heat)
        shown = np.interp(prominence, _PROMINENCE, (0, 1))[..., None]
        drawn += shown * (_tinted(drawn, np.nan_to_num(stretched) - 1) - drawn)
    return np.where(np.isnan(heat)[..., None], 0.5 * pixels, drawn).astype(np.uint8)


def with_caption(pixels: np.ndarray, score: float, threshold: float, *, scale: bool) -> np.ndarray:
    """The picture above a strip with its verdict and score and, with `scale`, the scores that the colours stand for."""
    zoom = -(-_NARROWEST_CAPTION // pixels.shape[1]) if max(pixels.shape) < _NARROWEST_CAPTION else 1
    picture = Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1))
    width = max(picture.width, _NARROWEST_CAPTION)
    line = max(width // 36, 11)
    font, margin, top = ImageFont.load_default(line), line // 2, picture.height
    page = Image.new("RGB", (width, top + (4 if scale else 2) * line), _PAPER)
    page.paste(picture)
    pen, is_alarm = ImageDraw.Draw(page), score >= threshold
    # Three digits, or as many as tell the two numbers apart.
    digits = next((n for n in range(3, 8) if f"{score:.{n}g}" != f"{threshold:.{n}g}"), 3)
    verdict = f"{'ALARM' if is_alarm else 'No alarm'}: score {score:.{digits}g}, threshold {threshold:.{digits}g}"
    pen.text((margin, top + line), verdict, _ALARM_INK if is_alarm else _INK, font, anchor="lm")
    if scale:
        levels = np.linspace(2 * _LEVELS[0], _LEVELS[-1], width - 2 * margin)
        bar = _tinted(np.full((2 * line // 3, len(levels), 3), 200, np.float32), levels[None])
        page.paste(Image.fromarray(bar.astype(np.uint8)), (margin, top + 7 * line // 4))
        for level, anchor in ((0, "mt"), (1, "mt"), (_LEVELS[-1], "rt")):
            x, y = margin + min(int(np.searchsorted(levels, level)), len(levels) - 1), top + 7 * line // 4
            pen.line((x, y, x, y + line - 2), _INK)
            pen.text((x, y + line), f"{threshold + level * (abs(threshold) or 1):.3g}", _INK, font, anchor=anchor)
    return np.asarray(page)


def _tinted(pixels: np.ndarray, levels: np.ndarray) -> np.ndarray:
    colours = np.stack([np.interp(levels, _LEVELS, band) for band in _COLOURS.T], axis=-1)
    return np.asarray(pixels + np.interp(levels, _LEVELS, _OPACITIES)[..., None] * (colours - pixels))


def write_picture(path: Path, pixels: np.ndarray) -> None:
    with replacing(path, durable=False) as partial:
        Image.fromarray(pixels).save(partial, "PNG")


def write_clip(path: Path, frames: Iterable[np.ndarray], rate: int, options: dict[str, str] | None = None) -> None:
    """H.264 from uint8 frames. `options` are the encoder's."""
    import av

    with replacing(path) as partial, open(partial, "wb") as file, av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", rate, options or {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        for number, pixels in enumerate(frames):
            if not number:  # H.264 takes even sides
                stream.height, stream.width = (side + side % 2 for side in pixels.shape[:2])
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            container.mux(stream.encode(frame.reformat(stream.width, stream.height, "yuv420p", threads=1)))
        container.mux(stream.encode())
