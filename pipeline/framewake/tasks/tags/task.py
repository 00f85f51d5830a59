"""Tagging: each photo has any number of tags, and each tag is a yes or no of its own."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from framewake.datasets import Item, Manifest
from framewake.datasets.listing import counted
from framewake.datasets.tags import tags_in
from framewake.errors import FramewakeError
from framewake.params import DatasetParams
from framewake.runtime.answers import TAG_COLUMNS, chosen_thresholds, tag_rows
from framewake.store import FeatureSet
from framewake.store.runs import Score
from framewake.tasks.answers import Answered, Answerer, Encoder, Head, NewFile, Options, Row, Verdicts
from framewake.tasks.base import Evaluation, Task
from framewake.tasks.tags.results import TagResults, file_rows, severities, tag_table
from framewake.tasks.tags.scores import average_precisions, marks_of, scores

if TYPE_CHECKING:
    from framewake.tasks.tags.model import Tagger


class Tags(Task):
    groups_files = cross_validates = True
    trial_metric = "map"
    table_layout = "one_dataset"
    results = TagResults

    def check(self, dataset: DatasetParams, manifest: Manifest) -> None:
        super().check(dataset, manifest)
        if dataset.max_per_class:
            raise FramewakeError("`max_per_class` needs one class a file, and does not suit tags. Remove it.")

    def validate(self, model: "Tagger", val: FeatureSet, dataset: DatasetParams) -> float | None:
        marks = marks_of(val.items, model.classes)
        return float(average_precisions(marks, model.logits_of(val).T).mean()) if marks.any() else None

    def margin(self, validation: float, val: FeatureSet, dataset: DatasetParams) -> float:
        """Each tag's average precision is taken for a share of the groups that have the tag."""
        tagged = [tag for tag, _ in {(tag, i.group or i.hash) for i in val.items for tag in tags_in(i.label)}]
        counts = np.unique(tagged, return_counts=True)[1]
        shares = (validation / 100 * counts + 1) / (counts + 2)
        return 200 * float(np.sqrt((shares * (1 - shares) / counts).sum()) / len(counts))

    def answers(
        self, model: "Tagger", test: FeatureSet, classes: list[str], found: Evaluation
    ) -> dict[str, np.ndarray]:
        """Only the model's own tags are answered, and every fold's model has the same ones."""
        probabilities = np.concatenate([found.saw(model.predict(batch))[0] for batch in test.batches()]).T
        return _answers(test.items, model.classes, probabilities, model.thresholds)

    def scores(
        self, answers: Mapping[str, np.ndarray], items: Sequence[Item], notes: Sequence[str], *, is_weighted: bool
    ) -> list[Score]:
        return scores(answers, items, notes)

    def evaluate(self, model: "Tagger", test: FeatureSet, dataset: DatasetParams) -> Evaluation:
        found = Evaluation()
        found.predictions = self.answers(model, test, model.classes, found)
        found.scores = scores(found.predictions, test.items, model.notes)
        return found

    def metrics(self, dataset: DatasetParams) -> list[str]:
        return ["map"]

    def columns(self, options: Options) -> tuple[str, ...]:
        return TAG_COLUMNS

    def answerer(self, model: "Tagger", options: Options, encoder: Encoder) -> Answerer:
        options.refuse_all_but(["threshold"], self.name)
        thresholds = chosen_thresholds(model.thresholds, options)

        def answer(file: NewFile) -> list[Row]:
            return tag_rows(model.classes, model.predict(next(file.pieces))[0, 0], thresholds, options.top_k)

        return Answerer(answer, classes=model.classes)

    def for_verdicts(self, options: Options) -> Options:
        return replace(options, top_k=sys.maxsize)

    def verdicts(
        self, model: "Tagger", answered: Sequence[Answered], classes: Sequence[str], options: Options
    ) -> Verdicts:
        """Each file's rows hold every tag."""
        items, thresholds = [each.item for each in answered], chosen_thresholds(model.thresholds, options)
        by_tag = ({row["label"]: row["probability"] for row in each.rows} for each in answered)
        answers = _answers(
            items, classes, np.array([[found[tag] for tag in classes] for found in by_tag]).T, thresholds
        )
        found, files, severity = scores(answers, items), list(file_rows(answers)), severities(answers).max(axis=0)
        wrong = [files[n] for n in np.argsort(-severity, kind="stable") if not files[n]["correct"]]
        return Verdicts(found, list(classes), files, wrong, tag_table(map(vars, found), classes, thresholds.tolist()))

    def head(self, model: "Tagger", subset: str | None) -> Head:
        metadata = {"classes": model.classes, "thresholds": model.thresholds.tolist()}
        return Head(lambda batch: {"probabilities": model.forward(batch)}, metadata)

    @property
    def title(self) -> str:
        return "Image tagging"

    def classes_phrase(self, manifest: Manifest) -> str:
        return f", with {counted(len(manifest.classes()), 'tag')}"


def _answers(
    items: Sequence[Item], tags: Sequence[str], probabilities: np.ndarray, thresholds: np.ndarray
) -> dict[str, np.ndarray]:
    """What a run saves, from probabilities `(tags, n)`."""
    return {
        "id": np.array([item.id for item in items]),
        "classes": np.array(tags),
        "label": marks_of(items, tags),
        "predicted": probabilities >= thresholds[:, None],
        "probability": probabilities,
    }
