"""What every task decides. Importing a task does not load torch."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from framewake.datasets import Item, Manifest
from framewake.datasets.tags import classes_in
from framewake.errors import FramewakeError
from framewake.files import HASH_LENGTH
from framewake.params import DatasetParams, Medium
from framewake.recipe import BackboneInfo, Clips, FeatureRequest, Recipe, Sampling, Stills, Texts
from framewake.store import FeatureSet
from framewake.store.runs import Saved, Score
from framewake.tasks import recordings
from framewake.tasks.answers import LABEL_COLUMNS, Answered, Answerer, Encoder, Head, Options, Verdicts
from framewake.tasks.model import Context, Fit, Fitted, Model
from framewake.tasks.results import Results


@dataclass
class Evaluation:
    """A model on the test split."""

    scores: list[Score] = field(default_factory=list)
    predictions: dict[str, np.ndarray] = field(default_factory=dict)
    _outputs: Any = field(default_factory=hashlib.sha256)

    def saw(self, outputs: np.ndarray) -> np.ndarray:
        """Pass the model's raw outputs through here, so that the table can mark rows that compute the same."""
        self._outputs.update(np.ascontiguousarray(outputs).data)
        return outputs

    @property
    def outputs(self) -> str:
        return self._outputs.hexdigest()[:HASH_LENGTH] if self.predictions else ""


def joined(folds: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Several folds' `Task.answers`, end to end."""
    return {
        name: values if name == "classes" else np.concatenate([fold[name] for fold in folds], axis=-1)
        for name, values in folds[0].items()
    }


@dataclass(frozen=True)
class Task:
    """A task, for one medium."""

    name: str
    medium: Medium

    control = "baseline"  # the row that a gain is measured from, unless a method names another
    version = 1  # raise it when the same model would get other scores, so that old runs are made again
    groups_files = False  # whether its splits are drawn file by file, so that related files must be found
    cross_validates = False  # whether a small dataset's table comes from cross-validation
    trial_metric = "accuracy"  # that `--backbone auto` ranks backbones by: accuracy, auc or map
    needs_detail = False  # whether a small input loses things that such a trial cannot see
    progress_unit = "epoch"  # of training curves
    table_layout = "side_by_side"  # of table1.md; or `one_dataset`, or `by_backbone`
    results = Results  # reads a run's saved predictions

    # Planning

    def sampling(self, dataset: DatasetParams) -> Sampling:
        if self.medium == "image":
            return Stills(crop=dataset.framing())
        return Clips(dataset.clips.frames, dataset.clips.flip, crop=dataset.framing("focus"))

    def pooled(self, dataset: DatasetParams, info: BackboneInfo) -> FeatureRequest:
        """The backbone's own feature of each picture, which every dataset stores."""
        if dataset.resize and dataset.resize < info.size:
            raise FramewakeError(f"`resize` is {dataset.resize}, less than the input size of {info.size}. Raise it.")
        if dataset.crop in ("focus", "motion") and not isinstance(self.sampling(dataset), Clips):
            raise FramewakeError(f"`crop: {dataset.crop}` is for clips. Set `crop` to centre or whole.")
        sampling = self.sampling(dataset)
        assert not isinstance(sampling, Texts)
        chosen = {"resize": dataset.resize or info.resize, "int8": (dataset.int8 and info.is_vit) or None}
        recipe = Recipe(info.model_copy(update=chosen), replace(sampling, value_range=dataset.value_range))
        return FeatureRequest(recipe, "features")

    def check(self, dataset: DatasetParams, manifest: Manifest) -> None:
        """Refuse settings that do not suit the task or the data."""
        if dataset.class_weights:
            raise FramewakeError(f"`class_weights` is for fixed classes, and not for the task {self.name}. Remove it.")

    def trial_labels(self, item: Item) -> tuple[str, ...]:
        """What that trial's probe learns to say of a file."""
        return classes_in(self.name, item.label)

    def protocol(self, dataset: DatasetParams) -> dict[str, Any]:
        """The settings that testing depends on, as JSON. They are part of each run's key."""
        return {}

    def input_shape(
        self, dataset: DatasetParams, backbones: Sequence[BackboneInfo], shape: Callable[[], tuple[int, int]]
    ) -> dict[str, Any]:
        """The `size` and `width` that suit the data, where the entry leaves them open. `shape` gives
        the media's usual height and width."""
        return {}

    # Fitting and testing

    def fit(self, model: type[Model], fits: Sequence[Fit], dataset: DatasetParams) -> Iterator[tuple[Fit, Fitted]]:
        return model.fit_many(fits)

    def load(self, model: type[Model], settings: Any, saved: Saved, context: Context) -> Fitted:
        return model.load(settings, saved, context)

    def validate(self, model: Any, val: FeatureSet, dataset: DatasetParams) -> float | None:
        """The figure that `best` is chosen by, in percent; None where the validation data cannot give one."""
        raise NotImplementedError

    def margin(self, validation: float, val: FeatureSet, dataset: DatasetParams) -> float:
        """Two standard errors of that figure, in points. A row that leads by less may only have been lucky."""
        return 0.0

    def evaluate(self, model: Any, test: FeatureSet, dataset: DatasetParams) -> Evaluation:
        raise NotImplementedError

    def answers(self, model: Any, test: FeatureSet, classes: list[str], found: Evaluation) -> dict[str, np.ndarray]:
        """For a task that cross-validates: one fold's predictions. In all but `classes`, the last axis is the files."""
        raise NotImplementedError

    def scores(
        self, answers: Mapping[str, np.ndarray], items: Sequence[Item], notes: Sequence[str], *, is_weighted: bool
    ) -> list[Score]:
        """Of those `answers`, for all folds together."""
        raise NotImplementedError

    def metrics(self, dataset: DatasetParams) -> list[str]:
        """Those that every row of the main table has."""
        raise NotImplementedError

    def empty_scores(self, dataset: DatasetParams, reason: str) -> list[Score]:
        empty = Score("", None, seeds=0, n_test=0, note=reason)
        return [replace(empty, metric=metric) for metric in self.metrics(dataset)]

    # Predicting

    def columns(self, options: Options) -> tuple[str, ...]:
        """Those after `path`."""
        return recordings.COLUMNS if options.intervals else LABEL_COLUMNS

    def answerer(self, model: Any, options: Options, encoder: Encoder) -> Answerer:
        """Refuses options that do not apply before any file is encoded."""
        raise NotImplementedError

    def for_verdicts(self, options: Options) -> Options:
        """The options under which an answerer's rows hold all that `verdicts` needs."""
        return options

    def verdicts(self, model: Any, answered: Sequence[Answered], classes: Sequence[str], options: Options) -> Verdicts:
        """The scores of an answerer's rows for labelled files. `classes` are that answerer's."""
        raise NotImplementedError

    def head(self, model: Any, subset: str | None) -> Head:
        raise NotImplementedError

    # Reporting

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def test_unit(self) -> str:
        """What `n_test` counts."""
        return f"{self.medium}s"

    def classes_phrase(self, manifest: Manifest) -> str:
        """How the report's count of files goes on."""
        return ""
