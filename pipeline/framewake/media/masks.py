"""Reading the mask of an anomaly."""

from pathlib import Path

import numpy as np
from PIL import Image

from framewake.media.pictures import Resizer
from framewake.media.readers import folder_frames, read_image
from framewake.media.sampling import open_video


def read_mask(path: Path, side: int, *, still: bool) -> tuple[np.ndarray, float]:
    """Whether each pixel is anomalous, squeezed to `(frames, side, side)`, and the pictures' aspect ratio."""
    if still:
        pictures = iter([read_image(path)])
    else:
        upright = Resizer(None, "bilinear")
        pictures = (upright(picture()) for _, picture in open_video(path, folder_frames(path), lambda: None).frames())
    masks, aspect = [], 1.0
    for pixels in pictures:
        grey, aspect = pixels.max(axis=2), pixels.shape[1] / pixels.shape[0]
        # Masks count from 1 by kind of fault, or are white with the blur and noise of a lossy format.
        marked = grey > (grey.max() // 2 if grey.max() > 31 else 0)
        masks.append(
            np.asarray(Image.fromarray(marked * np.uint8(255)).resize((side, side), Image.Resampling.BOX)) > 127
        )
    return np.stack(masks), aspect
