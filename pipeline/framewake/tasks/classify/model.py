"""What a method for fixed classes offers."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from framewake.errors import FramewakeError, suggest
from framewake.store import Batch
from framewake.store.runs import Saved
from framewake.tasks.model import Fitted, Model


class Classifier(Model):
    """`save` puts `classes` into `chosen`."""

    classes: list[str]

    @abstractmethod
    def predict(self, batch: Batch) -> np.ndarray:
        """Probabilities `(seeds, n, classes)`. A clip's arrays have a frame axis after the first."""


class BySubset(Fitted):
    """One classifier for each subset of a dataset, which usually has just the one named ""."""

    def __init__(self, models: Mapping[str, Classifier]) -> None:
        self.models = models
        figures = [model.validation for model in models.values() if model.validation is not None]
        self.validation = float(np.mean(figures)) if len(figures) == len(models) else None
        self.notes = list(dict.fromkeys(note for model in models.values() for note in model.notes))
        self.curves = {
            f"{name} ({subset})" if subset else name: points
            for subset, model in models.items()
            for name, points in model.curves.items()
        }

    @property
    def classes(self) -> list[str]:
        return sorted({label for model in self.models.values() for label in model.classes})

    def pick(self, subset: str | None) -> Classifier:
        if subset is None and len(self.models) > 1:
            raise FramewakeError(f"This run has a head for each of the subsets {', '.join(self.models)}. Name one.")
        if subset is not None and subset not in self.models:
            raise FramewakeError(f"This run has no subset '{subset}'. {suggest(subset, filter(None, self.models))}")
        return next(iter(self.models.values())) if subset is None else self.models[subset]

    def save(self) -> Saved:
        parts = {subset: model.save() for subset, model in self.models.items()}
        common = {"classes": self.classes, "subsets": list(parts)}
        if len(parts) == 1:
            [only] = parts.values()
            return Saved(only.weights, only.chosen | common)
        weights = {f"{n}/{name}": v for n, part in enumerate(parts.values()) for name, v in part.weights.items()}
        return Saved(weights, common | {"by_subset": {subset: part.chosen for subset, part in parts.items()}})

    @staticmethod
    def parts(saved: Saved) -> dict[str, Saved]:
        """What each subset's classifier saved."""
        subsets = saved.chosen["subsets"]
        if len(subsets) == 1:
            return {subsets[0]: saved}
        return {
            subset: Saved(
                {name.partition("/")[2]: value for name, value in saved.weights.items() if name.startswith(f"{n}/")},
                saved.chosen["by_subset"][subset],
            )
            for n, subset in enumerate(subsets)
        }
