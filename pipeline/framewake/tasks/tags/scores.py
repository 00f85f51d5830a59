"""Average precision, precision and recall of saved answers, with their intervals."""

from collections.abc import Mapping, Sequence

import numpy as np

from framewake.datasets import Item
from framewake.datasets.tags import tags_in
from framewake.intervals import across_folds, ratio_replicates
from framewake.store.runs import Score

TAG = "tag:"  # how the `part` of one tag's score starts
_MEANS = {"ap": "map", "precision": "precision", "recall": "recall", "f1": "f1"}


def marks_of(items: Sequence[Item], tags: Sequence[str]) -> np.ndarray:
    """`(tags, n)`: whether each item has each tag."""
    place, marks = {tag: n for n, tag in enumerate(tags)}, np.zeros((len(tags), len(items)), bool)
    for column, item in enumerate(items):
        marks[[place[tag] for tag in tags_in(item.label) if tag in place], column] = True
    return marks


def average_precisions(marks: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """In percent, for each tag that some file has. Both are `(tags, n)`."""
    from sklearn.metrics import average_precision_score  # planning imports this module

    pairs = zip(marks, probabilities, strict=True)
    return np.array([100 * average_precision_score(has, probability) for has, probability in pairs if has.any()])


def scores(answers: Mapping[str, np.ndarray], items: Sequence[Item], notes: Sequence[str] = ()) -> list[Score]:
    """The means over the tags that some file has, `map` first, and then each of those tags' own scores.

    `label`, `predicted` and `probability` are `(tags, n)`. `items` give the groups of the files in `id`.
    """
    from framewake.tasks.ranking import FrameLabelCounts

    by_id, count = {item.id: item for item in items}, len(answers["id"])
    if not (present := answers["label"].any(axis=1)).any():
        return [Score("map", None, 1, count, note="no test file has one of the model's tags")]
    groups = np.array([by_id[name].group or by_id[name].hash for name in answers["id"]])
    tags, marks, given, probabilities = (answers[k][present] for k in ("classes", "label", "predicted", "probability"))
    ranked = [
        FrameLabelCounts(has, ~has, np.arange(count)).replicates(probability[None], groups)[1]
        for has, probability in zip(marks, probabilities, strict=True)
    ]
    found, hits = {"ap": (average_precisions(marks, probabilities), np.array(ranked))}, marks & given
    for metric, total in (("precision", given), ("recall", marks), ("f1", marks / 2 + given / 2)):
        values = 100 * hits.sum(axis=1) / np.maximum(total.sum(axis=1), 0.5)
        drawn = 100 * ratio_replicates(hits[:, None], total[:, None], groups)
        # A tag that is never given scores 0, in every draw too.
        found[metric] = values, np.where(total.any(axis=1, keepdims=True), drawn, 0)

    def stretched(replicates: np.ndarray) -> np.ndarray:
        return across_folds(replicates, groups) if "fold" in answers and np.isfinite(replicates).any() else replicates

    means, of_tags = [], []
    for metric, (values, drawn) in found.items():
        # A draw may lack a rare tag. It then keeps its own score, or the mean would swing by which tags are drawn.
        mean = np.where(np.isnan(drawn), values[:, None], drawn).mean(axis=0)
        mean[np.isnan(drawn).all(axis=0)] = np.nan
        note = "; ".join(notes) if metric == "ap" else ""
        means.append(Score(_MEANS[metric], values.mean(), 1, count, stretched(mean), note, headline=metric == "ap"))
        of_tags += [
            Score(metric, value, 1, int(has.sum()), stretched(own), part=TAG + tag, headline=False)
            for tag, has, value, own in zip(tags, marks, values, drawn, strict=True)
        ]
    return means + of_tags
