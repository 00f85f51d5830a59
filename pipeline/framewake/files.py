"""Atomic writes, reads that name a damaged file, and content hashes."""

import errno
import hashlib
import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from framewake.errors import DamagedFileError, FramewakeError

HASH_LENGTH = 32  # hex digits of SHA-256 that are kept
_UNFINISHED = ".framewake.partial"


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block succeeds, so that no reader sees half a file.

    A durable file also survives a power cut. That takes some milliseconds, which a file that is rebuilt can save.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex[:8]}.partial{path.suffix}")
    try:
        yield partial
        if durable:
            sync(partial)
        partial.replace(path)
    except OSError as error:
        if error.errno and str(error.filename or partial) == str(partial):
            error.filename = str(path)  # a failed write names no file, or one that the user does not know
        raise
    finally:
        with suppress(OSError):
            partial.unlink()
    if durable:
        with suppress(OSError):  # some network file systems cannot sync a folder
            sync(path.parent)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder whose content appears at `path` once the block succeeds. A failure leaves nothing."""
    refuse_occupied(path)
    is_new = not path.exists()  # else it is an empty folder, perhaps a disk's top one, which cannot be replaced
    partial = path.with_name(f".{path.name}.partial") if is_new else path / _UNFINISHED
    shutil.rmtree(partial, ignore_errors=True)  # a killed command may have left it
    try:
        partial.mkdir(parents=True)
        yield partial
        for source, target in [(partial, path)] if is_new else [(each, path / each.name) for each in partial.iterdir()]:
            source.rename(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, error.strerror, str(path)) from error  # a failed copy names its source
        raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_text(path: Path, text: str, *, durable: bool = True) -> None:
    """Write atomically, and leave a file that already holds this text untouched."""
    content, exists = text.encode(), path.is_file()
    if not (exists and path.stat().st_size == len(content) and path.read_bytes() == content):
        with replacing(path, durable=durable) as partial:
            partial.write_bytes(content)
            if exists and not is_protected(path):
                with suppress(PermissionError):  # as on a Windows share, which has no modes
                    shutil.copymode(path, partial)


def is_protected(path: Path) -> bool:
    """Whether a file is read-only even to its owner, as DVC leaves those that it links to its cache."""
    return not path.stat().st_mode & stat.S_IWUSR


def link(source: Path, target: Path) -> None:
    with replacing(target, durable=False) as partial:
        os.link(source.resolve(), partial)  # DVC may have left a symbolic link to its cache


def can_link(folder: Path) -> bool:
    """Whether this folder's file system has hard links."""
    with suppress(OSError), TemporaryDirectory(".partial", ".", folder) as trial:
        Path(trial, "file").touch()
        os.link(Path(trial, "file"), Path(trial, "link"))
        return True
    return False


def link_or_copy(source: Path, target: Path) -> bool:
    """Hard-link, or copy where that cannot be done, as between two disks. Says whether it linked."""
    try:
        link(source, target)
    except OSError:
        with replacing(target) as partial:
            shutil.copyfile(source, partial)
        return False
    return True


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    write_text(path, json.dumps(value, sort_keys=True) + "\n", durable=durable)


def read_json(path: Path, default: Any = None, *, remedy: str = "Restore it from a copy.") -> Any:
    """The file's value, or `default` where there is no such file."""
    if not path.is_file():
        return default
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise DamagedFileError(path, remedy) from None


def read_derived(path: Path, default: Any = None) -> Any:
    """Read JSON that can be worked out again, such as an index, a receipt or a cache. Damaged, it counts as absent."""
    try:
        return read_json(path, default)
    except DamagedFileError:
        return default


def write_cache(path: Path, value: Any) -> None:
    """Save JSON that only saves time. A workspace that is full, or someone else's, can be looked at without it."""
    with suppress(OSError):
        write_json(path, value, durable=False)


def hash_value(value: Any) -> str:
    """The hash of any value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:HASH_LENGTH]


def hash_file(path: Path | str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:HASH_LENGTH]


def file_stamp(file: Path | str | int | os.stat_result) -> str:
    """It changes when the file does. ctime catches the copies and edits that preserve mtime."""
    found = file if isinstance(file, os.stat_result) else os.stat(file)
    return f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}:{found.st_ino}"


def stamps_below(paths: Iterable[Path | str]) -> list[str]:
    """The stamps of these paths and of all below them. An absent one has none."""
    waiting, stamps, seen = list(map(str, paths)), [], set()
    while waiting:
        with suppress(OSError):
            found = os.stat(path := waiting.pop())
            if not stat.S_ISDIR(found.st_mode):
                stamps.append(f"{path}:{file_stamp(found)}")
            elif (found.st_dev, found.st_ino) not in seen:  # links can make a loop
                seen.add((found.st_dev, found.st_ino))
                stamps.append(path)
                waiting += (os.path.join(path, name) for name in sorted(os.listdir(path)))
    return stamps


class HashCache:
    """Content hashes that are read again only when a file's size, times or inode change.

    Use it as a context manager: it saves what it learned on exit, also after an interruption.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._known: dict[str, list[str]] = read_derived(path, {}) if path else {}
        self._changed = False

    def __call__(self, path: Path | str, *, reread: bool = False) -> str:
        name, stamp = os.fspath(path), file_stamp(path)
        if reread or self._known.get(name, [""])[0] != stamp:
            self._known[name] = [stamp, hash_file(name)]
            self._changed = True
        return self._known[name][1]

    def __enter__(self) -> "HashCache":
        return self

    def __exit__(self, *_: object) -> None:
        if self._path and self._changed:
            write_cache(self._path, self._known)


def refuse_occupied(target: Path) -> None:
    if target.is_file() or (target.is_dir() and set(os.listdir(target)) - {_UNFINISHED}):
        raise FramewakeError(f"{target} exists already. Remove it, or export to another place.")
