"""Labelling new files with a trained run, through the encoder that made its features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from framewake.api.examples import ExampleEncoder
from framewake.api.heat_maps import MapWriter
from framewake.api.live import LiveEncoder
from framewake.api.new_files import as_list, name_of, with_folders_opened
from framewake.api.trained import Trained, exported_run
from framewake.errors import UnreadableFileError
from framewake.media.in_memory import PictureLike
from framewake.methods.training import backbone_loader, load_model
from framewake.tasks import task_named
from framewake.tasks.answers import Head, NewFile, Options, Row
from framewake.tasks.model import Fitted


@dataclass(frozen=True)
class Prediction:
    """One file's answer: the rows that `framewake predict` prints for it, or why it has none."""

    path: str
    rows: list[Row]
    error: str | None = None


class Predictor:
    """A trained run. `load_predictor` makes one."""

    def __init__(self, trained: Trained) -> None:
        self._trained, run = trained, trained.run
        self.task: str = run.record["task"]
        self._task = task_named(self.task, run.record["medium"])
        self.backbone = backbone_loader(trained.spec, trained.info)
        self._encoder = LiveEncoder(self.backbone, run.needs, trained.settings)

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
    ) -> Iterator[Prediction]:
        """One `Prediction` for each file, in order. The options are those of `framewake predict`."""
        support, maps = (None if folder is None else Path(folder) for folder in (support, maps))
        return self.answers(files, Options(top_k, support, text, intervals, subset, threshold, maps, unknown))

    def columns(self, options: Options) -> tuple[str, ...]:
        return ("path", *self._task.columns(options), *(["map"] if options.maps else []))

    def answers(self, files: PictureLike | Iterable[PictureLike], options: Options) -> Iterator[Prediction]:
        items = list(with_folders_opened(as_list(files), self._task.medium))
        names = [name_of(item, place) for place, item in enumerate(items)]
        answerer = self._task.answerer(self._model, options, ExampleEncoder(self._trained, self._encoder))
        writer = options.maps and MapWriter(options.maps, next(iter(self._trained.run.needs.values())).recipe, items)

        def answer(file: NewFile) -> list[Row]:
            rows = answerer.answer(file)
            return writer.write(file.place, file.sightings, rows) if writer else rows

        if answerer.period is None:
            answers = self._encoder.answers(items, answer, "Predicting")
        else:
            answers = self._encoder.recordings(items, answer, answerer.period)
        return (
            Prediction(name, [], found.reason)
            if isinstance(found, UnreadableFileError)
            else Prediction(name, [{"path": name} | row for row in found])
            for name, found in zip(names, answers, strict=True)
        )

    def encoded_examples(self, support: Path) -> ExampleEncoder:
        examples = ExampleEncoder(self._trained, self._encoder)
        self._task.answerer(self._model, Options(support=support), examples)
        return examples

    def head(self, subset: str | None) -> Head:
        return self._task.head(self._model, subset)

    @cached_property
    def _model(self) -> Fitted:
        return load_model(self._trained.run, device=self._trained.settings.device, backbone=self.backbone)


def load_predictor(folder: Path | str) -> Predictor:
    """Load a folder that `framewake export DATASET DIR --run` wrote."""
    return Predictor(exported_run(Path(folder)))
