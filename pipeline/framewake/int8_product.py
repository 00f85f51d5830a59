"""The product of two int8 matrices, in the kernel that suits this CPU."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

TOP = 127
Product = Callable[[Tensor], Tensor]  # int8 rows (M, K), which it may overwrite, to their 32-bit product (M, N)


def weight_range(weight: Tensor) -> Tensor:
    """What 127 stands for in each row of (N, K) weights.

    AVX2 adds the products of two neighbours in 16 bits, which overflow unless the two weights' sum fits in 8 bits too.
    Every CPU keeps that limit, so that all give the same features.
    """
    pairs = functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2)).sum(dim=2)
    return torch.maximum(weight.abs().amax(dim=1), pairs.abs().amax(dim=1))


def product_with(weight: Tensor) -> Product:
    """For int8 weights (N, K) that were scaled by `weight_range`."""
    return (_working_kernel() or _in_floats)(weight)


def has_int8_kernel() -> bool:
    return _working_kernel() is not None


def _with_vnni(weight: Tensor) -> Product:
    return lambda rows: torch._int_mm(rows, weight.T)


def _with_avx2(weight: Tensor) -> Product:
    """AVX2 multiplies unsigned by signed bytes. So the rows are raised by 128, and a bias takes that off again."""
    onednn, ones = torch.ops.onednn, torch.ones(len(weight))
    packed = onednn.qlinear_prepack(weight, None), ones, torch.zeros(len(weight), dtype=torch.long)
    bias = -128 * weight.sum(dim=1).float()
    return lambda rows: onednn.qlinear_pointwise(
        rows.view(torch.uint8).bitwise_xor_(128), 1.0, 0, *packed, bias, 1.0, 0, torch.float32, "none", [], ""
    )


def _in_floats(weight: Tensor) -> Product:
    return lambda rows: rows.float() @ weight.float().T


@cache
def _working_kernel() -> Callable[[Tensor], Product] | None:
    """The kernels are private to PyTorch, so a release may drop or change them. They are tried on extreme values."""
    if not (capability := torch.backends.cpu.get_cpu_capability()).startswith("AVX"):
        return None
    weight = torch.tensor([[TOP, 0], [64, 64], [TOP, -TOP], [-64, -64]], dtype=torch.int8).repeat(16, 32)
    rows = torch.tensor([[TOP], [-TOP]], dtype=torch.int8).repeat(32, 64)
    try:
        kernel = _with_vnni if capability == "AVX512" and torch.cpu._is_vnni_supported() else _with_avx2
        return kernel if torch.equal(_in_floats(weight)(rows), kernel(weight)(rows).float()) else None
    except (AttributeError, RuntimeError, TypeError):
        return None
