"""The row `attentive`."""

from collections.abc import Mapping
from math import prod
from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from framewake.methods.base import NO_BLOCKS, Method, PlanningContext
from framewake.methods.motion.spec import motion_needs
from framewake.params.base import Section
from framewake.recipe import FeatureRequest, Tokens

_RECOMMENDED_BYTES = 5 * 10**9  # of an image dataset's training and validation tokens


class AttentiveSettings(Section):
    """The row `attentive`: learned queries pool the last block's tokens, beside the pooled feature."""

    queries: int = Field(default=16, ge=1, le=256)
    """Each attends to the tokens on its own."""
    epochs: PositiveInt = 70
    """Passes over the training set. A small set gets more, to make 200 steps."""
    steps: PositiveInt = 4000
    """A large set gets fewer passes, but at least three, to stay under this many steps."""
    batch_size: int = Field(default=32, ge=1, le=4096)
    """Items in a training step."""
    learning_rate: PositiveFloat = 1e-3
    """AdamW's peak rate."""
    weight_decay: NonNegativeFloat = 0.05
    """AdamW's weight decay."""
    kept_patches: float = Field(default=0.25, gt=0, le=1)
    """The share of the patches that a training step sees."""
    seed: NonNegativeInt = 0
    """The seed of the first weights and of the batches."""


class Attentive(Method):
    def settings(self, setup: PlanningContext) -> AttentiveSettings:
        return setup.dataset.section(AttentiveSettings)

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        if setup.task.medium == "video":
            return {"features": setup.pooled, "outputs": motion_needs(setup)["outputs"]}
        return {"features": setup.pooled, "outputs": setup.need(Tokens(setup.info.depth), "tokens")}

    def unsupported_reason(self, setup: PlanningContext) -> str:
        return "" if setup.info.depth else NO_BLOCKS

    def recommend(self, setup: PlanningContext) -> dict[str, Any] | None:
        if self.unsupported_reason(setup) or len(setup.items) * prod(setup.info.token_shapes[-1]) > _RECOMMENDED_BYTES:
            return None
        return {}


SECTIONS = {"attentive": AttentiveSettings}
METHODS = [
    Attentive(
        "attentive",
        "an attentive probe on patch tokens",
        ("images", "videos"),
        "framewake.methods.attentive.model:AttentiveModel",
        24,
        joins_ensemble=True,
    )
]
