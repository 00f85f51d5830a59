"""Bootstrap intervals that pair up between methods.

Every figure is resampled with the same draws, which depend only on the number of test units (images, videos or
episodes). Subtracting two methods' replicates therefore gives a paired interval on their difference.
"""

from collections.abc import Iterator

import numpy as np

REPLICATES = 1000


def resample_counts(n_units: int, *, stream: int = 0) -> Iterator[np.ndarray]:
    """For each replicate, how often each unit is drawn: `(n_units,)`. Streams are independent of each other."""
    generator = np.random.default_rng([n_units, stream])
    for _ in range(REPLICATES):
        yield np.bincount(generator.integers(n_units, size=n_units), minlength=n_units)


def seed_weights(n_seeds: int) -> np.ndarray:
    """`(REPLICATES, n_seeds)` weights that resample training seeds; each row sums to 1."""
    return np.stack(list(resample_counts(n_seeds, stream=1))) / n_seeds


def percentile_interval(replicates: np.ndarray) -> tuple[float, float] | None:
    """The central 95% of the replicates. One is NaN where its draw held a single class, and is left out."""
    defined = replicates[np.isfinite(replicates)]
    if len(defined) < 2:
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def ratio_replicates(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Replicates of Σ numerators / Σ denominators: `(..., seeds, units)` → `(..., REPLICATES)`.

    Seeds and units are both resampled. A replicate whose denominator is 0 is NaN.
    """
    both = np.stack(np.broadcast_arrays(numerators, denominators)).astype(np.float64)
    seeds, units = both.shape[-2:]
    sums = [
        both @ counts @ weights for counts, weights in zip(resample_counts(units), seed_weights(seeds), strict=True)
    ]
    above, below = np.stack(sums, axis=-1)
    return np.divide(above, below, out=np.full_like(above, np.nan), where=below > 0)


def mean_replicates(scores: np.ndarray) -> np.ndarray:
    """Replicates of the mean of `scores`, `(seeds, units)` → `(REPLICATES,)`."""
    return ratio_replicates(scores, np.ones(1))


def class_mean_replicates(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Replicates of the mean of the classes' means, for labels `(units,)` from 0. A class not drawn is left out."""
    replicates, scores = [], scores.astype(np.float64)
    for counts, weights in zip(resample_counts(len(labels)), seed_weights(len(scores)), strict=True):
        sums, sizes = np.bincount(labels, counts * (weights @ scores)), np.bincount(labels, counts)
        replicates.append(np.mean(sums[sizes > 0] / sizes[sizes > 0]))
    return np.array(replicates)
