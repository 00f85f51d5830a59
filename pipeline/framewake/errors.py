"""The errors that a user can fix."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

_FULL = "Free some space, then run the same command again: finished work is kept."
_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FULL),
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM),
        "Ask its owner for access, or work in a copy. Those who share a workspace each need `umask 002`.",
    ),
    errno.EROFS: "Work in a copy on a disk that can be written to.",
    errno.EMFILE: "Raise the limit with `ulimit -n`.",
}


class FramewakeError(Exception):
    """A problem that the user can fix. The message names the cause and the remedy."""


class UnreadableFileError(FramewakeError):
    """A media file whose content cannot be used. It costs that file, not the run."""

    def __init__(self, path: object, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"Cannot read {self.path}: {self.reason}"


class DamagedFileError(FramewakeError):
    """A file that framewake wrote, and that has since been cut short or overwritten."""

    def __init__(self, path: object, remedy: str) -> None:
        super().__init__(path, remedy)
        self.path, self.remedy = path, remedy

    def __str__(self) -> str:
        return f"{self.path} is empty or damaged. {self.remedy}"


def explain(error: FramewakeError | OSError | MemoryError) -> str:
    """The cause and the remedy, also for the errors that the machine raises."""
    if isinstance(error, MemoryError):
        return "Memory ran out. Close other programs, or use fewer files or a smaller `size`: finished work is kept."
    if isinstance(error, OSError) and error.errno:
        place = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{place}. {_REMEDIES.get(error.errno, '')}".strip()
    return str(error)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when none is near."""
    names = sorted(choices)
    nearest = get_close_matches(word, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"The choices are: {', '.join(names) or 'none'}."
