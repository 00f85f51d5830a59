"""Labelling new files with a trained run, through the encoder that made its features."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from framewake.api.examples import ExampleEncoder
from framewake.api.live import LiveEncoder
from framewake.api.trained import Trained
from framewake.datasets import UNLABELLED, Item
from framewake.datasets.scan import content_hash
from framewake.errors import FramewakeError
from framewake.files import HashCache, hash_value
from framewake.media.in_memory import PictureLike
from framewake.methods.training import backbone_loader, load_model
from framewake.recipe import Clips, FeatureRequest, Recipe
from framewake.runtime.new_files import is_path
from framewake.runtime.predictor import BasePredictor, Found
from framewake.store import Batch, FeatureSet, FeatureStore, row_key
from framewake.tasks import task_named
from framewake.tasks.answers import Answered, Answerer, Head, NewFile, Options, Verdicts
from framewake.tasks.model import Fitted

_AT_ONCE = {"image": 1024, "video": 128}  # files that are looked for in the stores before the first is answered


class Predictor(BasePredictor):
    """A trained run. With `reads_stores`, it encodes no file that its workspace's stores hold.

    That is for a command, and not for a program that lives on while a run or `gc` rewrites the stores.
    """

    def __init__(self, trained: Trained, *, reads_stores: bool = False) -> None:
        self._trained, run = trained, trained.run
        self.task, self.title = run.record["task"], f"{run.record['method']} on {run.record['backbone']}"
        self.tested = {each["metric"]: each["value"] for each in run.record["scores"]}
        self._task = task_named(self.task, run.record["medium"])
        self.medium = self._task.medium
        self.backbone = backbone_loader(trained.spec, trained.info, trained.settings.precision)
        self._encoder = LiveEncoder(self.backbone, run.needs, trained.settings)
        self._stored = _StoredFeatures(trained.features if reads_stores else None, run.needs)

    def identity(self, support: Path | None) -> str:
        return hash_value([self._trained.identity, ExampleEncoder(self._trained, self._encoder).listed(support)])

    def recipe(self) -> Recipe:
        return next(iter(self._trained.run.needs.values())).recipe

    def task_columns(self, options: Options) -> tuple[str, ...]:
        return self._task.columns(options)

    def answerer(self, options: Options) -> Answerer:
        return self._task.answerer(self._model, options, ExampleEncoder(self._trained, self._encoder))

    def scorer(self, options: Options) -> Answerer:
        """The answerer whose rows `verdicts` takes."""
        return self.answerer(self._task.for_verdicts(options))

    def each(self, items: Sequence[PictureLike], answerer: Answerer, *, apart: bool = False) -> Iterator[Found]:
        if answerer.period is not None:
            yield from self._encoder.recordings(items, answerer.answer, answerer.period)
            return
        for start in range(0, len(items), count := _AT_ONCE[self.medium]):
            stored = dict(enumerate(map(self._stored.pieces, items[start : start + count]), start))
            encoded = self._encoded(items, [place for place, pieces in stored.items() if not pieces], answerer, apart)
            for place, pieces in stored.items():
                yield self._from_store(items, place, pieces, answerer) if pieces else next(encoded)
            next(encoded, None)  # an encoder that comes to its end leaves its decoders for the next

    def verdicts(self, answered: Sequence[Answered], answerer: Answerer, options: Options) -> Verdicts:
        return self._task.verdicts(self._model, answered, answerer.classes, options)

    def encoded_examples(self, support: Path) -> ExampleEncoder:
        examples = ExampleEncoder(self._trained, self._encoder)
        self._task.answerer(self._model, Options(support=support), examples)
        return examples

    def head(self, subset: str | None) -> Head:
        return self._task.head(self._model, subset)

    def _encoded(
        self, items: Sequence[PictureLike], places: list[int], answerer: Answerer, apart: bool = False
    ) -> Iterator[Found]:
        return self._encoder.answers(
            [items[place] for place in places],
            lambda file: answerer.answer(replace(file, place=places[file.place])),
            apart=apart,
        )

    def _from_store(
        self, items: Sequence[PictureLike], place: int, pieces: Iterator[Batch], answerer: Answerer
    ) -> Found:
        """A damaged store costs only time: the file is then encoded after all."""
        [length] = self._encoder.lengths([items[place]])
        with suppress(FramewakeError):
            return answerer.answer(NewFile(place, pieces, length)) if isinstance(length, int) else length
        [found] = self._encoded(items, [place], answerer)
        return found

    @cached_property
    def _model(self) -> Fitted:
        return load_model(self._trained.run, device=self._trained.settings.device, backbone=self.backbone)


class _StoredFeatures:
    """What a workspace's stores hold of a file, under any name and in any dataset that has the same recipes."""

    def __init__(self, folder: Path | None, needs: Mapping[str, FeatureRequest]) -> None:
        self._needs = {name: need for name, need in needs.items() if need.is_input}
        self._recipe = next(iter(self._needs.values())).recipe
        self._datasets: list[dict[str, FeatureStore]] = []
        for first in sorted(folder.glob(f"*/{self._recipe.store_name}")) if folder else ():
            with suppress(FramewakeError, OSError):
                paths = {name: first.with_name(need.recipe.store_name) for name, need in self._needs.items()}
                self._datasets.append({name: FeatureStore(path) for name, path in paths.items()})

    def pieces(self, item: PictureLike) -> Iterator[Batch] | None:
        """What the encoder would give, read when it is asked for. None unless the stores hold all of it."""
        if not (self._datasets and is_path(item)):
            return None
        with suppress(FramewakeError, OSError):  # the encoder will say what is wrong with the file
            content = content_hash(str(item), HashCache(), folders=True)
            for stores in self._datasets:
                if all(store.holds(content) for store in stores.values()):
                    return self._read(FeatureSet("", [Item("", content, "", UNLABELLED)], self._needs, stores))
        return None

    def _read(self, data: FeatureSet) -> Iterator[Batch]:
        if self._recipe.has_frame_rows:
            yield from data.pieces(0)
            return
        store, key = next(iter(data.stores.values())), row_key(data.items[0].hash, 0)
        timestamps = ("frame", "time") if isinstance(self._recipe.sampling, Clips) else ()
        yield {name: data.read(name) for name in self._needs} | {name: store.read(name, [key]) for name in timestamps}
