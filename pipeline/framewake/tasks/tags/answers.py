"""What `predict` and `evaluate` say of new photos."""

from collections.abc import Sequence

import numpy as np

from framewake.errors import FramewakeError
from framewake.tasks.answers import Options, Row, likeliest
from framewake.tasks.tags.results import file_rows, severities, tag_table
from framewake.tasks.tags.scores import marks_of, scores
from framewake.tasks.verdicts import Answered, Verdicts


def chosen_thresholds(own: np.ndarray, options: Options) -> np.ndarray:
    """`--threshold` replaces every tag's own."""
    if options.threshold is not None and not 0 <= options.threshold <= 1:
        raise FramewakeError(f"For tags, --threshold is a probability, and not {options.threshold:g}. Give 0 to 1.")
    return own if options.threshold is None else np.full(len(own), options.threshold)


def tag_rows(tags: Sequence[str], probabilities: np.ndarray, thresholds: np.ndarray, top_k: int = 1) -> list[Row]:
    """The tags that reach their thresholds, the likeliest first. A `top_k` above 1 asks for that many, whatever those.

    A photo with no such tag gets an empty label, with the probability that it has none if tags are independent.
    """
    if top_k > 1:
        return likeliest(tags, probabilities, top_k)
    given = np.flatnonzero(probabilities >= thresholds)
    rows = likeliest([tags[n] for n in given], probabilities[given], len(given))
    return rows or [{"label": "", "probability": float(np.prod(1 - probabilities))}]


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
