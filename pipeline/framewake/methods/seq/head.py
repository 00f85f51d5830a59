"""The trained classifier (eq. 6), and the change of coordinates that it is trained in."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch

from framewake.errors import FramewakeError


def _prepared(features: np.ndarray, normalize: bool) -> np.ndarray:
    # In float64 a feature's prediction does not depend, to any digit that is shown, on the batch that it comes in.
    features = features.astype(np.float64)
    if normalize:
        features /= np.sqrt(np.einsum("nc,nc->n", features, features)).clip(min=1e-12)[:, None]
    return features


@dataclass(frozen=True)
class Head:
    """Linear layers, stacked on any leading axes, that take features as the store holds them."""

    weight: np.ndarray  # (..., classes, C)
    bias: np.ndarray  # (..., classes)
    normalize: bool

    def __getitem__(self, index: int) -> "Head":
        return Head(self.weight[index], self.bias[index], self.normalize)

    def logits(self, features: torch.Tensor) -> torch.Tensor:
        """`(n, C)` → `(..., n, classes)`, in torch alone and in the features' own type."""
        features = torch.nn.functional.normalize(features, dim=-1) if self.normalize else features
        weight, bias = features.new_tensor(self.weight), features.new_tensor(self.bias)
        return features @ weight.transpose(-1, -2) + bias[..., None, :]

    def log_probabilities(self, features: np.ndarray) -> np.ndarray:
        """`(n, C)` → `(..., n, classes)`."""
        channels = self.weight.shape[-1]
        if features.ndim != 2 or features.shape[1] != channels:
            raise FramewakeError(
                f"This head takes features of shape (n, {channels}), but got {features.shape}. "
                "Encode them with the backbone that it was trained on."
            )
        weight, bias = (torch.from_numpy(array.astype(np.float64)) for array in (self.weight, self.bias))
        logits = torch.from_numpy(_prepared(features, self.normalize)) @ weight.flatten(0, -2).T + bias.flatten()
        return logits.unflatten(1, bias.shape).log_softmax(dim=-1).movedim(0, -2).numpy()


@dataclass(frozen=True)
class Scaler:
    """Centres features and gives them one scale, so that one learning rate suits every backbone and dataset."""

    centre: np.ndarray
    scale: float
    normalize: bool

    @classmethod
    def fit(cls, chunks: Iterable[np.ndarray], *, normalize: bool, length: float) -> "Scaler":
        """The scaler that gives these `(n, C)` chunks a mean of zero and the root-mean-square `length`."""
        count, total, squares = 0, np.zeros(1), 0.0
        for chunk in chunks:
            features = _prepared(chunk, normalize)
            count += len(chunk)
            total, squares = total + features.sum(axis=0), squares + np.square(features).sum()
        centre = total / count
        variance = float(squares / count - centre @ centre)
        # Identical features leave only rounding error, which must not be blown up.
        return cls(centre, length / variance**0.5 if variance > 1e-12 * squares / count else 1.0, normalize)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return ((_prepared(features, self.normalize) - self.centre) * self.scale).astype(np.float32)

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        """Features that a Head cannot tell from the stored ones."""
        return scaled / self.scale + self.centre

    def fold(self, weight: np.ndarray, bias: np.ndarray) -> Head:
        """Layers that were trained on scaled features, as the equal layers on stored ones."""
        weight = np.ascontiguousarray(weight * self.scale, dtype=np.float32)
        return Head(weight, (bias - np.einsum("...c,c->...", weight, self.centre)).astype(np.float32), self.normalize)
