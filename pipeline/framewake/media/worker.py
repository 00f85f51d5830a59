"""A decoding process, and the handle that its parent holds. It loads neither torch nor pydantic."""

import ctypes
import os
import signal
import subprocess
import sys
import time
import traceback
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from framewake.errors import FramewakeError

# A worker is sent a Task. It sends back any number of answers and signs of life, then an exception or _DONE.
Task = tuple[Callable[..., Iterator[Any]], tuple[Any, ...]]
_ALIVE, _DONE = "alive", "done"
_PULSE_SECONDS = 0.1
_PR_SET_PDEATHSIG = 1
# multiprocessing would import the parent's main module, and torch with it.
_PROGRAM = "import sys; sys.path[:] = sys.argv[3:]; from framewake.media.worker import serve; serve()"


class HungError(Exception):
    """The worker showed no sign of life in time."""


class CrashedError(Exception):
    """The worker died. The message says how."""


class Worker:
    """The thread that makes it must outlive it: Linux ends the process when that thread ends."""

    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), str(os.getpid()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                process_group=0,  # Ctrl-C is the parent's to handle
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )
        self._started = False

    def run(self, task: Task, timeout: float) -> Iterator[Any]:
        """The task's answers. Raises what the task raises, HungError or CrashedError."""
        try:
            # Starting is not timed: a slow start is no fault of the first file.
            self._started = self._started or self._connection.recv() == _ALIVE
            self._connection.send(task)
            while (message := self._receive(timeout)) != _DONE:
                if isinstance(message, Exception):
                    raise message
                if message != _ALIVE:
                    yield message
        except (EOFError, OSError) as error:
            code = self._process.wait()
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            if not self._started:
                raise FramewakeError(f"A decoding process did not start ({cause}). Check the installation.") from error
            raise CrashedError(cause) from error

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        """Safe from any thread."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._connection.close()

    def _receive(self, timeout: float) -> Any:
        # Waited for in slices, so that the hours that a job spends suspended count as one slice.
        slices = 10
        if not any(self._connection.poll(timeout / slices) for _ in range(slices)):
            raise HungError
        return self._connection.recv()


class IdleWorkers:
    """Workers that wait for a program's next call, since starting one takes longer than decoding a clip."""

    def __init__(self) -> None:
        self._owner = 0

    def take(self) -> Worker:
        if self._owner != os.getpid():  # a forked child has neither the parent's threads nor a right to its pipes
            self._owner, self._starter, self._waiting = os.getpid(), ThreadPoolExecutor(1), list[Worker]()
            weakref.finalize(self, _close_all, self._waiting, self._owner)
        with suppress(IndexError):
            while not (worker := self._waiting.pop()).is_alive():  # its death must not be blamed on the next file
                worker.close()
            return worker
        return self._starter.submit(Worker).result()  # its thread lives as long as this object

    def put(self, worker: Worker) -> None:
        self._waiting.append(worker)


def _close_all(workers: list[Worker], owner: int) -> None:
    for worker in workers if os.getpid() == owner else ():
        worker.close()


def serve() -> None:
    """The worker's main loop. It ends with the parent."""
    connection, parent = Connection(int(sys.argv[1])), int(sys.argv[2])
    if sys.platform == "linux":  # a closed connection ends a working process, but not a hung one
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    due = 0.0

    def alive() -> None:
        nonlocal due
        if time.monotonic() >= due:
            connection.send(_ALIVE)
            due = time.monotonic() + _PULSE_SECONDS

    with suppress(EOFError, ConnectionError):
        alive()
        while os.getppid() == parent:
            function, arguments = connection.recv()
            try:
                for answer in function(*arguments, alive):
                    connection.send(answer)
                connection.send(_DONE)
            except FramewakeError as error:
                connection.send(error)
            except Exception:
                connection.send(RuntimeError(f"A decoding process failed:\n{traceback.format_exc()}"))
