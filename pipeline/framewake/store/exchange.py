"""Features as HDF5 and npy, for other tools."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from framewake.errors import FramewakeError
from framewake.files import replacing

HDF5_SUFFIXES = (".h5", ".hdf5")
MAIN_ARRAYS = ("features", "clean")
_EXTRA_ARRAYS = ("trajectories", "frame", "time")
_UNREAD_ARRAYS = ("tokens", "outputs", "blocks")


@dataclass(frozen=True)
class Record:
    """One item's arrays, and what is known of it, such as its label and split."""

    id: str
    arrays: dict[str, np.ndarray]
    about: dict[str, Any] = field(default_factory=dict)

    @property
    def main(self) -> np.ndarray:
        return next(self.arrays[name] for name in MAIN_ARRAYS if name in self.arrays)


class Source(NamedTuple):
    """Features to import: each item's path within them, and what reads one item."""

    names: list[str]
    read: Callable[[str], Record]


def write_hdf5(path: Path, records: Iterable[Record], about: dict[str, Any]) -> None:
    """One group for each item, at its id."""
    import h5py

    with replacing(path) as partial, h5py.File(partial, "w", locking=False) as file:
        file.attrs.update(about)
        for record in records:
            group = file.require_group(record.id)
            group.attrs.update(record.about | {"id": record.id})
            for name, values in record.arrays.items():
                group[name] = values


def npy_name(item_id: str, array: str = MAIN_ARRAYS[0]) -> str:
    """An id may lead out of the dataset's root, and must not lead out of the export's folder."""
    inside = "/".join("_" if part == ".." else part for part in item_id.split("/") if part)
    return f"{inside}.npy" if array in MAIN_ARRAYS else f"{inside}.{array}.npy"


def write_npy(folder: Path, records: Iterable[Record]) -> None:
    for record in records:
        for name, values in record.arrays.items():
            with replacing(folder / npy_name(record.id, name), durable=False) as partial:
                np.save(partial, values)


def open_source(path: Path) -> AbstractContextManager[Source]:
    """An HDF5 file with a dataset or a group for each item, or a folder of npy files."""
    if path.is_dir():
        return _npy_source(path)
    if not path.is_file() or path.suffix.lower() not in HDF5_SUFFIXES:
        raise FramewakeError(f"{path} is not a folder of .npy files, or an .h5 file. Give one of these.")
    return _hdf5_source(path)


@contextmanager
def _npy_source(folder: Path) -> Iterator[Source]:
    files: set[str] = set()
    for parent, _, names in os.walk(folder):
        start = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        files.update(start + name[:-4] for name in names if name.endswith(".npy") and not name.startswith("."))

    def is_item(name: str) -> bool:
        main, _, array = name.rpartition(".")
        return not (array in (*_EXTRA_ARRAYS, *_UNREAD_ARRAYS) and main in files)

    def load(name: str) -> np.ndarray:
        try:
            return np.asarray(np.load(f"{folder}/{name}.npy"))
        except (ValueError, EOFError) as error:
            problem = f"{folder}/{name}.npy is not a plain array ({error})"
            raise FramewakeError(f"{problem}. Save it again with numpy.save.") from error

    def read(name: str) -> Record:
        extras = {array: load(f"{name}.{array}") for array in _EXTRA_ARRAYS if f"{name}.{array}" in files}
        return Record(name, {"features": load(name)} | extras)

    yield Source(sorted(filter(is_item, files)), read)


@contextmanager
def _hdf5_source(path: Path) -> Iterator[Source]:
    import h5py

    def read(name: str) -> Record:
        member = file[name]
        about = dict(member.attrs)
        if isinstance(member, h5py.Dataset):
            arrays = {"features": np.asarray(member[()])}
        else:
            arrays = {array: np.asarray(member[array]) for array in member if array not in _UNREAD_ARRAYS}
        return Record(str(about.pop("id", name)), arrays, about)

    def names(group: Any, start: str) -> Iterator[str]:
        for name in group:
            if group.get(name, getclass=True) is h5py.Dataset:
                yield start + name
            elif isinstance(member := group.get(name), h5py.Group):
                is_item = any(member.get(array, getclass=True) is h5py.Dataset for array in MAIN_ARRAYS)
                yield from [start + name] if is_item else names(member, f"{start}{name}/")

    try:
        file = h5py.File(path, "r", locking=False)
    except OSError as error:
        if error.errno:
            raise
        raise FramewakeError(f"{path} is not a whole HDF5 file. Check that it was copied to its end.") from error
    with file:
        yield Source(list(names(file, "")), read)
