"""Labelling new files with a trained run, through the encoder that made its features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from framewake.api.examples import ExampleEncoder
from framewake.api.heat_maps import MapWriter
from framewake.api.live import LiveEncoder
from framewake.api.new_files import as_list, name_of, with_folders_opened
from framewake.api.trained import Trained, exported_run
from framewake.console import warn
from framewake.errors import UnreadableFileError
from framewake.media.in_memory import PictureLike
from framewake.methods.training import backbone_loader, load_model
from framewake.tasks import task_named
from framewake.tasks.answers import Answerer, Head, NewFile, Options, Row
from framewake.tasks.model import Fitted
from framewake.tasks.verdicts import Answered, Verdicts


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
        self.medium = self._task.medium
        self.backbone = backbone_loader(trained.spec, trained.info, trained.settings.precision)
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
        keep: float | None = None,
    ) -> Iterator[Prediction]:
        """One `Prediction` for each file, in order. The options are those of `framewake predict`."""
        support, maps = (None if folder is None else Path(folder) for folder in (support, maps))
        return self.answers(files, Options(top_k, support, text, intervals, subset, threshold, maps, unknown, keep))

    def columns(self, options: Options) -> tuple[str, ...]:
        return ("path", *self._task.columns(options), *(["map"] if options.maps else []))

    def answers(self, files: PictureLike | Iterable[PictureLike], options: Options) -> Iterator[Prediction]:
        items = list(with_folders_opened(as_list(files), self._task.medium))
        answerer = self.answerer(options)
        writer = options.maps and MapWriter(options.maps, next(iter(self._trained.run.needs.values())).recipe, items)

        def answer(file: NewFile) -> list[Row]:
            rows = answerer.answer(file)
            return writer.write(file.place, file.sightings, rows) if writer else rows

        return self.run(items, replace(answerer, answer=answer))

    def answerer(self, options: Options) -> Answerer:
        return self._task.answerer(self._model, options, ExampleEncoder(self._trained, self._encoder))

    def scorer(self, options: Options) -> Answerer:
        """The answerer whose rows `verdicts` takes."""
        return self.answerer(self._task.for_verdicts(options))

    def run(self, items: Sequence[PictureLike], answerer: Answerer) -> Iterator[Prediction]:
        """After the last item, it warns if they lie far from the training data."""
        if answerer.period is None:
            answers = self._encoder.answers(items, answerer.answer, "Predicting")
        else:
            answers = self._encoder.recordings(items, answerer.answer, answerer.period)
        for place, found in enumerate(answers):
            name = name_of(items[place], place)
            if isinstance(found, UnreadableFileError):
                yield Prediction(name, [], found.reason)
            else:
                yield Prediction(name, [{"path": name} | row for row in found])
        if remark := answerer.remark({each["metric"]: each["value"] for each in self._trained.run.record["scores"]}):
            warn(remark)

    def verdicts(self, answered: Sequence[Answered], answerer: Answerer, options: Options) -> Verdicts:
        return self._task.verdicts(self._model, answered, answerer.classes, options)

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
