"""A matrix product in 16-bit integers. An x86 CPU multiplies twice as many of those at once as floats.

Each token and each row of weights is scaled to a length of 32,767 and rounded. No value then overflows 16 bits, and by
the Cauchy-Schwarz inequality no sum overflows 32. The error is about that of fp16, and needs no calibration.
Neither PyTorch nor oneDNN offers this product, so its inner loop is given to LLVM here.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from framewake.kernels import compiler

_LENGTH = 32_767
_IS_WIDE = "+avx512bw" in (numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten())
# With a larger tile, LLVM runs out of AVX2's 16 vector registers.
_ROWS, _LANES, _INSTRUCTION = (8, 16, "avx512.pmaddw.d.512") if _IS_WIDE else (5, 8, "avx2.pmadd.wd")
_COLUMNS = 2 * _LANES
_BLOCK = 80  # tokens that stay in the cache while all weights pass them; whole tiles of either size
kernel = compiler(fastmath=True)


@kernel
def pack(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rounded weights (N, K) as panels (N / columns, K / 2, columns) of pairs of neighbours, and each row's step."""
    count, depth = -(-len(weight) // _COLUMNS), (weight.shape[1] + 1) // 2
    panels = _aligned(count * depth * _COLUMNS).reshape(count, depth, _COLUMNS)
    pairs, steps = np.zeros((_COLUMNS, depth), np.int32), np.zeros(count * _COLUMNS, np.float32)
    for panel in range(count):
        first = panel * _COLUMNS
        _round(weight[first : first + _COLUMNS], pairs.view(np.int16), steps[first:])
        for k in range(depth):
            for n in range(_COLUMNS):
                panels[panel, k, n] = pairs[n, k]
    return panels, steps


@kernel
def pack_transposed(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for weights (K, N), in half the time that transposing them first would take."""
    count, depth, width = -(-weight.shape[1] // _COLUMNS), (len(weight) + 1) // 2, weight.shape[1]
    panels, steps = _aligned(count * depth * _COLUMNS), np.full(count * _COLUMNS, 1e-30, np.float32)
    for row in weight:
        for n in range(width):
            steps[n] += row[n] * row[n]
    steps[:] = np.sqrt(steps) / _LENGTH
    inverse, pairs = np.float32(1) / steps, np.zeros(len(steps), np.int32)
    for k in range(depth):
        # An odd row out is paired with itself, and meets the zero that pads the other side.
        even, odd = weight[2 * k], weight[min(2 * k + 1, len(weight) - 1)]
        for n in range(width):
            pairs[n] = np.int32(np.rint(odd[n] * inverse[n])) << 16 | np.int32(np.rint(even[n] * inverse[n])) & 0xFFFF
        for panel in range(count):
            for n in range(_COLUMNS):
                panels[(panel * depth + k) * _COLUMNS + n] = pairs[panel * _COLUMNS + n]
    return panels.reshape(count, depth, _COLUMNS), steps


@kernel
def multiply(
    values: np.ndarray,
    panels: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    result: np.ndarray,
    added: np.ndarray | None,
) -> None:
    """Write values (M, K) times packed weights, plus `bias` (N,) and any `added` (M, N), into `result` (M, N)."""
    pairs, steps = np.zeros((_BLOCK, panels.shape[1]), np.int32), np.empty(_BLOCK, np.float32)
    sums = _aligned(_BLOCK * len(scales)).reshape(_BLOCK, len(scales))
    for first in range(0, len(values), _BLOCK):
        block = values[first : first + _BLOCK]
        _round(block, pairs.view(np.int16), steps)
        for panel in range(len(panels)):
            for m in range(0, len(block), _ROWS):
                _tile(pairs, panels, sums, m, panel)
        for m in range(len(block)):
            row, row_sums, step = result[first + m], sums[m], steps[m]
            for n in range(len(row)):
                row[n] = np.float32(row_sums[n]) * step * scales[n] + bias[n]
            if added is not None:
                for n in range(len(row)):
                    row[n] += added[first + m, n]


@kernel
def _aligned(count: int) -> np.ndarray:
    """int32 that start on a line of the cache, so that no vector lies in two."""
    spare = np.empty(count + 16, np.int32)
    first = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[first : first + count]


@kernel
def _round(values: np.ndarray, rounded: np.ndarray, steps: np.ndarray) -> None:
    """Fill the first rows of int16 `rounded`, and their `steps`. A row that is not finite stays so."""
    for m in range(len(values)):
        row, target, squares = values[m], rounded[m], np.float32(1e-30)
        for k in range(len(row)):
            squares += row[k] * row[k]
        steps[m] = math.sqrt(squares) / _LENGTH
        inverse = np.float32(1) / steps[m]
        for k in range(len(row)):
            target[k] = np.int32(np.rint(row[k] * inverse))


@intrinsic
def _tile(_: Any, pairs: Any, panels: Any, sums: Any, first_row: Any, panel: Any) -> tuple[Any, Callable]:
    """Multiply a few rows of `pairs` by one panel, into their places in `sums`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> None:
        wide, narrow = ir.VectorType(ir.IntType(32), _LANES), ir.VectorType(ir.IntType(16), 2 * _LANES)
        multiply_pairs = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(wide, [narrow, narrow]), f"llvm.x86.{_INSTRUCTION}"
        )
        arrays = [context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(3)]

        def place(array: int, *index: ir.Value) -> ir.Value:
            return cgutils.get_item_pointer(context, builder, signature.args[array], arrays[array], index)

        rows = [builder.add(arguments[3], cgutils.intp_t(m)) for m in range(_ROWS)]
        columns = [cgutils.intp_t(n) for n in range(0, _COLUMNS, _LANES)]
        totals = [[cgutils.alloca_once_value(builder, wide(None)) for _ in columns] for _ in rows]
        depth = builder.extract_value(arrays[0].shape, 1)
        # Each of a panel's first eight tiles fetches an eighth of the next panel, so that none waits for memory.
        following = place(1, builder.add(arguments[4], cgutils.intp_t(1)), columns[0], columns[0])
        eighth = builder.urem(builder.udiv(arguments[3], cgutils.intp_t(_ROWS)), cgutils.intp_t(8))
        fetch = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), [following.type, *[cgutils.int32_t] * 3]), "llvm.prefetch.p0"
        )
        with cgutils.for_range(builder, depth) as loop:
            ahead = builder.mul(builder.add(builder.mul(eighth, depth), loop.index), cgutils.intp_t(_COLUMNS // 8))
            builder.call(fetch, [builder.gep(following, [ahead]), *map(cgutils.int32_t, (0, 2, 1))])  # to read, as data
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
