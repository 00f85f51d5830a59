"""Bootstrap intervals that pair up between methods.

Every figure is resampled with the same draws, which depend only on the test units (images, videos or episodes) and
their groups. Subtracting two methods' replicates therefore gives a paired interval on their difference.

Related units, such as the frames of one recording, tend to be right or wrong together, so whole groups are drawn.
`groups` is `(units,)` and names each unit's group by a number or a text. Without it, every unit stands alone.
"""

from collections.abc import Iterator

import numpy as np

REPLICATES = 1000
_Z = 1.96


def resample_counts(n_units: int, groups: np.ndarray | None = None, *, stream: int = 0) -> Iterator[np.ndarray]:
    """For each replicate, how often each unit is drawn: `(n_units,)`. Streams are independent of each other."""
    numbers = np.arange(n_units) if groups is None else _numbered(groups)
    n_groups = int(numbers.max()) + 1
    generator = np.random.default_rng([n_groups, stream])
    for _ in range(REPLICATES):
        yield np.bincount(generator.integers(n_groups, size=n_groups), minlength=n_groups)[numbers]


def seed_weights(n_seeds: int) -> np.ndarray:
    """`(REPLICATES, n_seeds)` weights that resample training seeds; each row sums to 1."""
    return np.stack(list(resample_counts(n_seeds, stream=1))) / n_seeds


def widened(replicates: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Stretch `(..., REPLICATES)` about their mean, as a bootstrap of a few groups is too narrow.

    The factor turns a normal interval into Student's. Groups of unequal size count as fewer (Kish's effective number).
    """
    if not (count := _effective_count(groups)):
        return replicates
    if count == 1:  # every draw is the one group, which says nothing of others
        return np.full_like(replicates, np.nan)
    from scipy.special import stdtrit  # planning imports this module

    count = max(count, 2)
    centre = np.ma.masked_invalid(replicates).mean(axis=-1, keepdims=True).filled(np.nan)
    factor = stdtrit(count - 1, 0.975) / _Z * np.sqrt(count / (count - 1))
    return np.asarray(centre + factor * (replicates - centre))


def across_folds(replicates: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Stretch the `(REPLICATES,)` of a cross-validated figure.

    Each group is tested once and also trains the other folds' models, so their errors go together. That matters where
    groups are few. The factor was set on simulated bursts, with benchmarks/splits.py.
    """
    centre, count = np.ma.masked_invalid(replicates).mean(), _effective_count(groups)
    return np.asarray(centre + (1 + 3 / count) * (replicates - centre)) if count > 1 else replicates


def percentile_interval(replicates: np.ndarray) -> tuple[float, float] | None:
    """The central 95% of the replicates. One is NaN where its draw held a single class, and is left out."""
    defined = replicates[np.isfinite(replicates)]
    if len(defined) < 2:
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def ratio_replicates(numerators: np.ndarray, denominators: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Replicates of Σ numerators / Σ denominators: `(..., seeds, units)` → `(..., REPLICATES)`.

    Seeds and units are both resampled. A replicate whose denominator is 0 is NaN.
    """
    both = np.stack(np.broadcast_arrays(numerators, denominators)).astype(np.float64)
    seeds, units = both.shape[-2:]
    draws = zip(resample_counts(units, groups), seed_weights(seeds), strict=True)
    above, below = np.stack([both @ counts @ weights for counts, weights in draws], axis=-1)
    return widened(np.divide(above, below, out=np.full_like(above, np.nan), where=below > 0), groups)


def mean_replicates(scores: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Replicates of the mean of `scores`, `(seeds, units)` → `(REPLICATES,)`."""
    replicates = ratio_replicates(scores, np.ones(1), groups)
    if scores.dtype == bool and (count := _effective_count(groups)):
        # Every draw of eight groups that are all right is all right, yet the ninth may be wrong. So the nearer an
        # accuracy is to an end, the more of this doubt is added: the share of groups that goes unseen 1 time in 20.
        doubt = abs(2 * scores.mean() - 1) * (1 - 0.05 ** (1 / count))
        replicates += doubt / _Z * np.random.default_rng(0).standard_normal(REPLICATES)
    return replicates


def class_mean_replicates(scores: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Replicates of the mean of the classes' means, for labels `(units,)` from 0. A class not drawn is left out."""
    replicates, scores = [], scores.astype(np.float64)
    for counts, weights in zip(resample_counts(len(labels), groups), seed_weights(len(scores)), strict=True):
        sums, sizes = np.bincount(labels, counts * (weights @ scores)), np.bincount(labels, counts)
        replicates.append(np.mean(sums[sizes > 0] / sizes[sizes > 0]))
    return widened(np.array(replicates), groups)


def _numbered(groups: np.ndarray) -> np.ndarray:
    """From 0 in the order of first appearance, so that the draws do not depend on the groups' names."""
    _, first, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[numbers])


def _effective_count(groups: np.ndarray | None) -> float:
    """How many groups of equal size these are worth. It is 0 where every unit stands alone."""
    sizes = np.ones(1) if groups is None else np.unique(groups, return_counts=True)[1]
    return float(sizes.sum() ** 2 / np.square(sizes).sum()) if sizes.max() > 1 else 0.0
