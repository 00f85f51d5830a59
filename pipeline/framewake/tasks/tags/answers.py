"""What `evaluate` says of new photos."""

from collections.abc import Sequence

import numpy as np

from framewake.tasks.answers import Answered, Verdicts
from framewake.tasks.tags.results import file_rows, severities, tag_table
from framewake.tasks.tags.scores import marks_of, scores


def tag_verdicts(answered: Sequence[Answered], tags: Sequence[str], thresholds: np.ndarray) -> Verdicts:
    """Each file's rows hold every tag."""
    items = [each.item for each in answered]
    by_tag = ({row["label"]: row["probability"] for row in each.rows} for each in answered)
    probabilities = np.array([[found[tag] for tag in tags] for found in by_tag]).T
    answers = {
        "id": np.array([item.id for item in items]),
        "classes": np.array(tags),
        "label": marks_of(items, tags),
        "predicted": probabilities >= thresholds[:, None],
        "probability": probabilities,
    }
    found, files, severity = scores(answers, items), list(file_rows(answers)), severities(answers).max(axis=0)
    wrong = [files[n] for n in np.argsort(-severity, kind="stable") if not files[n]["correct"]]
    return Verdicts(found, list(tags), files, wrong, tag_table(map(vars, found), tags, thresholds.tolist()))
