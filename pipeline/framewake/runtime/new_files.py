"""From what a user gives `predict` to the files to answer."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

from framewake.datasets.filenames import IMAGE_SUFFIXES, frame_files, is_junk, is_video_file, natural_key, suffix
from framewake.errors import FramewakeError, UnreadableFileError
from framewake.media.in_memory import PictureLike

if TYPE_CHECKING:
    from framewake.params import Medium

FEW_PICTURES = 32  # starting a decoding process would take longer than these do


def as_list(items: PictureLike | Iterable[PictureLike]) -> list[PictureLike]:
    """One item stands for a list of itself. An array of four axes is a batch."""
    is_one = isinstance(items, str | bytes | bytearray | memoryview) or getattr(items, "ndim", 0) in (2, 3)
    return [items] if is_one or not isinstance(items, Iterable) else list(items)  # type: ignore[arg-type, list-item]


def is_path(item: PictureLike) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(item, str | os.PathLike)


def name_of(item: PictureLike, place: int) -> str:
    """An item that has no path is named by its place, from 0."""
    return os.fspath(item) if is_path(item) else f"<{place}>"


def fault_of(item: PictureLike, *, stills: bool) -> UnreadableFileError | None:
    """What would stop a whole extraction, and in a prediction costs one file."""
    if not is_path(item):
        if not stills:
            raise FramewakeError("This model takes videos, which cannot be given in memory. Give their paths.")
        return None
    path = Path(item)
    try:
        if path.is_fifo():  # opening it might never end
            return UnreadableFileError(path, "it is a pipe; save its content to a file")
        if not path.is_dir():
            path.open("rb").close()
        elif not frame_files(path) or stills:
            return UnreadableFileError(path, f"the folder holds no {'images' if stills else 'frames'}")
    except OSError as error:
        return UnreadableFileError(path, str(error.strerror).lower())
    except UnreadableFileError as error:
        return error
    return None


def with_folders_opened(items: Iterable[PictureLike], medium: "Medium") -> Iterator[PictureLike]:
    """A folder stands for its files of this medium, at any depth. One that has none stays, and is reported later."""
    for item in items:
        found = list(_files(Path(item), medium, set())) if is_path(item) and Path(item).is_dir() else []
        yield from [item] if not found or (is_path(item) and found == [Path(item)]) else found


def _files(folder: Path, medium: "Medium", above: set[Path]) -> Iterator[Path]:
    """For videos, a folder that holds only images is one. `above` keeps a link from leading in a circle."""
    if folder.resolve() in above:
        return
    try:
        members = _members(folder)
    except OSError:
        yield folder
        return
    found = list[Path]()
    for path in members:
        if path.is_dir():
            found += _files(path, medium, above | {folder.resolve()})
        elif suffix(path.name) in IMAGE_SUFFIXES if medium == "image" else is_video_file(path):
            found.append(path)
    is_video = medium == "video" and not found and any(suffix(path.name) in IMAGE_SUFFIXES for path in members)
    yield from [folder] if is_video else found


def support_clips(folder: Path) -> dict[Path, str]:
    """The label of each video and frame folder in each class's folder."""
    classes = [path for path in _members(folder) if path.is_dir()] if folder.is_dir() else []
    clips = {clip: label.name for label in classes for clip in _members(label) if clip.is_dir() or is_video_file(clip)}
    if empty := [label.name for label in classes if label.name not in clips.values()]:
        raise FramewakeError(f"The class '{empty[0]}' in {folder} has no clip. Add one, or remove its folder.")
    if len(classes) < 2:
        raise FramewakeError(f"{folder} must hold a folder of example clips for each of two or more classes.")
    return clips


def _members(folder: Path) -> list[Path]:
    return sorted(
        (path for path in folder.iterdir() if not is_junk(path.name)), key=lambda path: natural_key(path.name)
    )
