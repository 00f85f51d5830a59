"""New files through the encoder that fills the stores, as the batches that a model reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from framewake.console import progress
from framewake.cores import available_cores
from framewake.errors import UnreadableFileError
from framewake.media import pool, sampling
from framewake.media.in_memory import PictureLike
from framewake.media.movement import movement_times
from framewake.media.worker import IdleWorkers
from framewake.params import ExtractSettings
from framewake.recipe import Clips, FeatureRequest, Recipe, Stills, Strided
from framewake.runtime.answers import NewFile
from framewake.runtime.new_files import FEW_PICTURES, fault_of, is_path, name_of
from framewake.store import Batch, Job, Rows, Skipped, as_stored
from framewake.store.jobs import job_for

if TYPE_CHECKING:
    from framewake.backbones.base import Backbone

Answer = TypeVar("Answer")
_MOVEMENT_SECONDS = 0.1  # between the frames of a recording that are compared for movement


class LiveEncoder:
    """Values are rounded as a store would round them, so a test file gets the evaluation's answer."""

    def __init__(
        self,
        backbone: Callable[[], "Backbone"],
        needs: Mapping[str, FeatureRequest],
        settings: ExtractSettings,
        decoders: IdleWorkers | None = None,
    ) -> None:
        self._backbone, self._settings, self._decoders = backbone, settings, decoders or IdleWorkers()
        self._needs = {name: need for name, need in needs.items() if need.is_input}
        self._recipes = list(dict.fromkeys(need.recipe for need in self._needs.values()))
        self._takes_stills = isinstance(self._recipes[0].sampling, Stills)

    def answers(
        self, items: Sequence[PictureLike], answer: Callable[[NewFile], Answer], title: str = "", *, apart: bool = False
    ) -> Iterator[Answer | UnreadableFileError]:
        """For each item in order, its answer or the reason why it has none. With a `title`, progress is shown.

        With `apart`, even a few files are decoded in another process, so that none can crash this one.
        """
        if not items:
            return
        from framewake.extract.encode import encode

        names = [name_of(item, place) for place, item in enumerate(items)]
        here = self._takes_stills and len(items) <= FEW_PICTURES and not apart
        # The encoder tells files apart by their hashes. Places serve as well, and need no pass over the files.
        in_memory = {str(place): item for place, item in enumerate(items) if here or not is_path(item)}
        lengths = self.lengths(items)
        jobs: dict[Recipe, list[Job]] = {recipe: [] for recipe in self._recipes}
        for place, (name, length) in enumerate(zip(names, lengths, strict=True)):
            if isinstance(length, int):
                for recipe, some in jobs.items():
                    some += filter(None, [job_for(recipe, str(place), Path(name).absolute(), length=length)])
        settings = _spread(self._settings, len(items)) if self._takes_stills else self._settings
        encoded = encode(self._backbone(), jobs, settings, in_memory=in_memory, decoders=self._decoders)
        by_file = groupby(encoded, _file_of)
        with progress(title, len(names), "files") if title else nullcontext(lambda _: None) as advance:
            for place, (name, length) in enumerate(zip(names, lengths, strict=True)):
                try:
                    if isinstance(length, UnreadableFileError):
                        raise length
                    yield answer(NewFile(place, self._pieces(name, next(by_file)[1]), length))
                except UnreadableFileError as error:
                    yield error
                advance(1)
        next(by_file, None)  # an encoder that comes to its end leaves its decoders for the next call

    def recordings(
        self, items: Sequence[PictureLike], answer: Callable[[NewFile], Answer], period: float
    ) -> Iterator[Answer | UnreadableFileError]:
        """The same for a model of clips that reads whole videos, as frames that are `period` seconds apart."""
        for item, rate in zip(items, self._ask(sampling.frame_rate, items), strict=True):
            yield rate if isinstance(rate, UnreadableFileError) else self._recording(item, rate, answer, period)

    def _recording(
        self, item: PictureLike, rate: float, answer: Callable[[NewFile], Answer], period: float
    ) -> Answer | UnreadableFileError:
        every = 0.9 * min(period, _MOVEMENT_SECONDS)  # a little less, since timestamps are rounded
        value_range = self._recipes[0].sampling.value_range
        [moves] = self._ask(partial(movement_times, every=every, value_range=value_range), [item])
        if isinstance(moves, UnreadableFileError):
            return moves
        needs = {name: _strided(need, max(round(period * rate), 1)) for name, need in self._needs.items()}
        encoder = LiveEncoder(self._backbone, needs, self._settings, self._decoders)
        [found] = encoder.answers([item], lambda file: answer(replace(file, moves=np.array(moves), rate=rate)))
        return found

    def lengths(self, items: Sequence[PictureLike]) -> list[int | UnreadableFileError]:
        """The frames of each video that has a row for each; else 0."""
        if self._recipes[0].has_frame_rows:
            return self._ask(sampling.count, items)
        return [fault_of(item, stills=self._takes_stills) or 0 for item in items]

    def _ask(
        self, question: Callable[..., Iterator[Answer]], items: Sequence[PictureLike]
    ) -> list[Answer | UnreadableFileError]:
        faults = [fault_of(item, stills=self._takes_stills) for item in items]
        paths = [
            Path(item).absolute() for item, fault in zip(items, faults, strict=True) if is_path(item) and not fault
        ]
        limits = {"workers": available_cores(), "timeout": self._settings.decode_timeout, "idle": self._decoders}
        answers = iter(list(pool.ask_each(question, paths, {}, **limits)))  # type: ignore[arg-type]
        return [fault or next(answers) for fault in faults]

    def _pieces(self, name: str, encoded: Iterable[tuple[Recipe, Rows | Skipped]]) -> Iterator[Batch]:
        """The stores' rows of one piece come one after another."""
        stored: dict[Recipe, dict[str, np.ndarray]] = {}
        for recipe, rows in encoded:
            if isinstance(rows, Skipped):
                raise UnreadableFileError(name, rows.reason)
            stored[recipe] = as_stored(recipe, rows)
            if len(stored) == len(self._recipes):
                timestamps = {array: stored[recipe][array] for array in ("frame", "time") if not self._takes_stills}
                yield {key: stored[need.recipe][need.array] for key, need in self._needs.items()} | timestamps
                stored = {}


def encoded_arrays(
    backbone: Callable[[], "Backbone"],
    need: FeatureRequest,
    items: Sequence[PictureLike],
    settings: ExtractSettings,
    title: str = "",
) -> Iterator[np.ndarray]:
    """One array of each picture or clip, as a batch of one. An item that cannot be read raises its error."""
    encoder = LiveEncoder(backbone, {need.array: need}, settings)
    for found in encoder.answers(items, lambda file: next(file.pieces)[need.array], title):
        if isinstance(found, UnreadableFileError):
            raise found
        yield found


def _spread(settings: ExtractSettings, pictures: int) -> ExtractSettings:
    """Each of a CPU's threads has a pass of its own, so a few pictures in one pass would leave the others idle."""
    import torch

    from framewake.device import pick_device

    each = -(-pictures // torch.get_num_threads())
    if each > 2 or settings.batch_frames or pick_device(settings.device).type != "cpu":
        return settings
    return settings.model_copy(update={"batch_frames": each})


def _file_of(encoded: tuple[Recipe, Rows | Skipped]) -> str:
    _, rows = encoded
    return rows.hash if isinstance(rows, Skipped) else rows.key.partition("/")[0]


def _strided(need: FeatureRequest, stride: int) -> FeatureRequest:
    clips = need.recipe.sampling
    assert isinstance(clips, Clips)
    frames = Strided(stride, crop=clips.crop, value_range=clips.value_range)
    return replace(need, recipe=replace(need.recipe, sampling=frames))
