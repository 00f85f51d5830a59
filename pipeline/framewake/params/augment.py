"""Settings of the bank of augmentation schedules (SEQ eq. 1-3)."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, model_validator

from framewake.params.base import Section

# The `medium` and `strong` ranges. The `mild` ones are the fields' defaults.
_WIDER = {
    "zoom": (0.2, 0.2),
    "rotation": (30.0, 180.0),
    "shear": (0.2, 0.5),
    "translation": (0.1, 0.2),
    "brightness": (0.25, 0.3),
    "contrast": (0.25, 0.3),
    "saturation": (0.05, 0.05),
    "hue": (0.03, 0.05),
    "blur": (1.4, 2.0),
    "cutout": (0.25, 0.3),
}
_AUTHORS_BLUR = 3.15  # their σ of 20 to 30 in an 11 px kernel is a box filter, which has this deviation


class AugmentSettings(Section):
    """The schedules that turn a training image into trajectories. All keys but `schedules` are part of the recipe.

    A range that is left out comes from `strength`. Null or zero turns an operation off.
    """

    schedules: NonNegativeInt = 1
    """Schedules in the bank (K). Raising it encodes only the new ones."""
    steps: int = Field(default=3, ge=1, le=64)
    """Steps of a trajectory (τ)."""
    kind: Literal["paper", "authors_code"] = "paper"
    """`paper` moves every operation between two drawn values, the same for all images. `authors_code` draws for each
    image: a random crop, and operations of which one moves."""
    seed: NonNegativeInt = 0
    """Schedule k depends on this seed and k alone."""
    # Left out of dumps, so that a recipe holds the ranges themselves and equal ranges share a store.
    strength: Literal["mild", "medium", "strong"] | None = Field(default=None, exclude=True)
    """A named set of ranges. By default `mild` for `paper`, and `strong`, the authors' ranges, for `authors_code`."""
    flip: bool = True
    """Mirror the image from left to right, with a chance of one half."""
    zoom: float = Field(default=0.15, ge=0, le=0.75)
    """The image is scaled by 1 ± this."""
    rotation: float = Field(default=10.0, ge=0, le=180)
    """The image is turned by ± this many degrees."""
    shear: float = Field(default=0.05, ge=0, le=1)
    """Each row slides sideways by ± this times its distance from the middle row."""
    translation: float = Field(default=0.05, ge=0, le=0.5)
    """The image is moved by ± this share of its side, along each axis."""
    brightness: float = Field(default=0.15, ge=0, le=1)
    """Brightness is scaled by 1 ± this."""
    contrast: float = Field(default=0.15, ge=0, le=1)
    """Contrast is scaled by 1 ± this."""
    saturation: float = Field(default=0.05, ge=0, le=1)
    """Saturation is scaled by 1 ± this."""
    hue: float = Field(default=0.01, ge=0, le=0.5)
    """Hue is shifted by ± this share of the colour circle."""
    blur: float = Field(default=0.8, ge=0, le=16)
    """The largest σ of the Gaussian blur, in pixels of a 224 px image. It scales with the input size."""
    cutout: float = Field(default=0.15, ge=0, le=1)
    """The largest side of the black square, as a share of the image's side."""

    @model_validator(mode="before")
    @classmethod
    def _fill_ranges(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        strength = values.get("strength") or ("strong" if values.get("kind") == "authors_code" else "mild")
        named = {}
        if strength in ("medium", "strong"):
            named = {key: medium if strength == "medium" else strong for key, (medium, strong) in _WIDER.items()}
        if strength == "strong" and values.get("kind") == "authors_code":
            named["blur"] = _AUTHORS_BLUR
        turned_off = {key: 0 for key in ("flip", *_WIDER) if values.get(key, 0) is None}
        return named | values | turned_off
