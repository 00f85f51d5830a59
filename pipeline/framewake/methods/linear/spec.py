"""The rows `logistic`, `discriminant`, `zero_shot` and `text_probe`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field, PositiveFloat

from framewake.methods.base import Method, PlanningContext
from framewake.params.base import Section
from framewake.recipe import BlockSummaries, FeatureRequest

_MOST_CHANNELS = 6500  # of all read-outs together; the covariance takes their square in memory and their cube in time


class DiscriminantSettings(Section):
    """The row `discriminant`: linear discriminant analysis with a shrunk covariance."""

    shrinkages: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(
        default=(0.3, 0.03, 0.1, 0.6, 0.9), min_length=1
    )
    """Candidates for the share of the covariance that becomes a multiple of the identity. The first is the default."""
    blocks: int = Field(default=4, ge=0, le=12)
    """Images: the last blocks whose class token and mean patch are stored as further read-outs. A wide backbone gets
    fewer."""


class LogisticSettings(Section):
    """The rows `logistic` and `text_probe`: logistic regression on the pooled feature, solved by L-BFGS."""

    penalties: tuple[PositiveFloat, ...] = Field(default=(0.01, 1.0, 0.1, 0.001, 0.0001), min_length=1)
    """Candidates for the weight of the L2 penalty, which is 1 / C in scikit-learn. The first is the default."""
    text_penalties: tuple[PositiveFloat, ...] = Field(default=(0.1, 10.0, 1.0, 0.01, 0.001), min_length=1)
    """The same for `text_probe`, where the penalty holds the weights near the class texts."""


class Penalties(BaseModel):
    candidates: tuple[float, ...]
    from_text: bool = False


@dataclass(frozen=True, eq=False)
class LinearRow(Method):
    tasks: tuple[str, ...] = ("images", "videos")
    model: str = "framewake.methods.linear.model:LogisticModel"
    version: int = 2
    default: bool = True
    joins_ensemble: bool = True


class Discriminant(LinearRow):
    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        info, pooled = setup.info, {"features": setup.pooled}
        if not setup.depth:
            return pooled
        if setup.task.medium == "video":
            return pooled | setup.clip_tokens
        widths = [width for _, width in info.token_shapes[1:]]
        fitting = (_MOST_CHANNELS - info.channels) // (widths[-1] * (2 if info.is_vit else 1))
        count = min(setup.dataset.section(DiscriminantSettings).blocks, widths.count(widths[-1]), fitting)
        return pooled | ({"blocks": setup.need(BlockSummaries(count), "blocks")} if count > 0 else {})


class Logistic(LinearRow):
    def settings(self, setup: PlanningContext) -> Penalties:
        return Penalties(candidates=setup.dataset.section(LogisticSettings).penalties)


class ZeroShot(LinearRow):
    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        return {"features": setup.pooled, "text": setup.text}

    def unsupported_reason(self, setup: PlanningContext) -> str:
        return "" if setup.info.has_text else "the backbone has no text tower"


class TextProbe(ZeroShot):
    def settings(self, setup: PlanningContext) -> Penalties:
        return Penalties(candidates=setup.dataset.section(LogisticSettings).text_penalties, from_text=True)


SECTIONS = {"discriminant": DiscriminantSettings, "logistic": LogisticSettings}
METHODS = [
    Logistic("logistic", "a converged logistic regression", place=20),
    ZeroShot(
        "zero_shot",
        "class descriptions alone",
        model="framewake.methods.linear.model:ZeroShotModel",
        place=21,
        version=1,
        reads_text=True,
        joins_ensemble=False,
    ),
    TextProbe("text_probe", "a probe that starts from the class texts", place=22, reads_text=True, priority=3),
    Discriminant(
        "discriminant",
        "shrunk LDA on read-outs that validation chose",
        model="framewake.methods.linear.discriminant:DiscriminantModel",
        place=23,
        section=DiscriminantSettings,
        priority=2,
    ),
]
