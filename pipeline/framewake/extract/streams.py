"""Passes of the backbone side by side, each on its own share of a CPU's threads.

Threads that share one pass wait for each other after every operator, and all of them stall whenever a decoder takes
the core of one. Threads that each have a pass never wait.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import torch

T = TypeVar("T")

_MOST_STREAMS = 8  # each holds a batch in memory, and needs the interpreter between its operators


class Streams:
    """Use it as a context manager. A GPU has one stream: the caller's thread, since its work is queued anyway."""

    def __init__(self, device: torch.device, count: int | None = None) -> None:
        self.device, self._all_threads = device, torch.get_num_threads()
        self.count = (count or count_streams(self._all_threads)) if device.type == "cpu" else 1
        self.threads = self._all_threads // self.count
        self._pool = ThreadPoolExecutor(self.count, "backbone", torch.set_num_threads, (self.threads,))
        self._aside = ThreadPoolExecutor(1, "aside", torch.set_num_threads, (self.threads,))

    def start(self, work: Callable[[], T]) -> Callable[[], T]:
        """Returns what waits for the result of `work`."""
        if self.count > 1:
            return self._pool.submit(work).result
        result = work()
        return lambda: result

    def aside(self, work: Callable[..., T], *arguments: object) -> T:
        """Operators between passes. On all of the caller's threads, each would spin until the passes left it a core."""
        return self._aside.submit(work, *arguments).result() if self.count > 1 else work(*arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._aside.shutdown()
        torch.set_num_threads(self._all_threads)  # a stream's number also became that of every later thread


def count_streams(threads: int) -> int:
    """The largest number that leaves the fewest threads idle."""
    most = min(threads, _MOST_STREAMS)
    return min(range(most, most // 4, -1), key=lambda count: threads % count)
