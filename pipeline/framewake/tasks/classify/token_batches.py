"""Shuffled training batches of tokens, from a store of any size."""

from collections.abc import Callable, Iterator
from math import ceil, prod

import numpy as np
import torch
from torch import Tensor

from framewake.store import FeatureSet
from framewake.tasks.classify.class_weights import item_weights

_KEPT_BYTES = 2**28


class TokenBatches:
    """The first items are kept in memory, prepared and in half precision. The others are read in every epoch."""

    def __init__(
        self,
        data: FeatureSet,
        name: str,
        prepare: Callable[[Tensor], Tensor] = torch.clone,
        *,
        evens_classes: bool = True,
    ) -> None:
        self._data, self._name, self._prepare = data, name, prepare
        self._weights = item_weights(data.targets(data.classes)) if evens_classes else np.ones(len(data))
        count = min(len(data), _KEPT_BYTES // (2 * prod(data.shape(name))))
        self._kept, done = torch.empty((count, *data.shape(name)), dtype=torch.bfloat16), 0
        for batch in data.take(range(count)).batches([name]):
            self._kept[done : done + len(batch[name])] = prepare(torch.from_numpy(batch[name]))
            done += len(batch[name])

    def steps_per_epoch(self, size: int) -> int:
        return ceil(len(self._data) / size)

    def epoch(self, size: int, generator: np.random.Generator) -> Iterator[tuple[np.ndarray, Tensor]]:
        """The rows of each batch, and their tokens. All are in bf16, so that it does not matter which are kept.

        With `evens_classes`, the items of a rare class are drawn more often.
        """
        count, weights = len(self._data), self._weights
        order = generator.choice(count, count, p=weights / count) if np.ptp(weights) else generator.permutation(count)
        for rows in np.array_split(order, self.steps_per_epoch(size)):
            rows.sort()
            kept, others = np.split(rows, [np.searchsorted(rows, len(self._kept))])
            tokens = self._kept[kept]
            if len(others):
                fresh = self._prepare(torch.from_numpy(self._data.read(self._name, others)))
                tokens = torch.cat([tokens, fresh.bfloat16()])
            yield rows, tokens


def some_tokens(count: int, prefix: int, share: float, generator: np.random.Generator) -> Tensor:
    """The places of the prefix, and of a random `share` of the patches."""
    patches = prefix + generator.permutation(count - prefix)[: ceil(share * (count - prefix))]
    return torch.from_numpy(np.concatenate([np.arange(prefix), np.sort(patches)]))
