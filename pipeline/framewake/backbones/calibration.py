"""Fixed pictures to try a backbone on. A user's pictures would make each stored row depend on the others."""

import numpy as np
import torch
from skimage import data
from torch import Tensor
from torch.nn import functional

from framewake.recipe import BackboneInfo

_PICTURES = ("astronaut", "chelsea", "coffee", "rocket", "camera", "immunohistochemistry")  # in scikit-image's wheel


def calibration_pictures() -> list[np.ndarray]:
    """(H, W, 3) uint8 each."""
    pictures = (np.atleast_3d(getattr(data, name)()) for name in _PICTURES)
    return [picture.repeat(3 // picture.shape[2], axis=2) for picture in pictures]


def calibration_pixels(info: BackboneInfo) -> Tensor:
    """(6, 3, *info.shape), normalised."""
    coloured = (torch.tensor(picture).permute(2, 0, 1)[None] / 255 for picture in calibration_pictures())
    pixels = torch.cat(
        [functional.interpolate(picture, info.shape, mode="bilinear", antialias=True) for picture in coloured]
    )
    mean, std = torch.tensor([info.mean, info.std])[..., None, None]
    return (pixels - mean) / std
