"""The accuracy of a classifier's answers, with its interval."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from framewake.datasets import Item
from framewake.intervals import across_folds, class_mean_replicates, mean_replicates, ratio_replicates
from framewake.rounding import one_decimal
from framewake.store.runs import Score
from framewake.tasks.answers import Answered, Verdicts

BALANCED_REMARK = "balanced accuracy"  # how the note on uneven classes starts
_UNEVEN = 3  # the ratio of class sizes from which the table's note gives the balanced accuracy


def scores(
    answers: Mapping[str, np.ndarray], items: Sequence[Item], notes: Sequence[str], *, is_weighted: bool
) -> list[Score]:
    """Of the arrays `id`, `label` and `predicted`. `items` give those ids' subsets and groups."""
    by_id = {item.id: item for item in items}
    tested, right = [by_id[name] for name in answers["id"]], answers["predicted"] == answers["label"]
    groups = np.array([item.group or item.hash for item in tested])
    _, labels, sizes = np.unique(answers["label"], return_inverse=True, return_counts=True)
    balanced = 100 * float((np.bincount(labels, right.mean(axis=0)) / sizes).mean())
    if sizes.max() >= _UNEVEN * sizes.min() and not is_weighted:
        notes = [*notes, f"{BALANCED_REMARK} {one_decimal(balanced)}"]
    replicates = 100 * class_mean_replicates(right, labels, groups)
    found = [
        *accuracies(right, tested, notes),
        Score("balanced_accuracy", balanced, len(right), len(labels), replicates, headline=is_weighted),
    ]
    if "fold" not in answers:
        return found
    return [replace(each, replicates=across_folds(np.asarray(each.replicates), groups)) for each in found]


def accuracies(right: np.ndarray, tested: Sequence[Item], notes: Sequence[str] = ()) -> list[Score]:
    """Of `right` `(seeds, n)`. With several subsets, their mean comes first and then each one's."""
    seeds, n_test = right.shape
    groups, subsets = np.array([item.group or item.hash for item in tested]), sorted({item.subset for item in tested})
    if len(subsets) == 1:
        replicates = 100 * mean_replicates(right, groups)
        return [Score("accuracy", 100 * right.mean(), seeds, n_test, replicates, "; ".join(notes))]
    members = np.array([[item.subset == subset for item in tested] for subset in subsets])
    values = [100 * right[:, member].mean() for member in members]
    replicates = 100 * ratio_replicates(right & members[:, None], members[:, None], groups)
    note = "; ".join([f"the mean of {len(members)} subsets, each with a head of its own", *notes])
    return [Score("accuracy", float(np.mean(values)), seeds, n_test, replicates.mean(axis=0), note)] + [
        Score("accuracy", value, seeds, int(member.sum()), drawn, part=f"subset:{subset}", headline=False)
        for subset, member, value, drawn in zip(subsets, members, values, replicates, strict=True)
    ]


def label_verdicts(answered: Sequence[Answered], classes: Sequence[str]) -> Verdicts:
    """A model's labels for new files, against their true ones."""
    items = [each.item for each in answered]
    files = [
        {"path": item.id, "label": item.label, "predicted": row["label"]}
        | {name: row[name] for name in ("probability", "unfamiliar")}
        for item, row in zip(items, (each.rows[0] for each in answered), strict=True)
    ]
    ids, labels, predicted, unfamiliar = (
        np.array([file[name] for file in files]) for name in ("path", "label", "predicted", "unfamiliar")
    )
    found = scores({"id": ids, "label": labels, "predicted": predicted[None]}, items, (), is_weighted=True)
    if unfamiliar[0] is not None:
        replicates = mean_replicates(unfamiliar[None] > 0, np.array([item.group or item.hash for item in items]))
        found.append(Score("unfamiliar", 100 * unfamiliar.mean(), 1, len(items), 100 * replicates))
    wrong = [file for file in files if file["predicted"] != file["label"]]
    return Verdicts(found, list(classes), files, sorted(wrong, key=lambda file: -file["probability"]))
