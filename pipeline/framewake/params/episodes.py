"""The few-shot protocol, which every method of that task is tested under."""

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from framewake.params.base import Section


class EpisodeSettings(Section):
    """How few-shot episodes are drawn. These keys stand in the `tsam` section."""

    n_way: int = Field(default=5, ge=2, le=100)
    """Classes in an episode."""
    shots: tuple[PositiveInt, ...] = Field(default=(1, 5), min_length=1)
    """Support clips a class; the table has one metric for each."""
    episodes: int = Field(default=10_000, ge=1, le=1_000_000)
    """Test episodes for each number of shots. Every method gets the same ones."""
    episode_seed: NonNegativeInt = 0
    """The seed of the validation and test episodes."""
    validation_episodes: int = Field(default=1000, ge=1, le=1_000_000)
    """Episodes in a validation."""
    validation_clips: int = Field(default=40, ge=2)
    """The most clips of each class that a validation encodes."""
    concatenate_descriptions: bool = False
    """Join a class's descriptions into one text, as eq. 4 is printed, in place of averaging their features."""

    @field_validator("shots")
    @classmethod
    def _each_shot_once(cls, values: tuple) -> tuple:
        return tuple(dict.fromkeys(values))
