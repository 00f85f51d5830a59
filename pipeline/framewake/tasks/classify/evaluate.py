"""A classifier's accuracy, with its interval."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from framewake.intervals import class_mean_replicates, mean_replicates, ratio_replicates
from framewake.rounding import one_decimal
from framewake.store import FeatureSet
from framewake.store.runs import Score
from framewake.tasks.base import Evaluation
from framewake.tasks.classify.calibration import ranking_part
from framewake.tasks.classify.model import BySubset, WeightedClassifier
from framewake.tasks.classify.results import BALANCED_REMARK

_UNEVEN = 3  # the ratio of class sizes from which the table's note gives the balanced accuracy


def of_subset(data: FeatureSet, subset: str) -> FeatureSet:
    return data.take(row for row, item in enumerate(data.items) if item.subset == subset)


def validation_accuracy(weighted: WeightedClassifier, val: FeatureSet) -> float | None:
    """In percent, over the seeds, and weighted as the classes are. Fewer than two classes cannot rank models."""
    val = ranking_part(val, weighted.classifier.classes) or val.take([])
    if not val:
        return None
    weighted = replace(weighted, classifier=weighted.classifier.before_refit or weighted.classifier)
    predicted = np.hstack([weighted.predict(batch).argmax(axis=-1) for batch in val.batches()])
    targets, weights = val.targets(weighted.classifier.classes), weighted.class_weights
    right = (predicted == targets).mean(axis=0)
    return 100 * float(np.average(right, weights=None if weights is None else weights[targets]))


def evaluate(model: BySubset, test: FeatureSet, is_weighted: bool) -> Evaluation:
    # A class that only the test split has is never predicted, so its items count as mistakes.
    classes = model.classes + sorted(set(test.classes) - set(model.classes))
    labels, found = test.targets(classes), Evaluation()
    members = np.array([[item.subset == subset for item in test.items] for subset in model.by_subset])
    answers, confidences = [], []
    for weighted, member in zip(model.by_subset.values(), members, strict=True):
        place = np.searchsorted(np.array(model.classes, object), np.array(weighted.classifier.classes, object))
        for batch in test.take(np.flatnonzero(member)).batches():
            probabilities = found.saw(weighted.predict(batch))
            answers.append(place[probabilities.argmax(axis=-1)])
            confidences.append(probabilities.max(axis=-1).astype(np.float32))
    in_order = np.argsort(np.nonzero(members)[1])
    predicted = np.hstack(answers)[:, in_order]
    balanced, sizes = _balanced(predicted == labels, labels), np.unique(labels, return_counts=True)[1]
    is_uneven = bool(sizes.max() >= _UNEVEN * sizes.min()) and not is_weighted
    notes = [*model.notes, *[f"{BALANCED_REMARK} {one_decimal(balanced.value or 0)}"] * is_uneven]
    found.scores = _scores(predicted == labels, members, list(model.by_subset), notes)
    found.scores.append(replace(balanced, headline=is_weighted))
    found.predictions = {
        "id": np.array([item.id for item in test.items]),
        "classes": np.array(classes),
        "label": labels,
        "predicted": predicted,
        "probability": np.hstack(confidences)[:, in_order],
    }
    return found


def _balanced(right: np.ndarray, labels: np.ndarray) -> Score:
    """The mean of the test classes' accuracies. `right` is `(seeds, n)`."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    value = 100 * float((np.bincount(labels, right.mean(axis=0)) / sizes).mean())
    return Score("balanced_accuracy", value, len(right), len(labels), 100 * class_mean_replicates(right, labels))


def _scores(right: np.ndarray, members: np.ndarray, subsets: Sequence[str], notes: Sequence[str]) -> list[Score]:
    """`right` is `(seeds, n)`, and `members` `(subsets, n)`."""
    seeds, n_test = right.shape
    if len(members) == 1:
        return [Score("accuracy", 100 * right.mean(), seeds, n_test, 100 * mean_replicates(right), "; ".join(notes))]
    values = [100 * right[:, member].mean() for member in members]
    replicates = 100 * ratio_replicates(right & members[:, None], members[:, None])
    note = "; ".join([f"the mean of {len(members)} subsets, each with a head of its own", *notes])
    return [Score("accuracy", float(np.mean(values)), seeds, n_test, replicates.mean(axis=0), note)] + [
        Score("accuracy", value, seeds, int(member.sum()), drawn, part=f"subset:{subset}", headline=False)
        for subset, member, value, drawn in zip(subsets, members, values, replicates, strict=True)
    ]
