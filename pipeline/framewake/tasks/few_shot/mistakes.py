"""A few-shot model's worst mistakes."""

from framewake.store.runs import Run
from framewake.tasks.mistakes import Mistake, saved_arrays, worst


def failing_clips(run: Run) -> list[Mistake]:
    """The clips that are wrong in the largest share of their episodes."""
    if not (arrays := saved_arrays(run, "id", "classes", "label", "asked", "right", "confused_with")):
        return []
    ids, classes, label, asked, right, confused_with = arrays
    wrong = asked - right
    return [
        Mistake(
            str(ids[n]),
            str(classes[label[n]]),
            f"mostly taken for {classes[confused_with[n]]}",
            f"wrong in {wrong[n]:,} of {asked[n]:,} episodes",
        )
        # The 1 keeps a clip that was asked once from outranking one that failed a hundred times.
        for n in worst(wrong / (asked + 1))
    ]
