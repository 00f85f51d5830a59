"""Features as directions, and the threads that multiply them."""

from contextlib import AbstractContextManager

import numpy as np
from threadpoolctl import threadpool_limits


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """`(..., C)`, as float32. A vector of zeros stays one."""
    return np.asarray(vectors / lengths(vectors)[..., None], np.float32)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """`(..., C)` → `(...)`, and never zero."""
    return np.asarray(np.maximum(np.sqrt(np.einsum("...c,...c->...", vectors, vectors)), 1e-30))


def one_thread_if(is_small: bool) -> AbstractContextManager[object]:
    """For work of many short BLAS calls, in which NumPy's and SciPy's spinning threads would fight for cores."""
    import scipy.linalg  # noqa: F401  (a limit reaches only the libraries that are loaded)

    return threadpool_limits(1 if is_small else None, "blas")
