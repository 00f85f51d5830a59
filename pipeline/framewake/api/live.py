"""New files through the encoder that fills the stores, as the batches that a model reads."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard, TypeVar

import numpy as np

from framewake.console import progress
from framewake.datasets.descriptions import match_entries, name_prompt
from framewake.datasets.filenames import VIDEO_SUFFIXES, frame_files, is_junk, natural_key, suffix
from framewake.errors import FramewakeError, UnreadableFileError
from framewake.files import hash_value
from framewake.media.in_memory import PictureLike
from framewake.params import ExtractSettings
from framewake.plan.workspace import available_cores
from framewake.recipe import Augmented, Need, Recipe, Stills
from framewake.store import Batch, Job, Rows, Skipped, as_stored
from framewake.store.jobs import job_for
from framewake.tasks.answers import NewFile

if TYPE_CHECKING:
    from framewake.backbones.load import Backbone

Answer = TypeVar("Answer")
_FEW_PICTURES = 32


def as_list(items: PictureLike | Iterable[PictureLike]) -> list[PictureLike]:
    """One item stands for a list of itself. An array of four axes is a batch."""
    is_one = isinstance(items, str | bytes | bytearray | memoryview) or getattr(items, "ndim", 0) in (2, 3)
    return [items] if is_one or not isinstance(items, Iterable) else list(items)  # type: ignore[arg-type, list-item]


def is_path(item: PictureLike) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(item, str | os.PathLike)


def name_of(item: PictureLike, place: int) -> str:
    """An item that has no path is named by its place, from 0."""
    return os.fspath(item) if is_path(item) else f"<{place}>"


class LiveEncoder:
    """Values are rounded as a store would round them, so a test file gets the evaluation's answer."""

    def __init__(
        self,
        spec: str,
        backbone: Callable[[], "Backbone"],
        needs: Mapping[str, Need],
        settings: ExtractSettings,
        descriptions: Mapping[str, list[str]],
    ) -> None:
        self._spec, self._backbone, self._settings, self._descriptions = spec, backbone, settings, descriptions
        self._needs = {name: need for name, need in needs.items() if need.is_input}
        self._recipes = list(dict.fromkeys(need.recipe for need in self._needs.values()))
        self._takes_stills = isinstance(self._recipes[0].sampling, Stills | Augmented)

    def answers(
        self, items: Sequence[PictureLike], answer: Callable[[NewFile], Answer], title: str
    ) -> Iterator[Answer | UnreadableFileError]:
        """For each item in order, its answer or the reason why it has none."""
        from framewake.extract.encode import encode

        names = [name_of(item, place) for place, item in enumerate(items)]
        # Starting a decoder would take longer than a few pictures do.
        here = self._takes_stills and len(items) <= _FEW_PICTURES
        in_memory = {hash_value(place): item for place, item in enumerate(items) if here or not is_path(item)}
        if in_memory and not self._takes_stills:
            raise FramewakeError("This model takes videos, which cannot be given in memory. Give their paths.")
        lengths = self._lengths(items)
        jobs: dict[Recipe, list[Job]] = {recipe: [] for recipe in self._recipes}
        for place, (name, length) in enumerate(zip(names, lengths, strict=True)):
            if isinstance(length, int):
                for recipe, some in jobs.items():
                    some += filter(None, [job_for(recipe, hash_value(place), Path(name), length=length)])
        encoded = encode(self._backbone(), jobs, self._settings, in_memory=in_memory)
        by_file = groupby(encoded, lambda found: _content(found[1]))
        with progress(title, len(names), "files") as advance:
            for place, (name, length) in enumerate(zip(names, lengths, strict=True)):
                try:
                    if isinstance(length, UnreadableFileError):
                        raise length
                    yield answer(NewFile(place, self._pieces(name, next(by_file)[1]), length))
                except UnreadableFileError as error:
                    yield error
                advance(1)

    def examples(self, folder: Path) -> tuple[list[str], Iterator[Batch]]:
        clips = _support_clips(folder)

        def batches() -> Iterator[Batch]:
            for found in self.answers(list(clips), lambda file: next(file.pieces), "Reading the examples"):
                if isinstance(found, UnreadableFileError):
                    raise FramewakeError(
                        f"Cannot read the example clip {found.path}: {found.reason}. Replace or remove it."
                    )
                yield found

        return list(clips.values()), batches()

    def class_texts(self, labels: Sequence[str]) -> dict[str, np.ndarray]:
        from framewake.backbones.load import load_text_tower

        tower, known = load_text_tower(self._spec, self._recipes[0].backbone), self._descriptions
        entry = match_entries(labels, known)
        texts = {label: known[entry[label]] if label in entry else [name_prompt(label)] for label in labels}
        return {label: tower.encode(described)[0].numpy() for label, described in texts.items()}

    def _lengths(self, items: Sequence[PictureLike]) -> list[int | UnreadableFileError]:
        """The frames of each video that has a row for each; else 0."""
        from framewake.media.pool import count_frames

        paths = [Path(item) if is_path(item) else None for item in items]
        faults = [path and _fault(path) for path in paths]
        if not self._recipes[0].has_frame_rows:
            return [fault or 0 for fault in faults]
        readable = [path for path, fault in zip(paths, faults, strict=True) if path and not fault]
        counts = count_frames(readable, workers=available_cores(), timeout=self._settings.decode_timeout)
        return [fault or next(counts) for fault in faults]

    def _pieces(self, name: str, encoded: Iterable[tuple[Recipe, Rows | Skipped]]) -> Iterator[Batch]:
        """The stores' rows of one piece come one after another."""
        stored: dict[Recipe, dict[str, np.ndarray]] = {}
        for recipe, rows in encoded:
            if isinstance(rows, Skipped):
                raise UnreadableFileError(name, rows.reason)
            stored[recipe] = as_stored(recipe, rows)
            if len(stored) == len(self._recipes):
                clock = {array: stored[recipe][array] for array in ("frame", "time") if recipe.has_frame_rows}
                yield {key: stored[need.recipe][need.array] for key, need in self._needs.items()} | clock
                stored = {}


def _content(rows: Rows | Skipped) -> str:
    return rows.hash if isinstance(rows, Skipped) else rows.key.partition("/")[0]


def _fault(path: Path) -> UnreadableFileError | None:
    """What would stop a whole extraction, and here costs one file."""
    try:
        frame_files(path) if path.is_dir() else path.open("rb").close()
    except OSError as error:
        return UnreadableFileError(path, str(error.strerror).lower())
    return None


def _support_clips(folder: Path) -> dict[str, str]:
    """Path → label, for the videos and frame folders in each class's folder."""

    def members(parent: Path) -> list[Path]:
        return sorted((path for path in parent.iterdir() if not is_junk(path.name)), key=lambda p: natural_key(p.name))

    classes = [path for path in members(folder) if path.is_dir()] if folder.is_dir() else []
    clips = {
        str(clip): label.name
        for label in classes
        for clip in members(label)
        if clip.is_dir() or suffix(clip.name) in VIDEO_SUFFIXES
    }
    if empty := [label.name for label in classes if label.name not in clips.values()]:
        raise FramewakeError(f"The class '{empty[0]}' in {folder} has no clip. Add one, or remove its folder.")
    if len(classes) < 2:
        raise FramewakeError(f"{folder} must hold a folder of example clips for each of two or more classes.")
    return clips
