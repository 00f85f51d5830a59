"""The row `tuned`."""

from collections.abc import Mapping

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from framewake.methods.base import Method, PlanningContext
from framewake.params.base import Section
from framewake.recipe import FeatureRequest


class TunedSettings(Section):
    """The row `tuned`: the last blocks are fine-tuned from the tokens that enter them."""

    blocks: PositiveInt = 2
    """How many of the last blocks train. Changing it encodes the images again."""
    lora_rank: NonNegativeInt = 0
    """The rank of a LoRA update to each weight matrix. 0 tunes the whole blocks."""
    epochs: PositiveInt = 8
    """Passes over the training set. The best is chosen on validation data."""
    batch_size: int = Field(default=16, ge=1, le=4096)
    """Images in a training step."""
    learning_rate: PositiveFloat | None = None
    """AdamW's peak rate for the blocks. By default 0.0001, or 0.002 with LoRA."""
    kept_patches: float = Field(default=0.5, gt=0, le=1)
    """The share of a ViT's patches that a training step sees."""
    seed: NonNegativeInt = 0
    """The seed of the batches, and of LoRA's first weights."""


class Tuned(Method):
    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        cut = setup.info.depth - setup.dataset.section(TunedSettings).blocks
        return {"features": setup.pooled, "cut_tokens": setup.tokens(cut)}


SECTIONS = {"tuned": TunedSettings}
METHODS = [
    Tuned(
        "tuned",
        "the last blocks, fine-tuned from cached tokens",
        ("images",),
        "framewake.methods.tuned.model:TunedModel",
        25,
        version=2,
        section=TunedSettings,
        reads_tokens=True,
        joins_ensemble=True,
    )
]
