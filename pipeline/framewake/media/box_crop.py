"""Cutting a box out of a photo."""

from pathlib import Path

from PIL import Image


def save_box(photo: Path, box: tuple[float, float, float, float], side: int, target: Path) -> None:
    """Save the box as a square JPEG. It is left, top, right and bottom, as shares of the stored pixels."""
    with Image.open(photo) as image:
        left, top, right, bottom = (round(at * length) for at, length in zip(box, image.size * 2, strict=True))
        cut = image.convert("RGB").crop((left, top, right, bottom))
    cut.resize((side, side), Image.Resampling.LANCZOS).save(target, "JPEG", quality=95)
