"""A classifier that is a function of named tensors. Such a one can be refitted, combined with others and exported."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.classify.model import Classifier
from framewake.tasks.model import Context, Fit

Tensors = Mapping[str, Tensor]


def tensor_batches(data: FeatureSet, names: Sequence[str]) -> Iterator[dict[str, Tensor]]:
    return ({name: torch.from_numpy(values) for name, values in batch.items()} for batch in data.batches(names))


class TensorClassifier(Classifier):
    """`chosen` holds the classes, the arrays that it `reads`, and all that `refit` repeats."""

    evens_classes = True

    def __init__(self, settings: Any, weights: Tensors, chosen: dict[str, Any], context: Context) -> None:
        self.settings, self.weights, self.chosen, self.context = settings, dict(weights), chosen, context
        self.classes = chosen["classes"]

    @abstractmethod
    def logits(self, batch: Tensors) -> Tensor:
        """`(n, classes)`, calibrated."""

    @abstractmethod
    def refit(self, data: FeatureSet) -> Self:
        """The model that the same choices give on these items."""

    @classmethod
    def fit_many(cls, fits: Sequence[Fit]) -> Iterator[tuple[Fit, Self]]:
        for fit in fits:
            earlier = fit.context.earlier
            yield fit, earlier.refit(fit.train) if earlier else cls.fit(fit.settings, fit.train, fit.val, fit.context)

    def forward(self, batch: Tensors) -> Tensor:
        return self.logits(batch).softmax(dim=-1)

    def predict(self, batch: Batch) -> np.ndarray:
        return self._evaluated(batch).softmax(dim=-1).numpy()[None]

    def logits_of(self, data: FeatureSet) -> np.ndarray:
        return torch.cat([self._evaluated(batch) for batch in data.batches(self.chosen["reads"])]).numpy()

    @torch.no_grad()
    def _evaluated(self, batch: Batch) -> Tensor:
        device = next(iter(self.weights.values())).device
        return self.logits({name: torch.tensor(batch[name], device=device) for name in self.chosen["reads"]}).cpu()

    def save(self) -> Saved:
        return Saved({name: value.detach().cpu().numpy() for name, value in self.weights.items()}, self.chosen)

    @classmethod
    def load(cls, settings: Any, saved: Saved, context: Context) -> Self:
        weights = {name: torch.tensor(value) for name, value in saved.weights.items()}
        return cls(settings, weights, saved.chosen, context)
