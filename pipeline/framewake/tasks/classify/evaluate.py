"""A classifier's answers on validation and test files."""

from dataclasses import replace

import numpy as np

from framewake.params import DatasetParams
from framewake.store import FeatureSet
from framewake.tasks.base import Evaluation
from framewake.tasks.classify.calibration import ranking_part
from framewake.tasks.classify.class_weights import validation_weights
from framewake.tasks.classify.model import BySubset, WeightedClassifier
from framewake.tasks.classify.scores import scores


def of_subset(data: FeatureSet, subset: str) -> FeatureSet:
    return data.take(row for row, item in enumerate(data.items) if item.subset == subset)


def validation_accuracy(weighted: WeightedClassifier, val: FeatureSet, dataset: DatasetParams) -> float | None:
    """In percent, over the seeds, and weighted as the classes are. Fewer than two classes cannot rank models."""
    val = ranking_part(val, weighted.classifier.classes) or val.take([])
    if not val:
        return None
    weighted = replace(weighted, classifier=weighted.classifier.before_refit or weighted.classifier)
    predicted = np.hstack([weighted.predict(batch).argmax(axis=-1) for batch in val.batches()])
    right = (predicted == val.targets(weighted.classifier.classes)).mean(axis=0)
    return 100 * float(np.average(right, weights=validation_weights(dataset, val)))


def evaluate(model: BySubset, test: FeatureSet, is_weighted: bool) -> Evaluation:
    # A class that only the test split has is never predicted, so its items count as mistakes.
    classes, found = model.classes + sorted(set(test.classes) - set(model.classes)), Evaluation()
    found.predictions = answers(model, test, classes, found)
    found.scores = scores(found.predictions, test.items, model.notes, is_weighted=is_weighted)
    [first, *others] = model.by_subset.values()
    found.scores += first.gate.scores(test) if first.gate and not others else []
    return found


def answers(model: BySubset, test: FeatureSet, classes: list[str], found: Evaluation) -> dict[str, np.ndarray]:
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
