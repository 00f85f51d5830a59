"""The settings of `motion`, which the adapters that start from it share."""

from typing import Annotated

from pydantic import BaseModel, Field

from framewake.params import DatasetParams, EpisodeSettings
from framewake.params.base import Section


class MotionSettings(Section):
    """The row `motion`: few-shot matching of what moves, with no gradient."""

    shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.3
    """The share of the training classes' covariance that becomes a multiple of the identity. 1 whitens nothing."""
    words: int = Field(default=512, ge=2, le=4096)
    """Typical moving patches, which each frame is described by."""
    text: bool = True
    """Use the class descriptions too, where the backbone has a text tower."""


class MotionDesign(BaseModel):
    """With the part of the protocol that validation follows."""

    motion: MotionSettings
    episodes: EpisodeSettings

    @classmethod
    def of(cls, dataset: DatasetParams, *, has_text: bool) -> "MotionDesign":
        own, protocol = dataset.section(MotionSettings), set(EpisodeSettings.model_fields)
        own = own.model_copy(update={"text": own.text and has_text})
        return cls(motion=own, episodes=EpisodeSettings(**dataset.episodes.model_dump(include=protocol)))
