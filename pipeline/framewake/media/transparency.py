"""Puts a background behind what is transparent."""

import numpy as np
from PIL import Image, ImageChops

_NEARLY_WHITE = 224


def flattened(image: Image.Image) -> Image.Image:
    """An image of any 8-bit mode as RGB: on white, or on black where it would vanish on white."""
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    # Premultiplied grey converts only by way of plain grey.
    image = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
    colours, (*bands, alpha) = image.convert("RGB"), image.split()
    least, most = alpha.getextrema()
    if least == most:  # it holds no shape, and some programs leave it at zero
        return colours
    return Image.composite(
        colours, Image.new("RGB", image.size, "black" if _is_light(bands, alpha) else "white"), alpha
    )


def _is_light(bands: list[Image.Image], alpha: Image.Image) -> bool:
    ranges = np.array([band.getextrema() for band in bands])
    if (ranges[:, 0] == ranges[:, 1]).all():  # a drawing in one colour
        return bool(ranges.mean() >= 128)
    darkest = ImageChops.darker(ImageChops.darker(bands[0], bands[1]), bands[2])
    visible = darkest.histogram(alpha)
    return 2 * sum(visible[_NEARLY_WHITE:]) > sum(visible)
