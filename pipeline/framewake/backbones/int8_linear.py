"""A frozen linear layer whose product runs in 8 bits, in PyTorch's oneDNN kernel.

Rounding the input and scaling the result are one pass each. As separate operators they cost all that the product gains.
"""

from functools import cache

import numba
import numpy as np
import torch
from torch import Tensor, nn

from framewake.backbones.fused_linear import ACTIVATIONS, FusedLinear

_TOP = 127
_TINY = 1e-12
_IN_PLACE = {"gelu": "none", "gelu_tanh": "tanh"}
_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class Int8Linear(nn.Module):
    """A FusedLinear's function, for inference on a CPU.

    `mean` and `deviation` (K,) describe the layer's input. Centring it and moving half of each channel's spread into
    the weights (SmoothQuant: Xiao et al., 2023) keeps a few large channels from drowning the rest. Each token then
    gets a range of its own, so that it depends on no other token, and so on no other picture.
    """

    def __init__(self, layer: FusedLinear, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        relative = layer.weight / layer.weight.abs().amax(dim=1, keepdim=True).clamp(min=_TINY)
        weight_spread = relative.square().mean(dim=0).sqrt()
        smoothing = (_floored(deviation) / _floored(weight_spread)).sqrt()
        weight = layer.weight * smoothing
        scale = weight.abs().amax(dim=1).clamp(min=_TINY) / _TOP
        rounded = (weight / scale[:, None]).round()
        self.activation, self._weight = layer.activation, rounded.to(torch.int8).T
        self._of_input = np.stack([1 / smoothing, -mean / smoothing])
        self._of_output = np.stack([scale, scale * rounded.sum(dim=1), layer.bias + layer.weight @ mean])

    def forward(self, values: Tensor, residual: Tensor | None = None) -> Tensor:
        rows, steps, middles = _round_rows(values.flatten(0, -2).contiguous().numpy(), *self._of_input)
        product = integer_product(torch.from_numpy(rows), self._weight)
        result = product.view(torch.float32)  # written over the product, which saves fresh pages
        _scale_rows(product.numpy(), steps, middles, *self._of_output, result.numpy())
        if self.activation in _IN_PLACE:
            torch.ops.aten.gelu_(result, approximate=_IN_PLACE[self.activation])
        else:
            result = ACTIVATIONS[self.activation](result)
        result = result.unflatten(0, values.shape[:-1])
        return result if residual is None else result.add_(residual)


def _floored(spread: Tensor) -> Tensor:
    """A channel that the calibration pictures left quiet may be loud in another picture."""
    return spread.clamp(min=spread.median() / 10 + _TINY)


@_kernel
def _round_rows(values: np.ndarray, gain: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """int8 q (M, K), and a step and a middle (M,) for each row, with values·gain + shift ≈ step·q + middle."""
    count, width = values.shape
    rows, steps, middles = np.empty((count, width), np.int8), np.empty(count, np.float32), np.empty(count, np.float32)
    row = np.empty(width, np.float32)
    bits = row.view(np.int32)
    for m in range(count):
        for k in range(width):
            row[k] = values[m, k] * gain[k] + shift[k]
        low, high = _extremes(bits)
        steps[m], middles[m] = (high - low) / (2 * _TOP) + _TINY, (high + low) / 2
        inverse, middle = np.float32(1) / steps[m], middles[m]
        for k in range(width):
            rows[m, k] = np.int32(np.rint((row[k] - middle) * inverse))
    return rows, steps, middles


@_kernel
def _extremes(bits: np.ndarray) -> tuple[float, float]:
    """The least and the greatest of these floats and zero. As integers, they are compared by vector instructions."""
    highest, lowest = np.int32(0), np.uint32(1 << 31)
    for k in range(len(bits)):
        highest, lowest = max(highest, bits[k]), max(lowest, np.uint32(bits[k]))
    return np.uint32(lowest).view(np.float32), np.int32(highest).view(np.float32)  # type: ignore[return-value]


@_kernel
def _scale_rows(
    product: np.ndarray,
    steps: np.ndarray,
    middles: np.ndarray,
    scale: np.ndarray,
    sums: np.ndarray,
    bias: np.ndarray,
    result: np.ndarray,
) -> None:
    """x Wᵀ + b = step·(q Wᵀ) + middle·(1 Wᵀ) + b. `result` may share the product's memory."""
    row = np.empty(len(bias), np.float32)
    for m in range(len(product)):
        step, middle = steps[m], middles[m]
        for n in range(len(row)):
            row[n] = step * scale[n] * np.float32(product[m, n]) + middle * sums[n] + bias[n]
        for n in range(len(row)):
            result[m, n] = row[n]


def integer_product(rows: Tensor, weight: Tensor) -> Tensor:
    """int8 (M, K) and (K, N) to int32 (M, N)."""
    return torch._int_mm(rows, weight) if has_8_bit_instructions() else (rows.float() @ weight.float()).int()


@cache
def has_8_bit_instructions() -> bool:
    """Without AVX-512 VNNI, PyTorch's product is slower than fp32. It is private too, so it is tried first."""
    extreme = torch.full((64, 64), _TOP, dtype=torch.int8)
    try:
        return torch.cpu._is_vnni_supported() and bool((torch._int_mm(extreme, extreme.T) == 64 * _TOP**2).all())
    except (AttributeError, RuntimeError):
        return False
