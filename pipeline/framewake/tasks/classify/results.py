"""A classifier's saved predictions."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from framewake.store.runs import Score
from framewake.tasks.answers import Row
from framewake.tasks.classify.scores import accuracies
from framewake.tasks.results import Mistake, Results, accuracy_by_class, saved_arrays, worst


class ClassResults(Results):
    def rows(self) -> Iterator[Row]:
        """The answers of seed 0, which `predict` gives."""
        if arrays := saved_arrays(self.run, "id", "classes", "label", "predicted", "probability"):
            ids, classes, label, predicted, probability = arrays
            for path, truth, answer, sure in zip(
                ids, classes[label], classes[predicted[0]], probability[0], strict=True
            ):
                answered = {"predicted": answer, "probability": float(sure), "correct": int(answer == truth)}
                yield {"path": path, "label": truth, **answered}

    def confusions(self) -> list[tuple[str, str, str]]:
        return [(str(r["path"]), str(r["label"]), str(r["predicted"])) for r in self.rows() if not r["correct"]]

    def mistakes(self) -> list[Mistake]:
        """The items that are wrong most often and most confidently."""
        if not (arrays := saved_arrays(self.run, "id", "classes", "label", "predicted", "probability")):
            return []
        ids, classes, label, predicted, probability = arrays
        wrong = predicted != label
        mistakes = []
        for n in worst((wrong * probability).mean(axis=0)):
            answer = np.bincount(predicted[wrong[:, n], n]).argmax()
            detail = f"{probability[predicted[:, n] == answer, n].mean():.0%} sure"
            detail += f"; wrong with {wrong[:, n].sum()} of {len(wrong)} seeds" if len(wrong) > 1 else ""
            mistakes.append(Mistake(str(ids[n]), str(classes[label[n]]), f"taken for {classes[answer]}", detail))
        return mistakes

    def class_accuracy(self) -> dict[str, tuple[int, float]]:
        """Every seed's answer counts."""
        if not (arrays := saved_arrays(self.run, "classes", "label", "predicted")):
            return {}
        classes, label, predicted = arrays
        return accuracy_by_class(classes, label, np.full(len(label), len(predicted)), (predicted == label).sum(axis=0))

    def chance(self, metric: str) -> float | None:
        if metric == "accuracy":
            return 100 / len(self._trained)
        return 100 / len(self._tested) if metric == "balanced_accuracy" and self._tested else None

    def commonest(self, metric: str) -> float | None:
        sizes = self._tested
        return 100 * max(sizes.values()) / sizes.total() if sizes and metric == "accuracy" else None

    def untested(self) -> list[str]:
        return [label for label in self._trained if label not in self._tested]

    def without(self, ids: Collection[str]) -> list[Score]:
        if not (arrays := saved_arrays(self.run, "id", "label", "predicted")):
            return []
        tested, label, predicted = arrays
        if not (kept := np.array([path not in ids for path in tested])).any():
            return [Score("accuracy", None, len(predicted), 0, note="no test file is left")]
        by_id = {item.id: item for item in self.manifest.items}
        return accuracies((predicted == label)[:, kept], [by_id[path] for path in tested[kept]])[:1]

    @cached_property
    def _trained(self) -> list[str]:
        return self.manifest.classes("train")

    @cached_property
    def _tested(self) -> Counter[str]:
        if self.run.record.get("folds"):
            return Counter(str(row["label"]) for row in self.rows())
        return Counter(item.label for item in self.manifest.items if item.split == "test")
