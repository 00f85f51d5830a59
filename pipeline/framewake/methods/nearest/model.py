"""The cosine distance of a pooled feature to the nearest remembered one."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor
from torch.nn import functional

from framewake.methods.normal_rows import NormalSettings
from framewake.store import Batch
from framewake.tasks.anomaly.normal import NormalFrames, NormalScorer


class NearestScorer(NormalScorer):
    Settings = NormalSettings
    guessed_threshold = 0.2

    @classmethod
    def learn(cls, settings: NormalSettings, normal: NormalFrames) -> dict[str, np.ndarray]:
        features = torch.from_numpy(normal.read("features", normal.places("features", settings.pictures)))
        return {"memory": functional.normalize(features, dim=-1).numpy()}

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        features = functional.normalize(batch["features"], dim=-1)
        return 1 - (features @ features.new_tensor(self.weights["memory"]).T).amax(dim=1)

    def predict(self, pieces: Iterable[Batch]) -> np.ndarray:
        scores = torch.cat([self.forward({"features": torch.tensor(piece["features"])}) for piece in pieces])
        return np.asarray(uniform_filter1d(scores.numpy(), self.settings.window, mode="nearest"))[None]
