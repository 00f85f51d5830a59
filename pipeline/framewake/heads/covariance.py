"""The scatter of vectors about their class means, and its shrunk inverse."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on first use, which a prediction is spared

from framewake.vectors import one_thread_if, unit_length

_WORTH_THREADS = 2000  # rows of a matrix


@dataclass(frozen=True)
class Scatter:
    """The within-class covariance Σ by its eigenvectors. Shrinking by s gives (1 − s) Σ + s · mean variance · I."""

    means: np.ndarray  # (classes, D)
    counts: np.ndarray  # (classes,)
    axes: np.ndarray  # (D, rank), the largest variance last
    variances: np.ndarray  # (rank,)

    @classmethod
    def of(cls, batches: Iterable[np.ndarray], targets: np.ndarray, classes: int) -> "Scatter":
        """From one pass over batches of float32 vectors `(n, D)` of the classes `targets`, in bounded memory."""
        held: list[np.ndarray] = []  # while there are fewer vectors than dimensions
        seen, sums, products, origin = 0, np.zeros(()), None, None
        for vectors in batches:
            origin = vectors.mean(0) if origin is None else origin  # near zero, the products lose no digits
            held.append(vectors - origin)
            places = targets[seen : (seen := seen + len(vectors))], np.arange(len(vectors))
            sums = sums + scipy.sparse.csr_array((np.ones(len(vectors)), places), (classes, len(vectors))) @ held[-1]
            if seen > len(origin):
                rows, held = np.concatenate(held), []
                products = (rows.T @ rows).astype(np.float64) + (0 if products is None else products)
        assert origin is not None
        counts = np.bincount(targets, minlength=classes).astype(np.float32)
        means = sums / counts.clip(min=1)[:, None]
        if products is None:  # the Gram matrix is the smaller, and has the same eigenvalues
            rows = np.concatenate(held) - means.astype(np.float32)[targets]
            variances, axes = _eigenpairs(rows @ rows.T)
            axes = unit_length(axes.T @ rows).T
        else:
            variances, axes = _eigenpairs((products - means.T @ sums).astype(np.float32))
        kept = variances > max(1e-5 * float(variances[-1]), 1e-10 * float(origin @ origin))
        freedom = max(seen - int(np.count_nonzero(counts)), 1)
        return cls(means.astype(np.float32) + origin, counts, axes[:, kept], variances[kept] / freedom)

    @property
    def centre(self) -> np.ndarray:
        return np.asarray(self.counts @ self.means / self.counts.sum())

    def gains(self, shrinkage: float, power: float) -> tuple[np.ndarray, float]:
        """The shrunk covariance's eigenvalues to the `-power`: along `axes` `(rank,)`, and along all others."""
        floor = shrinkage * float(self.variances.sum()) / len(self.axes) or 1.0  # one vector a class gives no scatter
        return ((1 - shrinkage) * self.variances + floor) ** -power, floor**-power

    def divide(self, vectors: np.ndarray, shrinkage: float, power: float = 1.0) -> np.ndarray:
        """`(..., D)` times the shrunk covariance to the `-power`. A power of one half whitens."""
        along, elsewhere = self.gains(shrinkage, power)
        return np.asarray(elsewhere * vectors + (vectors @ self.axes * (along - elsewhere)) @ self.axes.T)

    def whitening(self, shrinkage: float) -> np.ndarray:
        """The symmetric `(D, D)` matrix that whitens."""
        return self.divide(np.eye(len(self.axes), dtype=np.float32), shrinkage, 0.5)


def _eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with one_thread_if(len(matrix) < _WORTH_THREADS):
        values, vectors = scipy.linalg.eigh(matrix, driver="evd")
    return values, vectors
