"""Fixed pictures to try a backbone on. A user's pictures would make each stored row depend on the others."""

import torch
from skimage import data
from torch import Tensor
from torch.nn import functional

from framewake.recipe import BackboneInfo

_PICTURES = ("astronaut", "chelsea", "coffee", "rocket", "camera", "immunohistochemistry")  # in scikit-image's wheel


def calibration_pixels(info: BackboneInfo) -> Tensor:
    """(6, 3, *info.shape), normalised."""
    pictures = (torch.tensor(getattr(data, name)()) for name in _PICTURES)
    coloured = (torch.atleast_3d(picture).expand(-1, -1, 3).permute(2, 0, 1)[None] / 255 for picture in pictures)
    pixels = torch.cat(
        [functional.interpolate(picture, info.shape, mode="bilinear", antialias=True) for picture in coloured]
    )
    mean, std = torch.tensor([info.mean, info.std])[..., None, None]
    return (pixels - mean) / std
