"""A model's labels for new files, against their true ones."""

from collections.abc import Sequence

import numpy as np

from framewake.intervals import mean_replicates
from framewake.store.runs import Score
from framewake.tasks.classify.scores import scores
from framewake.tasks.verdicts import Answered, Verdicts


def label_verdicts(answered: Sequence[Answered], classes: Sequence[str]) -> Verdicts:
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
