"""The rules for a backbone's input and the layout of its tokens, the same for every library. No torch is needed."""

import re
from math import ceil, gcd, isqrt, log2
from typing import Any, NamedTuple

from framewake.backbones.spec import Spec
from framewake.console import warn
from framewake.errors import FramewakeError
from framewake.recipe import BackboneInfo

Shape = tuple[int, int]  # height, width
HIERARCHICAL_STRIDE = 32  # pixels between two positions of the last map of a ResNet or a Swin


class TokenGrid(NamedTuple):
    """`tokens[:, prefix:]` are the patches, row by row. The class token and registers come before them."""

    rows: int
    columns: int
    prefix: int


def token_grid(info: BackboneInfo, block: int = -1) -> TokenGrid:
    """The layout of the tokens that enter `block`. At `info.depth`, or -1, of those that leave the last.

    It is the finest grid that the tokens can fill, which is the true one while the prefix is shorter than two rows.
    """
    if not info.token_shapes:
        raise FramewakeError(f"The backbone {info.name} gives no patch tokens. Use a ViT, ResNet or Swin.")
    count, (height, width) = info.token_shapes[block][0], info.shape
    if height == width:
        rows = columns = isqrt(count)
    else:  # both sides are multiples of the stride
        common = gcd(height, width)
        stride = next(step for step in range(1, common + 1) if not common % step and height * width <= count * step**2)
        rows, columns = height // stride, width // stride
    return TokenGrid(rows, columns, count - rows * columns)


def size_step(info: BackboneInfo) -> int:
    """A number of pixels whose multiples this backbone takes as height and width."""
    if not info.token_shapes:
        patch = re.search(r"(?:patch|-)(14|16)(?![0-9a-z])", info.architecture)
        return int(patch[1]) if patch else HIERARCHICAL_STRIDE
    rows = token_grid(info).rows
    if not info.is_vit:  # each halving rounds up
        return 2 ** ceil(log2(info.size / rows))
    return info.size // rows


def patch_grid(spec: Spec, shape: Shape, patch: int, native: int) -> Shape:
    """The patches' rows and columns. A size that leaves pixels over is refused, unless the model was trained at it."""
    for size in shape:
        if size % patch and shape != (native, native):
            below = size - size % patch
            choices = f"{below} or {below + patch}" if below else f"{patch} or more"
            raise FramewakeError(
                f"The backbone {spec.label} cannot take {size} px: the size must be a multiple of {patch}. "
                f"Use {choices}."
            )
    return shape[0] // patch, shape[1] // patch


def input_shape(size: int | None, width: int | None, native: int) -> Shape:
    return size or native, width or size or native


def input_fields(shape: Shape, native_size: int, native_resize: float, filter_: str) -> dict[str, Any]:
    """BackboneInfo's fields for an input of this shape, from the size, short side and filter of the library's own."""
    return {
        "size": shape[0],
        "width": None if shape[0] == shape[1] else shape[1],  # so a square has one key, however it was asked for
        "resize": max(shape[0], round(shape[0] * native_resize / native_size)),  # keeps the library's crop ratio
        "interpolation": "bilinear" if filter_ in ("bilinear", "nearest") else "bicubic",  # the readers have no other
    }


def library_size(shape: Shape) -> int | Shape:
    """Some of the libraries' models take only one number."""
    return shape[0] if shape[0] == shape[1] else shape


def warn_if_shrunk_siglip(spec: Spec, shape: Shape, native: int) -> None:
    if shape[0] * shape[1] < native**2:
        size = min(shape)
        warn(f"{spec.label} is a SigLIP trained at {native} px, and loses much accuracy at {size} px. Use {native}.")
