"""A frozen linear layer whose product runs in 8 bits, in PyTorch's oneDNN kernel."""

import numpy as np
import torch
from torch import Tensor, nn

from framewake.backbones.fused_linear import ACTIVATIONS, FusedLinear, as_matrix
from framewake.backbones.int8_kernels import TINY, round_rows, scale_rows
from framewake.int8_product import TOP, product_with, weight_range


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
        scale = weight_range(weight).clamp(min=TINY) / TOP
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
    relative = weight / weight.abs().amax(dim=1, keepdim=True).clamp(min=TINY)
    return mean, (_floored(deviation) / _floored(relative.square().mean(dim=0).sqrt())).sqrt()


def _floored(spread: Tensor) -> Tensor:
    """A channel that the calibration pictures left quiet may be loud in another picture."""
    return spread.clamp(min=spread.median() / 10 + TINY)
