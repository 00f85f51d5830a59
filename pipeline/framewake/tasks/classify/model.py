"""What a method for fixed classes offers, and what the task adds to it."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from framewake.errors import FramewakeError, suggest
from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.model import Context, Fit, Fitted, Model
from framewake.tasks.recordings import ClipProfile
from framewake.tasks.unknown import UnknownGate

if TYPE_CHECKING:
    from torch import Tensor

_OWN = ("unknown", "clips", "class_weights")  # the task's own weights, beside the method's


class Classifier(Model):
    """`save` puts `classes` into `chosen`. `forward` gives the probabilities of seed 0, `(n, classes)`."""

    classes: list[str]
    evens_classes = False  # whether it is fitted as if the classes had their `counted_sizes`
    before_refit: "Classifier | None" = None  # where it has seen the validation data: the model that has not

    @abstractmethod
    def predict(self, batch: Batch) -> np.ndarray:
        """Probabilities `(seeds, n, classes)`. A clip's arrays have a frame axis after the first."""


class Refittable(Classifier):
    """A function of named arrays, which can be refitted, combined with others and exported.

    `chosen` holds the classes, the arrays that it `reads`, and all that `refit` repeats.
    """

    evens_classes = True

    def __init__(self, settings: Any, weights: Mapping[str, Any], chosen: dict[str, Any], context: Context) -> None:
        self.settings, self.weights, self.chosen, self.context = settings, dict(weights), chosen, context
        self.classes = chosen["classes"]

    @abstractmethod
    def logits(self, batch: Mapping[str, "Tensor"]) -> "Tensor":
        """`(n, classes)`, calibrated."""

    @abstractmethod
    def logits_of(self, data: FeatureSet) -> np.ndarray:
        """The same for stored items."""

    @abstractmethod
    def refit(self, data: FeatureSet) -> Self:
        """The model that the same choices give on these items."""

    @classmethod
    def fit_many(cls, fits: Sequence[Fit]) -> Iterator[tuple[Fit, Self]]:
        for fit in fits:
            earlier = fit.context.earlier
            yield fit, earlier.refit(fit.train) if earlier else cls.fit(fit.settings, fit.train, fit.val, fit.context)

    def forward(self, batch: Mapping[str, "Tensor"]) -> "Tensor":
        return self.logits(batch).softmax(dim=-1)


@dataclass(frozen=True)
class WeightedClassifier:
    """A classifier, with the weights of its classes, the test for unknown ones, and what its clips are like."""

    classifier: Classifier
    class_weights: np.ndarray | None = None  # (classes,)
    gate: UnknownGate | None = None
    profile: ClipProfile | None = None

    def predict(self, batch: Batch) -> np.ndarray:
        """Weighing the probabilities gives the answer with the least weighted error."""
        probabilities = self.classifier.predict(batch)
        if self.class_weights is None:
            return probabilities
        weighted = probabilities * self.class_weights
        return np.asarray(weighted / weighted.sum(axis=-1, keepdims=True))

    def forward(self, batch: Mapping[str, "Tensor"]) -> "Tensor":
        probabilities = self.classifier.forward(batch)
        if self.class_weights is None:
            return probabilities
        weighted = probabilities * probabilities.new_tensor(self.class_weights)
        return weighted / weighted.sum(dim=-1, keepdim=True)

    def save(self) -> Saved:
        saved = self.classifier.save()
        parts = {"unknown": self.gate, "clips": self.profile}
        own = {f"{key}/{name}": value for key, part in parts.items() if part for name, value in vars(part).items()}
        own |= {} if self.class_weights is None else {"class_weights": self.class_weights}
        return Saved(saved.weights | own, saved.chosen)

    @classmethod
    def load(cls, model: Any, settings: Any, saved: Saved, context: Any) -> "WeightedClassifier":
        weights = {name: value for name, value in saved.weights.items() if name.partition("/")[0] not in _OWN}
        gate = UnknownGate(**parts) if (parts := saved.under("unknown")) else None
        profile = ClipProfile(**parts) if (parts := saved.under("clips")) else None
        classifier = model.load(settings, Saved(weights, saved.chosen), context)
        return cls(classifier, saved.weights.get("class_weights"), gate, profile)


class BySubset(Fitted):
    """One classifier for each subset of a dataset, which usually has just the one named ""."""

    def __init__(self, by_subset: Mapping[str, WeightedClassifier]) -> None:
        self.by_subset = by_subset
        models = {subset: weighted.classifier for subset, weighted in by_subset.items()}
        self.notes = list(dict.fromkeys(note for model in models.values() for note in model.notes))
        self.curves = {
            f"{name} ({subset})" if subset else name: points
            for subset, model in models.items()
            for name, points in model.curves.items()
        }

    @property
    def classes(self) -> list[str]:
        return sorted({label for weighted in self.by_subset.values() for label in weighted.classifier.classes})

    def pick(self, subset: str | None) -> WeightedClassifier:
        if subset is None and len(self.by_subset) > 1:
            raise FramewakeError(f"This run has a head for each of the subsets {', '.join(self.by_subset)}. Name one.")
        if subset is not None and subset not in self.by_subset:
            raise FramewakeError(f"This run has no subset '{subset}'. {suggest(subset, filter(None, self.by_subset))}")
        return next(iter(self.by_subset.values())) if subset is None else self.by_subset[subset]

    def save(self) -> Saved:
        parts = {subset: weighted.save() for subset, weighted in self.by_subset.items()}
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
        return {name: Saved(saved.under(str(n)), saved.chosen["by_subset"][name]) for n, name in enumerate(subsets)}
