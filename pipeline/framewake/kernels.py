"""Loops that numba compiles. It is slow to import, so import this late."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def compiler(*, fastmath: bool | set[str]) -> Callable[[Callable], Any]:
    """A decorator for kernels that run beside other threads, and are kept on disk for the next process."""

    def compiled(function: Callable) -> Any:
        kernel = njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
        with suppress(RuntimeError):  # a read-only container has no place for them, so each process compiles its own
            kernel.enable_caching()
        return kernel

    return compiled
