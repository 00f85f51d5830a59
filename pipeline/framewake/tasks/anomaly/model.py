"""What a method for anomalies offers."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from framewake.store import Batch
from framewake.tasks.model import Model

if TYPE_CHECKING:
    from torch import Tensor


class Scorer(Model):
    """`forward` gives the score of each still, `(n,)`."""

    threshold: float  # the score from which a frame raises an alarm
    usual: float = 0.0  # about what a normal frame scores
    top_k: int = 1  # the highest frames that stand for a video whose frames have no labels

    @abstractmethod
    def predict(self, pieces: Iterable[Batch]) -> np.ndarray:
        """One video's stored frames in order, or any number of stills → a score for each, `(seeds, frames)`."""

    def locate(self, pieces: Iterable[Batch]) -> tuple[np.ndarray, np.ndarray | None]:
        """The same scores and, if the model can tell where, a heat map `(frames, rows, columns)` over its input."""
        return self.predict(pieces), None

    def outputs(self, batch: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
        """The same for ONNX: each still's `score`, and any `heat_map`."""
        return {"score": self.forward(batch)}
