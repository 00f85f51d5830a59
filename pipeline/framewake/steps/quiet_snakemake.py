"""Snakemake as `framewake run` starts it.

The steps say what they do, so unless it is given options, it shows only its warnings and errors. Its own `--quiet`
would drop the errors too.
"""

import atexit
import gc
import io
import logging
import re
import signal
import sys

_STEP_FAILED = re.compile(r"-m framewake step (.+?) *--in-workflow.*?exit status (\d+)", re.DOTALL)
_SUMMARIES = ("Exiting because a job execution failed", "At least one job did not complete successfully")
_SIGNALLED = 128  # a shell adds the signal's number


def _is_shown(record: logging.LogRecord) -> bool:
    """A step that fails says why, so Snakemake's account of it is left out, unless a signal gave it no time."""
    text = str(record.msg)
    if record.levelno < logging.WARNING or "-m framewake step" in str(getattr(record, "shellcmd", "")):
        return False
    if failed := _STEP_FAILED.search(text):
        number = int(failed[2]) - _SIGNALLED
        if number not in signal.valid_signals():
            return False
        cause = " The usual cause is that memory ran out." * (number == signal.SIGKILL)
        record.msg = (
            f"The step '{failed[1]}' was stopped by a signal ({signal.strsignal(number)}).{cause} "
            "Finished work is kept: run the same command again."
        )
    return not any(summary in text for summary in _SUMMARIES)


def _interrupt(*_: object) -> None:
    """Let Snakemake cancel its jobs, once and silently: wherever Ctrl-C finds it, it would print tracebacks."""
    signal.signal(signal.SIGINT, lambda *_: None)
    logging.disable()
    sys.stderr = io.StringIO()
    raise KeyboardInterrupt


def _main() -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as in a shell's background job
        signal.signal(signal.SIGINT, _interrupt)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])  # `framewake run` held it back until now
    from snakemake.cli import main
    from snakemake.logging import logger

    logging.raiseExceptions = False  # on a full disk, each line of its log would print a traceback
    if not any(argument.startswith("-") for argument in sys.argv[1:]):
        logger.addFilter(_is_shown)
    atexit.register(gc.freeze)  # a last search for cycles would take half a second
    main()


if __name__ == "__main__":
    _main()
