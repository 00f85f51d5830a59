"""What every loaded model offers, be it a run or an ONNX file."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from framewake.console import progress, warn
from framewake.errors import UnreadableFileError
from framewake.media.in_memory import PictureLike
from framewake.runtime.answers import Answerer, NewFile, Options, Prediction, Row
from framewake.runtime.new_files import as_list, name_of, with_folders_opened

if TYPE_CHECKING:
    from framewake.params import Medium
    from framewake.recipe import Recipe

Found = list[Row] | UnreadableFileError


def is_onnx(name: Path | str) -> bool:
    return Path(name).suffix.lower() == ".onnx"


class BasePredictor(ABC):
    """`load_predictor` makes one."""

    task: str
    medium: "Medium"
    title: str  # the method and the backbone
    tested: Mapping[str, float]  # its test scores, by metric

    @abstractmethod
    def identity(self, support: Path | None) -> str:
        """A hash of all that decides the answers, but for the other options."""

    @abstractmethod
    def recipe(self) -> "Recipe":
        """How a file is framed."""

    @abstractmethod
    def task_columns(self, options: Options) -> tuple[str, ...]: ...

    @abstractmethod
    def answerer(self, options: Options) -> Answerer:
        """Refuses options that do not apply, before any file is encoded."""

    @abstractmethod
    def each(self, items: Sequence[PictureLike], answerer: Answerer, *, apart: bool = False) -> Iterator[Found]:
        """For each item in order, its rows. With `apart`, no file is decoded in this process."""

    def predict(
        self,
        files: PictureLike | Iterable[PictureLike],
        *,
        top_k: int = 1,
        support: Path | str | None = None,
        text: bool = True,
        intervals: bool = False,
        subset: str | None = None,
        threshold: float | None = None,
        maps: Path | str | None = None,
        unknown: bool = False,
        keep: float | None = None,
    ) -> Iterator[Prediction]:
        """One `Prediction` for each file, in order. The options are those of `framewake predict`."""
        support, maps = (None if folder is None else Path(folder) for folder in (support, maps))
        return self.answers(files, Options(top_k, support, text, intervals, subset, threshold, maps, unknown, keep))

    def columns(self, options: Options) -> tuple[str, ...]:
        return ("path", *self.task_columns(options), *(["map"] if options.maps else []))

    def answers(
        self, files: PictureLike | Iterable[PictureLike], options: Options, only: Container[str] | None = None
    ) -> Iterator[Prediction]:
        """With `only`, just the files of these names are answered. The others still count when maps are named."""
        items = list(with_folders_opened(as_list(files), self.medium))
        places = [place for place, item in enumerate(items) if only is None or name_of(item, place) in only]
        wanted, answerer = [items[place] for place in places], self.answerer(options)
        if not options.maps:
            return self.run(wanted, answerer)
        from framewake.runtime.heat_maps import MapWriter

        writer = MapWriter(options.maps, self.recipe(), items)

        def with_map(file: NewFile) -> list[Row]:
            rows = answerer.answer(file)
            return writer.write(places[file.place], file.heat_maps, rows)

        return self.run(wanted, replace(answerer, answer=with_map))

    def run(self, items: Sequence[PictureLike], answerer: Answerer) -> Iterator[Prediction]:
        """After the last item, it warns if they lie far from the training data."""
        with progress("Predicting", len(items), "files") as advance:
            for place, found in enumerate(self.each(items, answerer)):
                name = name_of(items[place], place)
                if isinstance(found, UnreadableFileError):
                    yield Prediction(name, [], found.reason)
                else:
                    yield Prediction(name, [{"path": name} | row for row in found])
                advance(1)
        if remark := answerer.remark(self.tested):
            warn(remark)
