"""Fixed pictures to try a backbone on. A user's pictures would make each stored row depend on the others."""

from importlib.resources import files

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from framewake.recipe import BackboneInfo

_PICTURES = ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "camera.png", "ihc.png")


def calibration_pictures() -> list[np.ndarray]:
    """(H, W, 3) uint8 each, from scikit-image's wheel. Its own reader takes a second to import."""
    return [np.array(Image.open(str(files("skimage") / "data" / name)).convert("RGB")) for name in _PICTURES]


def calibration_pixels(info: BackboneInfo) -> Tensor:
    """(6, 3, *info.shape), normalised."""
    coloured = (torch.tensor(picture).permute(2, 0, 1)[None] / 255 for picture in calibration_pictures())
    pixels = torch.cat(
        [functional.interpolate(picture, info.shape, mode="bilinear", antialias=True) for picture in coloured]
    )
    mean, std = torch.tensor([info.mean, info.std])[..., None, None]
    return (pixels - mean) / std
