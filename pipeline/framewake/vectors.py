"""Features as directions."""

import numpy as np


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """`(..., C)`, as float32. A vector of zeros stays one."""
    return np.asarray(vectors / lengths(vectors)[..., None], np.float32)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """`(..., C)` → `(...)`, and never zero."""
    return np.asarray(np.maximum(np.sqrt(np.einsum("...c,...c->...", vectors, vectors)), 1e-30))
