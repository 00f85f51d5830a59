"""A decoder that misbehaves on request. It is a module of its own because worker processes have to import it."""

import ctypes
import os
import signal
import sys
import time
from importlib import import_module


def scripted(path, _files, _content, alive):
    """Does what the file's name says."""
    match path.name:
        case "pid":
            yield os.getpid()
        case "hang":
            path.write_text(str(os.getpid()))
            ctypes.PyDLL(None).sleep(300)  # holds the interpreter's lock, as a stuck C library may
        case "slow":
            for _ in range(30):
                time.sleep(0.1)
                alive()
            yield "finished"
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        case "crash once":
            yield 0
            if not path.exists():
                path.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            yield from (1, 2)
        case "modules":
            import_module("framewake.media.videos")
            yield set(sys.modules)
        case _:
            raise KeyError(path.name)
