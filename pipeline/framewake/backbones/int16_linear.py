"""A linear layer in 16-bit integers. AVX2 multiplies twice as many of those at once as floats.

Each token and each row of weights is scaled to a length of 32,767 and rounded. No value then overflows 16 bits, and by
the Cauchy-Schwarz inequality no sum overflows 32. The error is about that of fp16, and needs no calibration.
Neither PyTorch nor oneDNN offers this product, so its inner loop is given to LLVM here.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor
from torch.nn import functional

from framewake.backbones.fused_linear import as_matrix

_LENGTH = 32_767
_ROWS, _COLUMNS, _LANES = 5, 16, 8  # with a larger tile, LLVM runs out of the 16 vector registers
_BLOCK = 16 * _ROWS  # tokens that stay in the cache while all weights pass them
_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_threads = ThreadPoolExecutor(thread_name_prefix="int16")


class Int16Linear:
    """x Wᵀ + b + residual, for float32 weights (N, K). A token's result depends on no other token."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._bias, padded = bias.numpy(), functional.pad(weight, (0, 0, 0, -len(weight) % _COLUMNS))
        pairs = np.zeros((len(padded), (weight.shape[1] + 1) // 2), np.int32)
        self._steps = _round(padded.contiguous().numpy(), pairs.view(np.int16))
        # torch aligns its arrays to the cache's lines.
        self._panels = torch.from_numpy(pairs).unflatten(0, (-1, _COLUMNS)).mT.contiguous().numpy()

    def __call__(self, values: Tensor, residual: Tensor | None = None) -> Tensor:
        result = torch.empty(*values.shape[:-1], len(self._bias))
        tokens, rows = as_matrix(values), as_matrix(result)
        added = None if residual is None else as_matrix(residual)

        def multiply(some: slice) -> None:
            _linear(
                tokens[some], self._panels, self._steps, self._bias, rows[some], added if added is None else added[some]
            )

        share = max(-(-len(tokens) // torch.get_num_threads()), _ROWS)
        run: Callable = _threads.map if share < len(tokens) else map
        list(run(multiply, [slice(first, first + share) for first in range(0, len(tokens), share)]))
        return result


@_kernel
def _round(values: np.ndarray, rounded: np.ndarray) -> np.ndarray:
    """Fill the first rows of int16 `rounded`, and return each row's step. A row that is not finite stays so."""
    steps = np.empty(len(values), np.float32)
    for m in range(len(values)):
        row, target, squares = values[m], rounded[m], np.float32(1e-30)
        for k in range(len(row)):
            squares += row[k] * row[k]
        steps[m] = math.sqrt(squares) / _LENGTH
        inverse = np.float32(1) / steps[m]
        for k in range(len(row)):
            target[k] = np.int32(np.rint(row[k] * inverse))
    return steps


@_kernel
def _linear(
    values: np.ndarray,
    panels: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    result: np.ndarray,
    added: np.ndarray | None,
) -> None:
    """`panels` (N / 16, K / 2, 16) and `pairs` hold two neighbouring int16 in each int32."""
    pairs, sums = np.zeros((_BLOCK, panels.shape[1]), np.int32), np.empty((_BLOCK, len(scales)), np.int32)
    for first in range(0, len(values), _BLOCK):
        steps = _round(values[first : first + _BLOCK], pairs.view(np.int16))
        for panel in range(len(panels)):
            for m in range(0, len(steps), _ROWS):
                _tile(pairs, panels, sums, m, panel)
        for m in range(len(steps)):
            row, row_sums, step = result[first + m], sums[m], steps[m]
            for n in range(len(row)):
                row[n] = np.float32(row_sums[n]) * step * scales[n] + bias[n]
            if added is not None:
                for n in range(len(row)):
                    row[n] += added[first + m, n]


@intrinsic
def _tile(_: Any, pairs: Any, panels: Any, sums: Any, first_row: Any, panel: Any) -> tuple[Any, Callable]:
    """Multiply 5 rows of `pairs` by one panel, into 5 × 16 of `sums`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> None:
        wide, narrow = ir.VectorType(ir.IntType(32), _LANES), ir.VectorType(ir.IntType(16), 2 * _LANES)
        multiply_pairs = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(wide, [narrow, narrow]), "llvm.x86.avx2.pmadd.wd"
        )
        arrays = [context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(3)]

        def place(array: int, *index: ir.Value) -> ir.Value:
            return cgutils.get_item_pointer(context, builder, signature.args[array], arrays[array], index)

        rows = [builder.add(arguments[3], cgutils.intp_t(m)) for m in range(_ROWS)]
        columns = [cgutils.intp_t(n) for n in range(0, _COLUMNS, _LANES)]
        totals = [[cgutils.alloca_once_value(builder, wide(None)) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[0].shape, 1)) as loop:
            places = (builder.bitcast(place(1, arguments[4], loop.index, n), narrow.as_pointer()) for n in columns)
            weights = [builder.load(each, align=4) for each in places]
            for row, row_totals in zip(rows, totals, strict=True):
                pair = builder.insert_element(wide(None), builder.load(place(0, row, loop.index)), cgutils.int32_t(0))
                repeated = builder.bitcast(builder.shuffle_vector(pair, pair, wide(None)), narrow)
                for total, weight in zip(row_totals, weights, strict=True):
                    product = builder.call(multiply_pairs, [repeated, weight])
                    builder.store(builder.add(builder.load(total), product), total)
        first_column = builder.mul(arguments[4], cgutils.intp_t(_COLUMNS))
        for row, row_totals in zip(rows, totals, strict=True):
            for total, column in zip(row_totals, columns, strict=True):
                target = builder.bitcast(place(2, row, builder.add(first_column, column)), wide.as_pointer())
                builder.store(builder.load(total), target, align=4)

    return numba.void(pairs, panels, sums, first_row, panel), emit
