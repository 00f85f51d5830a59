"""The command line: arguments and the display of errors. The work is done in framewake.steps."""

import atexit
import gc
import io
import signal
import sys
import threading
import time
from importlib import import_module
from typing import TYPE_CHECKING

from framewake.errors import FramewakeError, explain

if TYPE_CHECKING:
    from typer import Typer

_SECONDS_TO_SAVE = 5


def application(command: str = "") -> "Typer":
    """`predict` and `serve` are spared the other commands, whose imports take longer than an ONNX file's answer."""
    from framewake.cli.app import app  # late, so that `main` handles Ctrl-C while the libraries load

    # Each module adds its commands, in the order that help lists them.
    for module in ("models",) if command in ("predict", "serve") else ("workflow", "models", "insight", "cache"):
        import_module(f"framewake.cli.{module}")
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    _unwind_on_signals()
    atexit.register(gc.freeze)  # a last search of PyTorch's modules for cycles would take half a second
    try:
        application("".join(sys.argv[1:2]))(prog_name="framewake")
    except (FramewakeError, OSError, MemoryError) as error:
        sys.exit(f"Error: {explain(error)}")


def _say_nothing(*_: object) -> None:
    pass


def _unwind_on_signals() -> None:
    """End on `kill` or a scheduler's time limit as on Ctrl-C: through the `finally` blocks that save finished work."""
    deaf_until = 0.0

    def stop(number: int, _: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:  # one request often arrives twice, from the terminal and from a parent
            deaf_until = time.monotonic() + _SECONDS_TO_SAVE
            # An import or a thread that is cut short fails with errors of its own, which tell the user nothing.
            sys.excepthook = sys.unraisablehook = threading.excepthook = _say_nothing
            sys.exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
