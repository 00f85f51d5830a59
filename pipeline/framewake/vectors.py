"""Features as directions."""

import numpy as np


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """`(..., C)`, as float32. A vector of zeros stays one."""
    lengths = np.sqrt(np.einsum("...c,...c->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-30), np.float32)
