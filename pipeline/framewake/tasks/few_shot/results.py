"""A few-shot model's saved predictions: seed 0 on the episodes with the fewest shots."""

from collections.abc import Collection, Iterator

import numpy as np

from framewake.store.runs import Score
from framewake.tasks.answers import Row
from framewake.tasks.results import Mistake, Results, accuracy_by_class, saved_arrays, worst


class FewShotResults(Results):
    def rows(self) -> Iterator[Row]:
        if arrays := saved_arrays(self.run, "classes", "id", "label", "asked", "right", "confused_with"):
            classes, *by_clip = arrays
            for path, label, asked, right, other in zip(*by_clip, strict=True):
                row = {"path": str(path), "label": str(classes[label]), "episodes": int(asked), "correct": int(right)}
                yield row | {"taken_for": str(classes[other]) if other >= 0 else ""}

    def confusions(self) -> list[tuple[str, str, str]]:
        """Of the clips that are wrong in most of their episodes."""
        return [(r["path"], r["label"], r["taken_for"]) for r in self.rows() if 2 * r["correct"] < r["episodes"]]

    def mistakes(self) -> list[Mistake]:
        """The clips that are wrong in the largest share of their episodes."""
        rows, mistakes = list(self.rows()), []
        asked, right = (np.array([row[column] for row in rows]) for column in ("episodes", "correct"))
        # The 1 keeps a clip that was asked once from outranking one that failed a hundred times.
        for n in worst((asked - right) / (asked + 1)):
            row, detail = rows[n], f"wrong in {asked[n] - right[n]:,} of {asked[n]:,} episodes"
            mistakes.append(Mistake(row["path"], row["label"], f"mostly taken for {row['taken_for']}", detail))
        return mistakes

    def class_accuracy(self) -> dict[str, tuple[int, float]]:
        """Every episode with the fewest shots counts."""
        arrays = saved_arrays(self.run, "classes", "label", "asked", "right")
        return accuracy_by_class(*arrays) if arrays else {}

    def chance(self, metric: str) -> float | None:
        return 100 / float(self.run.record["data"]["protocol"]["n_way"])

    def without(self, ids: Collection[str]) -> list[Score]:
        if not (arrays := saved_arrays(self.run, "id", "asked", "right")):
            return []
        tested, asked, right = arrays
        kept = np.array([path not in ids for path in tested])
        metric, queries = f"{min(self.run.record['data']['protocol']['shots'])}shot", int(asked[kept].sum())
        value = 100 * int(right[kept].sum()) / queries if queries else None
        return [Score(metric, value, 1, queries, note="over the other queries of seed 0; the support clips are kept")]
