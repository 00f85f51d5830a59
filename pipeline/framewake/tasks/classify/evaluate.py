"""A classifier's accuracy, with its interval."""

from collections.abc import Sequence

import numpy as np

from framewake.intervals import mean_replicates, ratio_replicates
from framewake.store import FeatureSet
from framewake.store.runs import Score
from framewake.tasks.base import Evaluation
from framewake.tasks.classify.model import BySubset, Classifier


def of_subset(data: FeatureSet, subset: str) -> FeatureSet:
    return data.take(row for row, item in enumerate(data.items) if item.subset == subset)


def validation_accuracy(model: Classifier, val: FeatureSet) -> float | None:
    """In percent, over the seeds. Fewer than two classes cannot rank models."""
    if len(val.classes) < 2:
        return None
    predicted = np.hstack([model.predict(batch).argmax(axis=-1) for batch in val.batches()])
    return 100 * float((predicted == val.targets(model.classes)).mean())


def evaluate(model: BySubset, test: FeatureSet) -> Evaluation:
    # A class that only the test split has is never predicted, so its items count as mistakes.
    classes = model.classes + sorted(set(test.classes) - set(model.classes))
    labels, found = test.targets(classes), Evaluation()
    members = np.array([[item.subset == subset for item in test.items] for subset in model.models])
    answers, confidences = [], []
    for classifier, member in zip(model.models.values(), members, strict=True):
        place = np.searchsorted(np.array(model.classes, object), np.array(classifier.classes, object))
        for batch in test.take(np.flatnonzero(member)).batches():
            probabilities = found.saw(classifier.predict(batch))
            answers.append(place[probabilities.argmax(axis=-1)])
            confidences.append(probabilities.max(axis=-1).astype(np.float32))
    in_order = np.argsort(np.nonzero(members)[1])
    predicted = np.hstack(answers)[:, in_order]
    found.scores = _scores(predicted == labels, members, list(model.models), model.notes)
    found.predictions = {
        "id": np.array([item.id for item in test.items]),
        "classes": np.array(classes),
        "label": labels,
        "predicted": predicted,
        "probability": np.hstack(confidences)[:, in_order],
    }
    return found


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
