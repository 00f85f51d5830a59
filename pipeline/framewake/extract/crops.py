"""The part of a picture that the backbone sees."""

from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from framewake.recipe import Recipe

_SMALLEST_CROP = 0.75  # of the largest that fits
_MOTION_ZOOM = 2  # the most that a motion crop enlarges a frame
_MOTION_CELL, _MOTION_NOISE, _MOTION_TAIL = 4, 12, 0.02  # pixels; grey levels; the share of motion cut at each side
_FOCUS_SHARES = (1 / 3, 1, 1 / 3)  # the scale before, within and after the moving part

Shape = tuple[int, int]  # height, width


def decoded_size(recipe: Recipe) -> tuple[int, Shape | None]:
    """What to ask of the decoder: the short side, and the shape of a picture that is resized whole."""
    info = recipe.backbone
    if recipe.sampling.crop == "whole":
        return max(info.shape), info.shape
    if recipe.sampling.crop in ("motion", "focus"):
        return _MOTION_ZOOM * max(info.shape), None
    return round(info.resize * max(info.shape) / info.size), None


def framed(pixels: np.ndarray, recipe: Recipe) -> Tensor:
    """(n, H, W, 3) uint8 of the `decoded_size` to the backbone's input, (n, 3, height, width) uint8."""
    info = recipe.backbone
    if recipe.sampling.crop == "motion":
        return functional.interpolate(moving_part(pixels, info.shape), info.shape, mode="bicubic", antialias=True)
    if recipe.sampling.crop == "focus":
        return focused(pixels, info.shape, info.shape)
    if pixels.shape[1:3] == info.shape or info.width is None:
        return centre_crop(pixels, info.shape)
    # How far an oblong fits depends on the picture's proportions, which the decoder was not told.
    scale = _largest_scale(pixels.shape[1:3], info.shape) * info.size / info.resize
    crop = centre_crop(pixels, (round(info.size * scale), round(info.width * scale)))
    return functional.interpolate(crop, info.shape, mode=info.interpolation, antialias=True)


def view_source(pixels: np.ndarray, recipe: Recipe) -> Tensor:
    """What a clip's extra views are cut from, (F, 3, h, w) uint8."""
    crop, shape = recipe.sampling.crop, recipe.backbone.shape
    if crop == "focus":
        return focused(pixels, shape, (_MOTION_ZOOM * shape[0], _MOTION_ZOOM * shape[1]))
    return moving_part(pixels, shape) if crop == "motion" else channels_first(pixels)


def focused(pixels: np.ndarray, shape: Shape, size: Shape) -> Tensor:
    """(F, H, W, 3) uint8 to (F, 3, *size): the whole frames, with more room for the part that moves."""
    frames = channels_first(pixels)
    for axis, (start, length) in enumerate(_moving_box(frames, shape), start=2):
        parts = frames.split([start, length, frames.shape[axis] - start - length], dim=axis)
        room = np.cumsum([0, *(part.shape[axis] * share for part, share in zip(parts, _FOCUS_SHARES, strict=True))])
        lengths = np.diff(np.round(size[axis - 2] * room / room[-1])).astype(int).tolist()
        resized = (
            functional.interpolate(
                part, (n, part.shape[3]) if axis == 2 else (part.shape[2], n), mode="bicubic", antialias=True
            )
            for part, n in zip(parts, lengths, strict=True)
            if n
        )
        frames = torch.cat(list(resized), dim=axis)
    return frames


def moving_part(pixels: np.ndarray, shape: Shape) -> Tensor:
    """(F, H, W, 3) uint8 to the (F, 3, h, w) that holds a clip's motion."""
    frames = channels_first(pixels)
    rows, columns = _moving_box(frames, shape)
    return frames.narrow(2, *rows).narrow(3, *columns)


def _moving_box(frames: Tensor, shape: Shape) -> list[tuple[int, int]]:
    """The start and length of the rows and of the columns that move, in the proportions of `shape` where they can be.

    One box serves all frames, so that a patch keeps its place. A still clip, or a moving camera, gives the whole frame.
    """
    cells = functional.avg_pool2d(frames.float(), _MOTION_CELL, ceil_mode=True)
    change = (cells - cells.median(dim=0).values).abs().amax(dim=1)
    if not (moving := (change > _MOTION_NOISE).sum(dim=0)).any():
        return [(0, whole) for whole in frames.shape[2:]]
    spans = []
    for profile in (moving.sum(dim=1), moving.sum(dim=0)):
        shares = (profile.cumsum(0) / profile.sum()).numpy()
        spans.append(_MOTION_CELL * (np.searchsorted(shares, (_MOTION_TAIL, 1 - _MOTION_TAIL)) + np.array([-1, 2])))
    scale = max(1.0, *((stop - start) / side for (start, stop), side in zip(spans, shape, strict=True)))
    box = []
    for span, side, whole in zip(spans, shape, frames.shape[2:], strict=True):
        length = min(round(scale * side), whole)
        box.append((int(np.clip((span.sum() - length) // 2, 0, whole - length)), length))
    return box


def channels_first(pixels: np.ndarray) -> Tensor:
    """(n, H, W, 3) to (n, 3, H, W), in a copy: a decoder's array may be read-only."""
    return torch.from_numpy(pixels.transpose(0, 3, 1, 2).copy())


def centre_crop(pixels: np.ndarray, shape: Shape) -> Tensor:
    """(n, H, W, 3) uint8 to the (n, 3, *shape) uint8 in its middle."""
    # As torchvision rounds.
    top, left = (round((length - kept) / 2) for length, kept in zip(pixels.shape[1:3], shape, strict=True))
    return channels_first(pixels[:, top : top + shape[0], left : left + shape[1]])


def seeded_crop(frames: Tensor, *, content_hash: str, view: int, shape: Shape, flip: bool) -> Tensor:
    """An extra view of a clip: (F, 3, H, W) floats in [0, 1] to (F, 3, *shape), with one crop for all frames."""
    from torchvision.transforms.v2 import InterpolationMode  # seconds to import, which centred views are spared
    from torchvision.transforms.v2 import functional as vision

    random = Random(f"view/{content_hash}/{view}")
    whole = (frames.shape[-2], frames.shape[-1])
    scale, share = _largest_scale(whole, shape), 1 - (1 - _SMALLEST_CROP) * random.random()
    height, width = (round(round(side * scale) * share) for side in shape)
    top, left = (int(random.random() * room) for room in (whole[0] - height + 1, whole[1] - width + 1))
    frames = vision.resized_crop(frames, top, left, height, width, list(shape), InterpolationMode.BICUBIC).clamp(0, 1)
    return vision.horizontal_flip(frames) if flip and random.random() < 0.5 else frames


def _largest_scale(whole: tuple[int, ...], shape: Shape) -> float:
    return min(whole[0] / shape[0], whole[1] / shape[1])
