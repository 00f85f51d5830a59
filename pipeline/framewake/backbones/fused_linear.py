"""A frozen linear layer, with the activation or the residual that follows it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from framewake.device import IN_INT16

_QUICK_GELU_GAIN = 1.702


def _swiglu(values: Tensor) -> Tensor:
    gate, signal = values.chunk(2, dim=-1)
    return functional.silu(gate) * signal


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda values: values,
    "gelu": functional.gelu,
    "gelu_tanh": lambda values: functional.gelu(values, approximate="tanh"),
    "quick_gelu": lambda values: values * (_QUICK_GELU_GAIN * values).sigmoid_(),
    "swiglu": _swiglu,
}
# These save the time that fresh pages of memory take.
_IN_PLACE: dict[str, Callable[[Tensor], Tensor]] = {
    **ACTIVATIONS,
    "gelu": torch.ops.aten.gelu_,
    "quick_gelu": lambda values: functional.silu(values.mul_(_QUICK_GELU_GAIN), inplace=True).div_(_QUICK_GELU_GAIN),
}
# oneDNN's operation and algorithm for the activations that it applies within the matrix product.
_FUSED = {"none": ("none", ""), "gelu": ("gelu", "none"), "gelu_tanh": ("gelu", "tanh"), "quick_gelu": ("swish", "")}
_TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 0.1}  # of the trial, whose products reach 9
_PACK_FOR_ROWS = 1024  # a hint only: any number of rows works
_LEAST_INT16_WEIGHTS = 2**15  # a smaller layer would not repay the time that numba takes to load


def activation_name(layer: nn.Module) -> str:
    """Our name for a library's activation layer; empty if we have none."""
    if isinstance(layer, nn.GELU):
        return "gelu_tanh" if layer.approximate == "tanh" else "gelu"
    return {"GELU": "gelu", "GELUTanh": "gelu_tanh", "QuickGELU": "quick_gelu"}.get(type(layer).__name__, "")


def as_matrix(values: Tensor) -> np.ndarray:
    """(..., K) to (M, K), for the integer kernels. It shares the memory of a contiguous tensor."""
    return values.detach().reshape(-1, values.shape[-1]).contiguous().numpy()


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(each is not None and each.requires_grad for each in tensors)


def takes_int16(values: Tensor, weights: int) -> bool:
    """Whether a layer of so many weights now multiplies these values in int16."""
    return IN_INT16.get() and values.is_cpu and weights >= _LEAST_INT16_WEIGHTS


class FusedLinear(nn.Module):
    """activation(x Wᵀ + b), or x Wᵀ + b + residual. A layer scale is folded into W and b.

    On an x86 CPU, where no gradient is needed, this is one oneDNN kernel on weights that are packed at their first
    use. It saves repacking them for every product, and a pass over the output.
    """

    weight: Tensor
    bias: Tensor

    def __init__(
        self, weight: Tensor, bias: Tensor | None, activation: str = "none", scale: Tensor | None = None
    ) -> None:
        super().__init__()
        bias = weight.new_zeros(len(weight)) if bias is None else bias
        if scale is not None:
            weight, bias = weight * scale[:, None], bias * scale
        self.register_buffer("weight", weight.detach())
        self.register_buffer("bias", bias.detach())
        self.activation = activation
        self._packed: dict[object, Any] = {}

    def forward(self, values: Tensor, residual: Tensor | None = None) -> Tensor:
        tracked = needs_gradient(values, residual)
        if takes_int16(values, self.weight.numel()):
            if not tracked:
                return _IN_PLACE[self.activation](self.in_int16()(values, residual))
            values = _Int16Product.apply(values, self)
        elif (dtype := _onednn_type(values)) and not tracked and self.activation in _FUSED:
            return self._fused(values.to(dtype), residual)
        else:
            linear = _FrozenProduct.apply if dtype == torch.float32 else functional.linear
            values = linear(values, self.weight, self.bias)
        values = ACTIVATIONS[self.activation](values)
        return values if residual is None else residual + values

    def _fused(self, values: Tensor, residual: Tensor | None) -> Tensor:
        # These are the operators that torch.compile emits for a frozen model.
        onednn, quick = torch.ops.mkldnn, self.activation == "quick_gelu"
        if values.dtype not in self._packed:
            gain = _QUICK_GELU_GAIN if quick else 1  # QuickGELU(x) = swish(gain·x) / gain
            weight = onednn._reorder_linear_weight((self.weight * gain).to(values.dtype), _PACK_FOR_ROWS)
            self._packed[values.dtype] = weight, (self.bias * gain).to(values.dtype)
        packed = self._packed[values.dtype]
        if residual is not None and residual.dtype == values.dtype:
            return onednn._linear_pointwise.binary(values, residual.contiguous(), *packed, "add")
        operation, algorithm = _FUSED[self.activation]
        values = onednn._linear_pointwise(values, *packed, operation, [], algorithm)
        if residual is not None:
            return residual + values  # in the residual's wider type
        return values.div_(_QUICK_GELU_GAIN) if quick else values

    def in_int16(self, *, backward: bool = False) -> Callable[..., Tensor]:
        """The product with its bias, or the one that gives its input's gradient."""
        if (key := (torch.int16, backward)) not in self._packed:
            from framewake.backbones.int16_layers import Int16Linear

            arrays = (self.weight.T, torch.zeros_like(self.weight[0])) if backward else (self.weight, self.bias)
            self._packed[key] = Int16Linear(*arrays)
        return self._packed[key]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_packed": {}}  # packed weights cannot be copied


class PlainLinear(nn.Module):
    """A FusedLinear's function through an `nn.Linear`, which an optimiser, an adapter or an exporter can take."""

    def __init__(self, layer: FusedLinear) -> None:
        super().__init__()
        self.activation = layer.activation
        self.linear = nn.Linear(layer.weight.shape[1], len(layer.weight), device="meta")
        self.linear.weight, self.linear.bias = nn.Parameter(layer.weight), nn.Parameter(layer.bias)

    def forward(self, values: Tensor, residual: Tensor | None = None) -> Tensor:
        values = ACTIVATIONS[self.activation](self.linear(values))
        return values if residual is None else residual + values


def make_plain(model: nn.Module) -> None:
    """Replace every FusedLinear within the model."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, FusedLinear):
            model.set_submodule(name, PlainLinear(layer))


class _FrozenProduct(torch.autograd.Function):
    """x Wᵀ + b through oneDNN, with a gradient for x alone. PyTorch's own product is far slower on AMD's CPUs."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.weight = weight
        return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _FrozenProduct.apply(gradient, ctx.weight.T.contiguous(), None), None, None


class _Int16Product(torch.autograd.Function):
    """The same in int16."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, layer: FusedLinear) -> Tensor:
        ctx.layer = layer
        return layer.in_int16()(values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.layer.in_int16(backward=True)(gradient), None


def _onednn_type(values: Tensor) -> torch.dtype | None:
    """The type in which oneDNN would multiply these values; None if it cannot."""
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else values.dtype
    return dtype if values.is_cpu and not torch.compiler.is_exporting() and _onednn_works(dtype) else None


@cache
def _onednn_works(dtype: torch.dtype) -> bool:
    """The kernels are private to PyTorch, so a release may drop or change them. Each is tried against plain layers."""
    if dtype not in _TOLERANCES or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    values, weight, residual = torch.arange(3 * 16 * 16, dtype=torch.float32).sin().view(3, 16, 16)
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            product = functional.linear(values, weight, residual[0])
            pairs = [
                (FusedLinear(weight, residual[0], name)._fused(values.to(dtype), None), ACTIVATIONS[name](product))
                for name in _FUSED
            ]
            with_residual = FusedLinear(weight, residual[0])._fused(values.to(dtype), residual.to(dtype))
            pairs += [(with_residual, product + residual), (_FrozenProduct.apply(values, weight, residual[0]), product)]
            return all(torch.allclose(ours.float(), plain, rtol=0, atol=_TOLERANCES[dtype]) for ours, plain in pairs)
    except (AttributeError, RuntimeError, TypeError):
        return False
