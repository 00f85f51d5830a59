"""A frozen linear layer whose product runs in 8 bits, in PyTorch's oneDNN kernel.

What comes before and after the product takes one compiled pass each. As separate operators they cost most of its gain.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from framewake.backbones.fused_linear import ACTIVATIONS, FusedLinear, as_matrix
from framewake.int8_product import TOP, product_with, weight_range
from framewake.kernels import compiler

_TINY = 1e-12
_GELU_REACH = np.float32(4)  # beyond it, Φ is within 4e-5 of 0 or 1
_kernel = compiler(fastmath=True)


class Int8Linear(nn.Module):
    """A FusedLinear's function, after that of `norm` if one is given, for inference on a CPU.

    `sample` (..., K) holds usual inputs. Centring them and moving half of each channel's spread into the weights
    (SmoothQuant: Xiao et al., 2023) keeps a few large channels from drowning the rest. Each token then gets a range
    of its own, so that it depends on no other token, and so on no other picture.
    """

    def __init__(self, layer: FusedLinear, sample: Tensor | None, norm: nn.LayerNorm | None = None) -> None:
        super().__init__()
        mean, smoothing = _mean_and_smoothing(layer.weight, sample)
        weight = layer.weight * smoothing
        scale = weight_range(weight).clamp(min=_TINY) / TOP
        rounded = (weight / scale[:, None]).round()
        self.activation, self._product = layer.activation, product_with(rounded.to(torch.int8))
        gain, shift, self._epsilon = (norm.weight, norm.bias, norm.eps) if norm else (1, 0, 0.0)
        self._of_input = np.stack([gain / smoothing, (shift - mean) / smoothing])
        self._of_output = np.stack([scale, scale * rounded.sum(dim=1), layer.bias + layer.weight @ mean])

    def forward(self, values: Tensor, residual: Tensor | None = None) -> Tensor:
        rows, steps, middles = round_rows(as_matrix(values), *self._of_input, self._epsilon)
        product = self._product(torch.from_numpy(rows))
        with_gelu, added = self.activation.startswith("gelu"), None if residual is None else as_matrix(residual)
        scale_rows(product.numpy(), steps, middles, self._of_output, with_gelu, added)
        result = product.view(torch.float32).view(*values.shape[:-1], -1)
        return result if with_gelu else ACTIVATIONS[self.activation](result)


def _mean_and_smoothing(weight: Tensor, sample: Tensor | None) -> tuple[Tensor, Tensor]:
    if sample is None:
        return torch.zeros_like(weight[0]), torch.ones_like(weight[0])
    deviation, mean = torch.std_mean(sample.flatten(0, -2), dim=0)
    relative = weight / weight.abs().amax(dim=1, keepdim=True).clamp(min=_TINY)
    return mean, (_floored(deviation) / _floored(relative.square().mean(dim=0).sqrt())).sqrt()


def _floored(spread: Tensor) -> Tensor:
    """A channel that the calibration pictures left quiet may be loud in another picture."""
    return spread.clamp(min=spread.median() / 10 + _TINY)


def _normal_distribution_terms(degree: int = 7) -> tuple[np.float32, ...]:
    """P's terms, the highest first, with Φ(x) ≈ 1/2 + u·P(u²) for u = x / reach. It ends on exactly 0 and 1."""
    u = np.cos(np.linspace(0, np.pi / 2, 200, endpoint=False))
    erf = np.array([math.erf(each * _GELU_REACH / math.sqrt(2)) for each in u])
    terms = np.polyfit(u**2, erf / u, degree, w=u)
    return tuple((terms / terms.sum() / 2).astype(np.float32))


_PHI = _normal_distribution_terms()


@_kernel
def round_rows(
    values: np.ndarray, gain: np.ndarray, shift: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """int8 q (M, K), and a step and a middle (M,) for each row, with values·gain + shift ≈ step·q + middle.

    With a positive `epsilon`, each row is first standardised, as a layer norm does.
    """
    count, width = values.shape
    rows, steps, middles = np.empty((count, width), np.int8), np.empty(count, np.float32), np.empty(count, np.float32)
    row = np.empty(width, np.float32)
    bits = row.view(np.int32)
    for m in range(count):
        mean, factor = _standardising(values[m], epsilon) if epsilon > 0 else (np.float32(0), np.float32(1))
        for k in range(width):
            row[k] = (values[m, k] - mean) * factor * gain[k] + shift[k]
        low, high = _extremes(bits)
        # Zero lies on the grid, which takes one step of the range. Else an activation's many zeros would all err alike.
        steps[m] = (high - low) / (2 * TOP - 1) + _TINY
        middles[m] = steps[m] * np.rint((high + low) / 2 / steps[m])
        inverse, middle = np.float32(1) / steps[m], middles[m]
        for k in range(width):
            rows[m, k] = np.int32(np.rint((row[k] - middle) * inverse))
    return rows, steps, middles


@_kernel
def _standardising(row: np.ndarray, epsilon: float) -> tuple[np.float32, np.float32]:
    total, squares = np.float32(0), np.float32(0)
    for k in range(len(row)):
        total += row[k]
    mean = total / np.float32(len(row))
    for k in range(len(row)):
        squares += (row[k] - mean) * (row[k] - mean)
    return mean, np.float32(1 / math.sqrt(squares / len(row) + epsilon))


@_kernel
def _extremes(bits: np.ndarray) -> tuple[float, float]:
    """The least and the greatest of these floats and zero. As integers, they are compared by vector instructions."""
    highest, lowest = np.int32(0), np.uint32(1 << 31)
    for k in range(len(bits)):
        highest, lowest = max(highest, bits[k]), max(lowest, np.uint32(bits[k]))
    return np.uint32(lowest).view(np.float32), np.int32(highest).view(np.float32)  # type: ignore[return-value]


@_kernel
def scale_rows(
    product: np.ndarray,
    steps: np.ndarray,
    middles: np.ndarray,
    of_output: np.ndarray,
    with_gelu: bool,
    residual: np.ndarray | None,
) -> None:
    """Write x Wᵀ + b = step·(q Wᵀ) + middle·(1 Wᵀ) + b over the 32-bit product, as float32, to save fresh pages."""
    scale, sums, bias = of_output[0], of_output[1], of_output[2]
    row = np.empty(len(bias), np.float32)
    bits = row.view(product.dtype)
    for m in range(len(product)):
        step, middle = steps[m], middles[m]
        for n in range(len(row)):
            row[n] = step * scale[n] * np.float32(product[m, n]) + middle * sums[n] + bias[n]
        if with_gelu:
            gelu(row)
        if residual is not None:
            for n in range(len(row)):
                row[n] += residual[m, n]
        for n in range(len(row)):
            product[m, n] = bits[n]


@_kernel
def gelu(row: np.ndarray) -> None:
    """x·Φ(x) in place, to within 1e-3 of the exact GELU and of its tanh form. A polynomial vectorises; erf does not."""
    for n in range(len(row)):
        u = min(max(row[n] / _GELU_REACH, np.float32(-1)), np.float32(1))
        total = np.float32(0)
        for term in _PHI:
            total = total * (u * u) + term
        row[n] *= np.float32(0.5) + u * total
