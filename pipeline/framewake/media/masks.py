"""Reading the mask of an anomaly."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from framewake.media.faults import decoding
from framewake.media.image_videos import ImageVideo
from framewake.media.images import load_raster
from framewake.media.pictures import Resizer
from framewake.media.readers import video_at


def read_mask(path: Path, side: int, *, still: bool) -> tuple[np.ndarray, float]:
    """Whether each pixel is anomalous, squeezed to `(frames, side, side)`, and the pictures' aspect ratio.

    Colour profiles are ignored, as they would move the small numbers that mark kinds of fault.
    """
    upright = Resizer(None, "bilinear")
    if still:
        with decoding(path):
            pictures = iter([upright(replace(load_raster(path, None), profile=None).picture(None))])
    else:
        video = video_at(path)
        video = replace(video, uses_profiles=False) if isinstance(video, ImageVideo) else video
        pictures = (upright(picture()) for _, picture in video.frames())
    masks, aspect = [], 1.0
    for pixels in pictures:
        grey, aspect = pixels.max(axis=2), pixels.shape[1] / pixels.shape[0]
        # Masks count from 1 by kind of fault, or are white with the blur and noise of a lossy format.
        marked = grey > (grey.max() // 2 if grey.max() > 31 else 0)
        squeezed = Image.fromarray(marked * np.uint8(255)).resize((side, side), Image.Resampling.BOX)
        masks.append(np.asarray(squeezed) > 127)
    return np.stack(masks), aspect
