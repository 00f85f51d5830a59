"""A classifier that is a function of named arrays. Such a one can be refitted, combined with others and exported."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from framewake.store import FeatureSet
from framewake.tasks.classify.model import Classifier
from framewake.tasks.model import Context, Fit

if TYPE_CHECKING:
    from torch import Tensor


class Refittable(Classifier):
    """`chosen` holds the classes, the arrays that it `reads`, and all that `refit` repeats."""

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
