"""Compiled soft-DTW kernels for the CPU, in float64.

They are plain loops over whole arrays: slices and array expressions would multiply the time that numba compiles for.
"""

import math

import numpy as np

from framewake.kernels import compiler

# Within these limits every path that matters keeps its weight exp(-cost/γ) inside the range of float64.
_MAX_PRODUCT_STEPS, _MIN_PRODUCT = 128, 1e-200

_kernel = compiler(fastmath={"reassoc", "contract"})


@_kernel
def _align_by_products(
    cost: np.ndarray, first: int, m: int, gamma: float, expected: np.ndarray, work: np.ndarray
) -> float:
    """Sum the paths' weights, at one exponential a cell. Returns NaN where they leave the range of float64."""
    n, rate = cost.shape[0], -1.0 / gamma
    for i in range(n + 2):
        work[0, i, 0] = work[1, i, m + 1] = 0.0
    for j in range(m + 2):
        work[0, 0, j] = work[1, n + 1, j] = 0.0
    work[0, 0, 0] = 1.0
    for i in range(n):
        for j in range(m):
            weight = expected[i, first + j] = math.exp(rate * cost[i, first + j])
            work[0, i + 1, j + 1] = weight * (work[0, i, j] + work[0, i, j + 1] + work[0, i + 1, j])
    total = work[0, n, m]
    if not total > _MIN_PRODUCT:
        return math.nan
    work[1, n + 1, m + 1] = 1.0 / total
    for i in range(n, 0, -1):
        for j in range(m, 0, -1):
            onward = work[1, i + 1, j + 1] + work[1, i + 1, j] + work[1, i, j + 1]
            work[1, i, j] = expected[i - 1, first + j - 1] * onward
            expected[i - 1, first + j - 1] = work[0, i, j] * onward
    return -gamma * math.log(total)


@_kernel
def _align_by_logs(cost: np.ndarray, first: int, m: int, gamma: float, expected: np.ndarray, work: np.ndarray) -> float:
    """The recursion on costs, which holds for any γ ≥ 0. `work[1:]` keeps each predecessor's share of a cell."""
    n = cost.shape[0]
    for i in range(n + 1):
        for j in range(m + 1):
            work[0, i, j] = math.inf
    work[0, 0, 0] = 0.0
    for i in range(n):
        for j in range(m):
            diagonal, up, left = work[0, i, j], work[0, i, j + 1], work[0, i + 1, j]
            low = min(diagonal, up, left)
            if gamma > 0:
                a, b, c = (
                    math.exp((low - diagonal) / gamma),
                    math.exp((low - up) / gamma),
                    math.exp((low - left) / gamma),
                )
            else:
                a = 1.0 if diagonal == low else 0.0
                b = 1.0 - a if up == low else 0.0
                c = 1.0 - a - b
            total = a + b + c
            work[0, i + 1, j + 1] = cost[i, first + j] + low - gamma * math.log(total)
            work[1, i, j], work[2, i, j], work[3, i, j] = a / total, b / total, c / total
    for i in range(n - 1, -1, -1):
        for j in range(m - 1, -1, -1):
            mass = 1.0 if i == n - 1 and j == m - 1 else 0.0
            if i + 1 < n and j + 1 < m:
                mass += expected[i + 1, first + j + 1] * work[1, i + 1, j + 1]
            if i + 1 < n:
                mass += expected[i + 1, first + j] * work[2, i + 1, j]
            if j + 1 < m:
                mass += expected[i, first + j + 1] * work[3, i, j + 1]
            expected[i, first + j] = mass
    return work[0, n, m]


@_kernel
def _align(cost: np.ndarray, first: int, m: int, gamma: float, expected: np.ndarray, work: np.ndarray) -> float:
    """Soft-DTW on `m` columns of `cost` from `first`. The same columns of `expected` get the expected alignment."""
    if gamma > 0 and cost.shape[0] + m <= _MAX_PRODUCT_STEPS:
        value = _align_by_products(cost, first, m, gamma, expected, work)
        if not math.isnan(value):
            return value
    return _align_by_logs(cost, first, m, gamma, expected, work)


@_kernel
def _align_each(
    cost: np.ndarray, first: int, gamma: float, values: np.ndarray, expected: np.ndarray, work: np.ndarray
) -> None:
    for problem in range(len(cost)):
        values[problem] = _align(cost[problem], first, cost.shape[2], gamma, expected[problem], work)


def align(cost: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """`(B, n, m)` costs → soft-DTW values `(B,)` and expected alignments `(B, n, m)`."""
    batch, n, m = cost.shape
    values, expected = np.empty(batch), np.empty(cost.shape)
    # The column 0 is passed in, as numba would compile the kernels a second time for a literal.
    _align_each(np.ascontiguousarray(cost), 0, float(gamma), values, expected, np.empty((4, n + 2, m + 2)))
    return values, expected


@_kernel
def _costs_from_gram(mixing: np.ndarray, gram: np.ndarray, cost: np.ndarray) -> None:
    steps, pooled = mixing.shape
    for i in range(steps):
        squared_norm = 0.0
        for j in range(pooled):
            product = 0.0
            for k in range(pooled):
                product += mixing[i, k] * gram[j, k]
            squared_norm += mixing[i, j] * product
            cost[i, j] = gram[j, j] - 2.0 * product
        for j in range(pooled):
            cost[i, j] += squared_norm


@_kernel
def _costs_from_channels(mixing: np.ndarray, channels: np.ndarray, cost: np.ndarray) -> None:
    steps, pooled = mixing.shape
    for i in range(steps):
        for j in range(pooled):
            cost[i, j] = 0.0
        for c in range(len(channels)):
            centre = 0.0
            for j in range(pooled):
                centre += mixing[i, j] * channels[c, j]
            for j in range(pooled):
                gap = centre - channels[c, j]
                cost[i, j] += gap * gap


@_kernel
def _refine_each(
    all_mixing: np.ndarray,
    data: np.ndarray,
    is_gram: bool,
    edges: np.ndarray,
    gamma: float,
    iterations: int,
    tolerance: float,
    cost: np.ndarray,
    work: np.ndarray,
) -> None:
    steps, pooled = cost.shape
    for problem in range(len(data)):
        mixing, supports, previous = all_mixing[problem], data[problem], math.inf
        for _ in range(iterations):
            if is_gram:
                _costs_from_gram(mixing, supports, cost)
            else:
                _costs_from_channels(mixing, supports, cost)
            objective = 0.0
            for n in range(len(edges) - 1):
                length = edges[n + 1] - edges[n]
                weight = 1.0 / length
                objective += weight * _align(cost, edges[n], length, gamma, mixing, work)
                for i in range(steps):
                    for j in range(edges[n], edges[n + 1]):
                        mixing[i, j] *= weight
            for i in range(steps):
                total = 0.0
                for j in range(pooled):
                    total += mixing[i, j]
                scale = 1.0 / total
                for j in range(pooled):
                    mixing[i, j] *= scale
            if previous - objective <= tolerance * (abs(objective) + gamma):
                break
            previous = objective


def refine(
    start: np.ndarray,
    data: np.ndarray,
    is_gram: bool,
    lengths: list[int],
    gamma: float,
    iterations: int,
    tolerance: float,
) -> np.ndarray:
    """Mixing matrices `(B, T, L)` from `start` `(T, L)`, given Gram matrices `(B, L, L)` or channels `(B, C, L)`."""
    mixing = np.broadcast_to(start, (len(data), *start.shape)).copy()
    cost, work = np.empty(start.shape), np.empty((4, len(start) + 2, max(lengths) + 2))
    edges, data = np.cumsum([0, *lengths]), np.ascontiguousarray(data)
    _refine_each(mixing, data, is_gram, edges, float(gamma), iterations, tolerance, cost, work)
    return mixing
