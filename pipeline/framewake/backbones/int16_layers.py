"""A transformer's linear layers and attention, on the int16 product."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from framewake.backbones.fused_linear import as_matrix
from framewake.backbones.int16_product import kernel, multiply, pack, pack_transposed

_QUERIES = 80  # whose scores stay in the cache
_LOWEST_POWER = np.float32(-30)  # of two; a smaller weight is rounded to zero anyway
_NODES = np.cos(np.linspace(0, np.pi, 50)) / 2
_POWER = tuple(np.polyfit(_NODES, 2**_NODES, 4).astype(np.float32))  # 2^x within 1e-5, for |x| ≤ 1/2
_threads = ThreadPoolExecutor(thread_name_prefix="int16")


def _share_out(work: Callable[[slice], None], count: int) -> None:
    """Give each of PyTorch's threads a part of `range(count)`."""
    share = max(-(-count // torch.get_num_threads()), 1)
    run: Callable = _threads.map if share < count else map
    list(run(work, [slice(first, min(first + share, count)) for first in range(0, count, share)]))


class Int16Linear:
    """x Wᵀ + b + residual, for float32 weights (N, K). A token's result depends on no other token."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._bias, self._packed = bias.numpy(), pack(as_matrix(weight))

    def __call__(self, values: Tensor, residual: Tensor | None = None) -> Tensor:
        result = torch.empty(*values.shape[:-1], len(self._bias))
        tokens, rows = as_matrix(values), as_matrix(result)
        added = None if residual is None else as_matrix(residual)

        def work(some: slice) -> None:
            multiply(tokens[some], *self._packed, self._bias, rows[some], added if added is None else added[some])

        _share_out(work, len(tokens))
        return result


def attend_in_int16(query: Tensor, keys_values: Tensor, heads: int) -> Tensor:
    """Queries (B, Q, W), and keys beside values (B, N, 2W), to (B, Q, W). A picture's result depends on no other."""
    # Each head's own rows, side by side in memory.
    queries = query.unflatten(-1, (heads, -1)).transpose(1, 2).flatten(0, 1).contiguous()
    keys, values = keys_values.unflatten(-1, (2, heads, -1)).permute(2, 0, 3, 1, 4).contiguous().flatten(1, 2)
    mixed = torch.empty(queries.shape)
    arrays = [each.detach().numpy() for each in (queries, keys, values, mixed)]
    _share_out(lambda some: _attend(*(each[some] for each in arrays)), len(queries))
    return mixed.unflatten(0, (-1, heads)).transpose(1, 2).flatten(2)


@kernel
def _attend(queries: np.ndarray, keys: np.ndarray, values: np.ndarray, mixed: np.ndarray) -> None:
    """Each is (heads, tokens, size)."""
    _, count, size = keys.shape
    scores, no_bias = np.empty((_QUERIES, count), np.float32), np.zeros(max(count, size), np.float32)
    for head in range(len(queries)):
        (key_panels, key_steps), (panels, steps) = pack(keys[head]), pack_transposed(values[head])
        for first in range(0, queries.shape[1], _QUERIES):
            some, rows = queries[head, first : first + _QUERIES], mixed[head, first : first + _QUERIES]
            multiply(some, key_panels, key_steps, no_bias, scores, None)
            totals = _exponentiate(scores[: len(some)], np.float32(np.log2(np.e) / np.sqrt(size)))
            multiply(scores[: len(some)], panels, steps, no_bias, rows, None)
            for m in range(len(rows)):
                for k in range(size):
                    rows[m, k] *= np.float32(1) / totals[m]


@kernel
def _exponentiate(scores: np.ndarray, scale: np.float32) -> np.ndarray:
    """Turn each row s into 2^(scale · (s − max s)), and return their sums. A polynomial vectorises; exp does not."""
    totals, bits = np.empty(len(scores), np.float32), scores.view(np.int32)
    for m in range(len(scores)):
        row, highest, total = scores[m], np.int32(-(2**31)), np.float32(0)
        for n in range(len(row)):
            highest = max(highest, _ordered(bits[m, n]))
        top = np.int32(_ordered(highest)).view(np.float32)
        for n in range(len(row)):
            exponent = max((row[n] - top) * scale, _LOWEST_POWER)
            whole, power = np.rint(exponent), np.float32(0)
            for term in _POWER:
                power = power * (exponent - whole) + term
            row[n] = power * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
            total += row[n]
        totals[m] = total
    return totals


@kernel
def _ordered(bits: np.int32) -> np.int32:
    """A float's bits to an integer of the same order, and back. Vector instructions find the largest of those."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))
