"""Locks between processes, which a killed holder does not keep."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from framewake.console import say

LEASE_SECONDS = 60.0
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, *, waiting: str = "", wait: bool = True) -> Iterator[bool]:
    """Hold a lock, and say `waiting` if another process has it. With `wait` off, yield whether it was free.

    Where the file system has no flock, the lock is a file that its holder keeps fresh, and that others take over
    once it has gone stale.
    """
    lock: BaseFileLock = FileLock(path, fallback_to_soft=False)
    try:
        held = _try(lock)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        lock = SoftFileLease(f"{path}.lease", lease_duration=LEASE_SECONDS)
        held = _try(lock)
    if wait and not held:
        if waiting:
            say(waiting)
        lock.acquire()
    try:
        yield wait or held
    finally:
        lock.release()


def _try(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
