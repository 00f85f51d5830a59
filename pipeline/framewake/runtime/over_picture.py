"""Where a map over the backbone's input lies on the whole picture."""

from functools import lru_cache

import numpy as np

from framewake.recipe import Recipe


def over_picture(heat: np.ndarray, recipe: Recipe, aspect: float, shape: tuple[int, int]) -> np.ndarray:
    """A map over the backbone's input, drawn over a whole picture that is squeezed to `shape`. NaN is unseen."""
    height, width = (max(round(side * share), 1) for side, share in zip(shape, recipe.seen(aspect), strict=True))
    whole, top, left = np.full(shape, np.nan, np.float32), (shape[0] - height) // 2, (shape[1] - width) // 2
    down, across = _interpolation(heat.shape[0], height), _interpolation(heat.shape[1], width)
    whole[top : top + height, left : left + width] = down @ heat.astype(np.float32) @ across.T
    return whole


@lru_cache(maxsize=8)
def _interpolation(cells: int, pixels: int) -> np.ndarray:
    """`(pixels, cells)`, linear between the cells' centres."""
    places = ((np.arange(pixels) + 0.5) * cells / pixels - 0.5).clip(0, cells - 1)
    return np.maximum(1 - np.abs(places[:, None] - np.arange(cells)), 0).astype(np.float32)
