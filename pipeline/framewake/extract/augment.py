"""The operator of SEQ eq. 3: one step of a schedule, applied to a batch of images on their device."""

import math

import torch
from torch import Tensor
from torch.nn.functional import grid_sample
from torchvision.transforms.v2 import functional as vision

from framewake.extract.schedules import AugmentStep

_BLUR_REFERENCE_SIDE = 224
_BLUR_REACH = 2.5  # the kernel's radius in σ, which leaves out about 1% of the Gaussian


def augment(images: Tensor, step: AugmentStep, shape: tuple[int, int] | None = None) -> Tensor:
    """(B, 3, H, W) floats in [0, 1] to the same. Each image's result is independent of the rest of the batch.

    A step's crop is resized to `shape`, which is by default that of the images.
    """
    if step.crop_area:
        images = _crop(images, step, shape or (images.shape[-2], images.shape[-1]))
    if step.flip:
        images = images.lerp(vision.horizontal_flip(images), step.flip)
    if step.zoom or step.rotation or step.shear or step.shear_down or step.right or step.down:
        images = _warp(images, step)
    if step.brightness:
        images = vision.adjust_brightness(images, 1 + step.brightness)
    if step.contrast:
        images = vision.adjust_contrast(images, 1 + step.contrast)
    if step.saturation:
        images = vision.adjust_saturation(images, 1 + step.saturation)
    if step.hue:
        images = _shift_hue(images, step.hue)
    if step.blur:
        images = _blur(images, step.blur * min(images.shape[-2:]) / _BLUR_REFERENCE_SIDE)
    if step.cutout:
        images = _cut_out(images, step)
    return images


def _crop(images: Tensor, step: AugmentStep, shape: tuple[int, int]) -> Tensor:
    """A side that would not fit is cut to the picture's."""
    rows, columns = images.shape[-2:]
    area = step.crop_area * rows * columns
    height = min(max(round(math.sqrt(area / step.crop_aspect)), 1), rows)
    width = min(max(round(math.sqrt(area * step.crop_aspect)), 1), columns)
    top, left = round(step.crop_y * (rows - height)), round(step.crop_x * (columns - width))
    return vision.resized_crop(images, top, left, height, width, list(shape)).clamp(0, 1)


def _warp(images: Tensor, step: AugmentStep) -> Tensor:
    """Shear, zoom and turn about the centre, then move. One resampling does all four, so the image softens once."""
    height, width = images.shape[-2:]
    # The grid is made from Python numbers: copying a matrix to a GPU would make the host wait for it.
    down, across = (torch.linspace(1 / side - 1, 1 - 1 / side, side, device=images.device) for side in (height, width))
    aspect = width / height  # so that a turn keeps its angles
    x, y = aspect * (across[None, :] - 2 * step.right), down[:, None] - 2 * step.down
    angle, scale = math.radians(step.rotation), 1 + step.zoom
    cos, sin = math.cos(angle) / scale, math.sin(angle) / scale
    x, y = cos * x + sin * y, cos * y - sin * x
    x = x - step.shear * y
    grid = torch.stack([x / aspect, y - step.shear_down * x], dim=-1).expand(len(images), -1, -1, -1)
    return grid_sample(images, grid, mode="bicubic", padding_mode="reflection", align_corners=False).clamp_(0, 1)


def _shift_hue(images: Tensor, shift: float) -> Tensor:
    """torchvision's `adjust_hue` in a third of its time: a shift keeps each pixel's largest and smallest channel."""
    red, green, blue = images.split(1, dim=1)
    top = red.maximum(green).maximum(blue)
    chroma = top - red.minimum(green).minimum(blue)
    hue = torch.where(top == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = torch.where(top == red, green - blue, hue).div_(chroma.clamp_min(1e-12)).add_(6 * shift)  # sixths of a turn
    # A channel is at the top within one sixth of its own hue, and at the bottom from two sixths on.
    away = hue - torch.arange(0, 6, 2, device=images.device)[:, None, None]
    away = away.sub_((away / 6).round_(), alpha=6).abs_()
    return top.addcmul(away.sub_(1).clamp_(0, 1), chroma, value=-1)


def _blur(images: Tensor, sigma: float) -> Tensor:
    kernel = 2 * math.ceil(_BLUR_REACH * sigma) + 1
    # As the channels of one image, the batch fills a CPU's vectors, which three channels do not.
    return vision.gaussian_blur(images.flatten(0, 1), [kernel] * 2, [sigma] * 2).unflatten(0, (-1, 3))


def _cut_out(images: Tensor, step: AugmentStep) -> Tensor:
    height, width = images.shape[-2:]
    side = round(step.cutout * min(height, width))
    top, left = round(step.cutout_y * (height - side)), round(step.cutout_x * (width - side))
    images = images.clone()
    images[..., top : top + side, left : left + side] = 0
    return images
