"""How fast each patch of a video moves, by block matching between stored frames."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from framewake.extract.crops import framed
from framewake.media.requests import Frames
from framewake.recipe import Recipe, Strided

_CELL = 7  # pixels that a patch is resized to, and the farthest that it is followed
_PULL = 0.15  # grey levels a pixel of distance, so that a plain surface stays where it is
_LEAST_GAIN = 2.0  # grey levels by which moving must explain a patch better than staying


class SpeedMeter:
    """Remembers a video's last stored frame from one piece to the next. Nothing moves in a video's first frame."""

    def __init__(self, upload: Callable[[Tensor], Tensor]) -> None:
        self._upload, self._last = upload, dict[Recipe, Tensor]()

    def measure(self, frames: Frames, recipe: Recipe) -> np.ndarray:
        """`(n, rows, columns)`, with zeros for the frames that were decoded for another store."""
        assert isinstance(recipe.sampling, Strided)
        speeds = np.zeros((len(frames.frame), *recipe.backbone.speed_grid), np.float32)
        if len(own := np.flatnonzero(frames.frame % recipe.sampling.stride == 0)):
            pixels = self._upload(framed(frames.pixels[own], recipe))
            pixels = torch.cat([self._last[recipe] if frames.first else pixels[:1], pixels])
            speeds[own], self._last[recipe] = patch_speeds(pixels, recipe.backbone.speed_grid).cpu(), pixels[-1:]
        return speeds


def patch_speeds(frames: Tensor, grid: tuple[int, int]) -> Tensor:
    """Consecutive frames `(n + 1, 3, H, W)` uint8 → `(n, rows, columns)`, in patches from the frame before."""
    shape = (_CELL * grid[0], _CELL * grid[1])
    grey = functional.interpolate(frames.float().mean(dim=1, keepdim=True), shape, mode="area")
    now, before = grey[1:], functional.pad(grey[:-1], (_CELL,) * 4, mode="replicate")
    offsets = range(2 * _CELL + 1)
    errors = torch.cat(
        [
            functional.avg_pool2d((now - before[..., y : y + shape[0], x : x + shape[1]]).abs_(), _CELL)
            for y in offsets
            for x in offsets
        ],
        dim=1,
    )
    steps = torch.arange(-_CELL, _CELL + 1.0, device=frames.device)
    distances = torch.hypot(steps[:, None], steps).flatten()
    least, best = (errors + _PULL * distances[:, None, None]).min(dim=1)
    return distances[best] / _CELL * (errors[:, len(distances) // 2] - least > _LEAST_GAIN)
