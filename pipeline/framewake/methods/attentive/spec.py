"""The row `attentive`."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from framewake.methods.base import LastTokens
from framewake.params.base import Section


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


SECTIONS = {"attentive": AttentiveSettings}
METHODS = [
    LastTokens(
        "attentive",
        "an attentive probe on patch tokens",
        ("images", "videos"),
        "framewake.methods.attentive.model:AttentiveModel",
        24,
        version=2,
        section=AttentiveSettings,
        joins_ensemble=True,
    )
]
