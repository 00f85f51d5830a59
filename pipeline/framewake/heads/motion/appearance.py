"""What a clip's looks add to its descriptors: one person, filmed in one place, adds much the same to every action.

Kernel ridge regression from the pooled feature learns it from how training clips differ from their class's mean. For a
clip that looks like none of them, the kernel is near zero, and so is the estimate.
"""

import torch
from torch import Tensor
from torch.nn import functional

_SHARPNESS, _RIDGE = 5.0, 1.0


def fit_appearance(looks: Tensor, descriptors: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Centred features `(n, C)`, descriptors `(n, T, D)` and classes `(n,)` → `known` and `coefficients`."""
    known, rows = functional.normalize(looks, dim=1), descriptors.flatten(1)
    residuals = rows - class_means(rows, targets)[targets.unique(return_inverse=True)[1]]
    coefficients = torch.linalg.solve(_kernel(known, known) + _RIDGE * torch.eye(len(known)), residuals)
    return known, coefficients.contiguous().view_as(descriptors)


def appearance(looks: Tensor, known: Tensor, coefficients: Tensor) -> Tensor:
    """Centred features `(B, C)` → the part of their descriptors that these explain, `(B, T, D)`."""
    return torch.tensordot(_kernel(functional.normalize(looks, dim=1), known), coefficients, dims=1)


def class_means(rows: Tensor, targets: Tensor) -> Tensor:
    """`(n, D)` → `(classes, D)`, for the classes that occur."""
    return functional.normalize((targets.unique()[:, None] == targets).to(rows), p=1, dim=1) @ rows


def _kernel(first: Tensor, second: Tensor) -> Tensor:
    return (_SHARPNESS * (first @ second.T - 1)).exp()
