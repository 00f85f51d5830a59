"""The mixes of descriptors that validation classes choose among."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from framewake.heads.motion.embedder import PARTS, MotionEmbedder, unit_clips


@dataclass(frozen=True)
class Mix:
    """The product of two clips' vectors is the weighted mean of their descriptors' cosines."""

    weights: Mapping[str, float]
    order: float = 1.0  # the factor on each time step's difference from the clip's mean
    emphasis: float = 0.0  # on what tells the training classes apart, which helps where new classes move as those do

    def with_feature(self, weight: float) -> "Mix":
        return replace(self, weights={**self.weights, "feature": weight})

    def vectors(self, frames: Tensor, embedder: MotionEmbedder) -> Tensor:
        """Embedded clips `(B, T, D)` → unit vectors `(B, D')`."""
        parts = embedder.parts(torch.lerp(frames.mean(dim=1, keepdim=True), frames, self.order))
        if self.emphasis:
            parts = {name: embedder.emphasised(name, parts[name], self.emphasis) for name in PARTS}
        scaled = [weight**0.5 * unit_clips(parts[name]).flatten(1) for name, weight in self.weights.items()]
        return functional.normalize(torch.cat(scaled, dim=1), dim=1)


_MOVEMENT = dict(zip(PARTS, (0.5, 1.0, 1.0, 1.5, 1.5, 1.0, 0.5), strict=True))
# The first is the default. `scene` is the feature as it is, for actions that their surroundings give away.
MIXES = {
    "movement": Mix(_MOVEMENT, emphasis=0.5),
    "movement, in little order": Mix(_MOVEMENT, 0.5, emphasis=0.5),
    "change": Mix(_MOVEMENT | {"change": 4.0}, 2.0),
    "movement and scene": Mix(_MOVEMENT | {"scene": 2.0}, 0.5),
    "scene": Mix(_MOVEMENT | {"scene": 10.0}, 0.5),
}
