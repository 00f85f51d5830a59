"""Classification of images or clips into fixed classes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from framewake.datasets import Manifest
from framewake.params import DatasetParams
from framewake.runtime.unfamiliar import Screening
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.answers import Answered, Answerer, Encoder, Head, NewFile, Options, Row, Verdicts, likeliest
from framewake.tasks.base import Evaluation, Task
from framewake.tasks.classify.calibration import ranking_part
from framewake.tasks.classify.class_weights import (
    check_class_weights,
    class_weights,
    effective_count,
    validation_weights,
)
from framewake.tasks.classify.model import BySubset, Classifier, WeightedClassifier
from framewake.tasks.classify.results import ClassResults
from framewake.tasks.classify.scores import label_verdicts, scores
from framewake.tasks.model import Context, Fit, Fitted, Model
from framewake.tasks.recordings import MOST_CLIPS, ClipProfile, interval_answerer
from framewake.tasks.unknown import UnknownGate


class Classify(Task):
    """Each subset of a manifest gets a classifier of its own."""

    version = 2
    groups_files = cross_validates = True
    results = ClassResults
    scores = staticmethod(scores)

    def check(self, dataset: DatasetParams, manifest: Manifest) -> None:
        check_class_weights(dataset, manifest.classes())

    def protocol(self, dataset: DatasetParams) -> dict[str, Any]:
        return {"class_weights": dataset.class_weights} if dataset.class_weights else {}

    def fit(self, model: type[Model], fits: Sequence[Fit], dataset: DatasetParams) -> Iterator[tuple[Fit, Fitted]]:
        subsets = sorted({item.subset for item in fits[0].train.items})
        fitted: dict[Fit, dict[str, Any]] = {fit: {} for fit in fits}
        for subset in subsets:
            whole = {_within(fit, subset): fit for fit in fits}
            first = next(iter(whole))
            gate = UnknownGate.fit(first.train, first.val) if "features" in first.train.needs else None
            profile = _profile(first.train) if self.medium == "video" else None
            for part, classifier in model.fit_many(list(whole)):
                assert isinstance(classifier, Classifier)
                weights = class_weights(dataset, first.train, is_evened=classifier.evens_classes)
                fitted[whole[part]][subset] = WeightedClassifier(classifier, weights, gate, profile)
                if subset == subsets[-1]:
                    yield whole[part], BySubset(fitted.pop(whole[part]))

    def load(self, model: Any, settings: Any, saved: Saved, context: Context) -> Fitted:
        parts = BySubset.parts(saved).items()
        return BySubset({subset: WeightedClassifier.load(model, settings, part, context) for subset, part in parts})

    def validate(self, model: BySubset, val: FeatureSet, dataset: DatasetParams) -> float | None:
        figures = [
            _validation_accuracy(each, _of_subset(val, subset), dataset) for subset, each in model.by_subset.items()
        ]
        return None if None in figures else float(np.mean([figure or 0 for figure in figures]))

    def margin(self, validation: float, val: FeatureSet, dataset: DatasetParams) -> float:
        """The files of one group count as one."""
        groups = np.unique([item.group or item.hash for item in val.items], return_inverse=True)[1]
        count = effective_count(np.bincount(groups, validation_weights(dataset, val)))
        share = (validation / 100 * count + 1) / (count + 2)
        return 200 * float(np.sqrt(share * (1 - share) / count))

    def evaluate(self, model: BySubset, test: FeatureSet, dataset: DatasetParams) -> Evaluation:
        # A class that only the test split has is never predicted, so its items count as mistakes.
        classes, found = model.classes + sorted(set(test.classes) - set(model.classes)), Evaluation()
        found.predictions = self.answers(model, test, classes, found)
        found.scores = scores(found.predictions, test.items, model.notes, is_weighted=bool(dataset.class_weights))
        [first, *others] = model.by_subset.values()
        found.scores += first.gate.scores(test) if first.gate and not others else []
        return found

    def answers(
        self, model: BySubset, test: FeatureSet, classes: list[str], found: Evaluation
    ) -> dict[str, np.ndarray]:
        """What a run saves. `predicted` and `probability` are `(seeds, n)`, and labels are places in `classes`."""
        rows, predicted, confidences = [], [], []
        for subset, weighted in model.by_subset.items():
            place = np.array([classes.index(label) for label in weighted.classifier.classes])
            rows.append(np.flatnonzero([item.subset == subset for item in test.items]))
            for batch in test.take(rows[-1]).batches():
                probabilities = found.saw(weighted.predict(batch))
                predicted.append(place[probabilities.argmax(axis=-1)])
                confidences.append(probabilities.max(axis=-1).astype(np.float32))
        in_order = np.argsort(np.concatenate(rows))
        return {
            "id": np.array([item.id for item in test.items]),
            "classes": np.array(classes),
            "label": test.targets(classes),
            "predicted": np.hstack(predicted)[:, in_order],
            "probability": np.hstack(confidences)[:, in_order],
        }

    def metrics(self, dataset: DatasetParams) -> list[str]:
        return ["accuracy", "balanced_accuracy"] if dataset.class_weights else ["accuracy"]

    def answerer(self, model: BySubset, options: Options, encoder: Encoder) -> Answerer:
        """The answer is that of seed 0, which is the first row of the run's saved predictions."""
        options.refuse_all_but(
            ["unknown", "keep", *(options.for_recordings if self.medium == "video" else ())], self.name
        )
        weighted = model.pick(options.subset)
        classes, screening = weighted.classifier.classes, Screening(weighted.gate, options)
        found = label_answerer(
            lambda batch: weighted.predict(batch)[0, 0], classes, screening, weighted.profile, options
        )
        return found if options.intervals else replace(found, remark=screening.remark)

    def verdicts(self, model: Any, answered: Sequence[Answered], classes: Sequence[str], options: Options) -> Verdicts:
        return label_verdicts(answered, classes)

    def head(self, model: BySubset, subset: str | None) -> Head:
        weighted = model.pick(subset)
        about: dict[str, Any] = {"classes": weighted.classifier.classes}
        if not (gate := weighted.gate):
            return Head(lambda batch: {"probabilities": weighted.forward(batch)}, about)
        about["strangeness"] = {"threshold": float(gate.threshold), "held_out": gate.held_out.tolist()}
        return Head(lambda batch: {"probabilities": weighted.forward(batch)} | gate.forward(batch["features"]), about)

    @property
    def title(self) -> str:
        return f"{self.medium.capitalize()} classification"

    def classes_phrase(self, manifest: Manifest) -> str:
        return f", in {len(manifest.classes())} classes"


def label_answerer(
    predict: Callable[[Batch], np.ndarray],
    classes: Sequence[str],
    screening: Screening,
    profile: ClipProfile | None,
    options: Options,
) -> Answerer:
    """Labels each file, or finds the actions in a recording. `predict` gives one file's probabilities `(classes,)`."""

    def of_window(clip: Batch) -> np.ndarray:
        return np.asarray(predict(clip) * (not screening.declines(clip["features"])))

    def answer(file: NewFile) -> list[Row]:
        batch = next(file.pieces)
        return screening.rows(likeliest(classes, predict(batch), options.top_k), batch["features"])

    if options.intervals and profile:
        return interval_answerer(of_window, classes, profile, options.threshold)
    return Answerer(answer, classes=classes)


def _validation_accuracy(weighted: WeightedClassifier, val: FeatureSet, dataset: DatasetParams) -> float | None:
    """In percent, over the seeds, and weighted as the classes are. None where `val` cannot rank models."""
    if not (known := ranking_part(val, weighted.classifier.classes)):
        return None
    weighted = replace(weighted, classifier=weighted.classifier.before_refit or weighted.classifier)
    predicted = np.hstack([weighted.predict(batch).argmax(axis=-1) for batch in known.batches()])
    right = (predicted == known.targets(weighted.classifier.classes)).mean(axis=0)
    return 100 * float(np.average(right, weights=validation_weights(dataset, known)))


def _of_subset(data: FeatureSet, subset: str) -> FeatureSet:
    return data.take(row for row, item in enumerate(data.items) if item.subset == subset)


def _profile(train: FeatureSet) -> ClipProfile:
    sample = train.take(range(min(len(train), MOST_CLIPS)))
    return ClipProfile.of(sample.read("features"), sample.clip_times("features"), [item.label for item in sample.items])


def _within(fit: Fit, subset: str) -> Fit:
    members = {name: model.by_subset[subset].classifier for name, model in fit.context.members.items()}
    earlier = fit.context.earlier and fit.context.earlier.by_subset[subset].classifier
    checkpoint = fit.context.checkpoint / subset.encode().hex()
    context = replace(fit.context, members=members, earlier=earlier, checkpoint=checkpoint)
    return Fit(fit.settings, _of_subset(fit.train, subset), _of_subset(fit.val, subset), context)
