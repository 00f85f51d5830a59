"""Messages and progress. They go to standard error, so that standard output carries only data."""

import io
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock
from typing import TypeVar

from tqdm import tqdm

_QUIET_SECONDS = 1.0  # work that ends sooner shows no progress at all
_LOG_INTERVAL, _TERMINAL_INTERVAL = 10.0, 0.2
Value = TypeVar("Value")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"Warning: {message}")


class _Bar(tqdm):
    monitor_interval, _lock = 0, RLock()  # tqdm would start a thread, and make a lock between processes


class _Lines(io.TextIOBase):
    """Gives each state of a bar a line of its own, as a log needs."""

    def write(self, text: str) -> int:
        if text.strip():
            say(text.strip())
        return len(text)


@contextmanager
def progress(title: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield `advance(n)`. A `total` of 0 is unknown.

    The rate and the time left are measured from the first line on, so that warming up does not count.
    """
    due, done, bar, terminal = time.monotonic() + _QUIET_SECONDS, 0, None, sys.stderr.isatty()
    layout = "{desc}: {n:,}/{total:,}{unit}, {rate_noinv_fmt}, {remaining} left" if total else "{desc}: {n:,}{unit}"

    def advance(count: int) -> None:
        nonlocal done, bar
        done += count
        if bar is not None:
            bar.total = max(total, done)
            bar.update(count)
        elif time.monotonic() >= due and done != total:
            output, interval = (sys.stderr, _TERMINAL_INTERVAL) if terminal else (_Lines(), _LOG_INTERVAL)
            options = {"mininterval": interval, "miniters": 1, "smoothing": 0, "bar_format": layout, "file": output}
            options["position"] = None if terminal else 0  # a bar under another would move the cursor up
            bar = shown.enter_context(
                _Bar(desc=title, total=max(total, done), initial=done, unit=f" {unit}", **options)
            )

    with ExitStack() as shown:
        yield advance


def tracked(title: str, values: Collection[Value], unit: str) -> Iterator[Value]:
    """The values, with the progress of the loop that takes them."""
    with progress(title, len(values), unit) as advance:
        for value in values:
            yield value
            advance(1)
