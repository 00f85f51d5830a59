"""A classifier that is fitted and evaluated with torch."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from framewake.store import Batch, FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.classify.model import Refittable
from framewake.tasks.model import Context

Tensors = Mapping[str, Tensor]


def tensor_batches(data: FeatureSet, names: Sequence[str]) -> Iterator[dict[str, Tensor]]:
    return ({name: torch.from_numpy(values) for name, values in batch.items()} for batch in data.batches(names))


class TensorClassifier(Refittable):
    """Its `weights` are tensors."""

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
