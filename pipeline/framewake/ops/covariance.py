"""The scatter of vectors about their class means, and its shrunk inverse."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Scatter:
    """The within-class covariance Σ by its eigenvectors. Shrinking by s gives (1 − s) Σ + s · mean variance · I."""

    means: Tensor  # (classes, D)
    counts: Tensor  # (classes,)
    axes: Tensor  # (D, rank), the largest variance last
    variances: Tensor  # (rank,)

    @classmethod
    def of(cls, batches: Iterable[Tensor], targets: Tensor, classes: int) -> "Scatter":
        """From one pass over batches of vectors `(n, D)` of the classes `targets`, in bounded memory."""
        held: list[tuple[Tensor, Tensor]] = []  # while there are fewer vectors than dimensions
        counts, sums, products, origin = torch.zeros(classes), torch.zeros(()), None, None
        for vectors in batches:
            labels, targets = targets[: len(vectors)], targets[len(vectors) :]
            origin = vectors.mean(0) if origin is None else origin  # near zero, the products lose no digits
            held.append((vectors - origin, labels))
            counts = counts + labels.bincount(minlength=classes)
            sums = sums + torch.zeros(classes, len(origin), dtype=torch.float64).index_add(
                0, labels, held[-1][0].double()
            )
            if counts.sum() > len(origin):
                rows, held = torch.cat([rows for rows, _ in held]), []
                products = (rows.T @ rows).double() + (0 if products is None else products)
        assert origin is not None
        means, freedom = sums / counts.clamp(min=1)[:, None], max(float(counts.sum() - counts.count_nonzero()), 1)
        if products is None:  # the Gram matrix is the smaller, and has the same eigenvalues
            rows = torch.cat([rows - means[labels].float() for rows, labels in held])
            variances, axes = torch.linalg.eigh(rows @ rows.T)
            axes = functional.normalize(rows.T @ axes, dim=0)
        else:
            variances, axes = torch.linalg.eigh((products - means.T @ sums).float())
        kept = variances > max(1e-5 * float(variances[-1]), 1e-10 * float(origin.square().sum()))
        return cls(means.float() + origin, counts, axes[:, kept], variances[kept] / freedom)

    @property
    def centre(self) -> Tensor:
        return self.counts @ self.means / self.counts.sum()

    def gains(self, shrinkage: float, power: float) -> tuple[Tensor, float]:
        """The shrunk covariance's eigenvalues to the `-power`: along `axes` `(rank,)`, and along all others."""
        floor = shrinkage * float(self.variances.sum()) / len(self.axes) or 1.0  # one vector a class gives no scatter
        return ((1 - shrinkage) * self.variances + floor) ** -power, floor**-power

    def divide(self, vectors: Tensor, shrinkage: float, power: float = 1.0) -> Tensor:
        """`(..., D)` times the shrunk covariance to the `-power`. A power of one half whitens."""
        along, elsewhere = self.gains(shrinkage, power)
        return elsewhere * vectors + (vectors @ self.axes * (along - elsewhere)) @ self.axes.T

    def whitening(self, shrinkage: float) -> Tensor:
        """The symmetric `(D, D)` matrix that whitens."""
        return self.divide(torch.eye(len(self.axes)), shrinkage, 0.5)
