"""What a few-shot method offers."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.model import Model

TRAINED = "trained_checkpoint"  # the part of a score whose model was trained, and not kept


def class_text(descriptions: np.ndarray) -> Tensor:
    """The features of a class's descriptions `(n, C)` → one unit vector `(C,)`."""
    return F.normalize(F.normalize(torch.tensor(descriptions, dtype=torch.float32), dim=-1).mean(0), dim=-1)


@dataclass(frozen=True)
class Embedded:
    """A split as one model sees it."""

    frames: Tensor  # (clips, ...) as `embed` gave them
    labels: np.ndarray  # (clips,) class indices, for the clips' role as supports
    text: Tensor | None  # (classes, C)


class Embedder(Protocol):
    """Turns each clip, once, into what is matched."""

    @property
    def reads(self) -> Sequence[str]:
        """The names of the arrays that `embed` takes."""

    @property
    def device(self) -> torch.device: ...

    def embed(self, clips: Mapping[str, Tensor], and_reversed: bool = False) -> Tensor:
        """`(B, ...)`, or `(2B, ...)` with the same clips played backwards after them."""


class FewShotModel(Model):
    uses_text: bool = False  # whether it is given the classes' texts
    alternatives: Mapping[str, "FewShotModel"] = {}  # rejected models that are tested too, by their scores' `part`

    @property
    @abstractmethod
    def embedder(self) -> Embedder: ...

    @abstractmethod
    def predict(self, queries: Tensor, supports: Sequence[Tensor], text: Tensor | None) -> Tensor:
        """Logits `(Q, classes)` of embedded clips, from each class's embedded examples and unit text `(classes, C)`."""

    @abstractmethod
    def episode_logits(self, split: Embedded, episodes: Episodes, queries: Tensor) -> Tensor:
        """`predict` for many episodes at once, `(episodes, n_way, n_way)`. Queries are rows of `queries`."""

    def seeds(self) -> Sequence["FewShotModel"]:
        """The trainings that a figure is the mean of. This model, which is saved, is one of them."""
        return [self]

    def illustrations(self, split: Embedded, backwards: Tensor, episodes: Episodes) -> dict[str, np.ndarray]:
        """Further arrays to save with the predictions, for the method's figures."""
        return {}
