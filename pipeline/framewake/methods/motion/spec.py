"""The row `motion`, and the adapters that start from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from framewake.methods.base import NO_BLOCKS, Method, PlanningContext
from framewake.methods.tsam.design import Design
from framewake.methods.tsam.spec import adapter_design
from framewake.params import EpisodeSettings
from framewake.params.base import Section
from framewake.recipe import AdapterTokens, FeatureRequest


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


class AdaptedDesign(MotionDesign):
    adapter: Design


def motion_needs(setup: PlanningContext) -> dict[str, FeatureRequest]:
    """The arrays of the token store, which the adapters share."""
    clips = setup.dataset.clips
    output = AdapterTokens(max(setup.info.depth - clips.cached_blocks, 0), clips.storage)
    return {array: setup.need(output, array) for array in ("tokens", "outputs")}


class Motion(Method):
    def settings(self, setup: PlanningContext) -> MotionDesign:
        own, protocol = setup.dataset.section(MotionSettings), setup.task.protocol(setup.dataset)
        own = own.model_copy(update={"text": own.text and setup.info.has_text})
        return MotionDesign(motion=own, episodes=EpisodeSettings(**protocol))

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        text = {"text": setup.text} if self.settings(setup).motion.text else {}
        return {"features": setup.pooled, **motion_needs(setup), **text}

    def unsupported_reason(self, setup: PlanningContext) -> str:
        return "" if setup.info.depth else NO_BLOCKS


@dataclass(frozen=True, eq=False)
class Adapted(Motion):
    """It trains as the section `tsam` says."""

    tasks: tuple[str, ...] = ("actions",)
    model: str = "framewake.methods.motion.adapted:AdaptedMotion"
    reads_text: bool = True
    version: int = 2
    encoder: Literal["blocks", "side"] = "blocks"

    def settings(self, setup: PlanningContext) -> AdaptedDesign:
        adapter = adapter_design(setup, self.encoder).changed(matcher="mean", text="never", seeds=1)
        # A trained adapter is only one part of the mix, so a lucky checkpoint can do little harm.
        adapter = adapter.changed(caution=adapter.caution / 3)
        if self.encoder == "blocks":  # its first steps lose against so strong a start, and it takes as many to recover
            adapter = adapter.changed(patience=2 * adapter.patience)
        return AdaptedDesign(**dict(super().settings(setup)), adapter=adapter.essentials())

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        needs = dict(super().needs(setup))
        needs["features"] = replace(needs["tokens"], array="features")
        views = setup.dataset.clips.views
        return {name: replace(need, views=views) if need.is_input else need for name, need in needs.items()}


SECTIONS = {"motion": MotionSettings}
METHODS = [
    Motion(
        "motion",
        "whitened moving patches, with no gradient",
        ("actions",),
        "framewake.methods.motion.model:MotionModel",
        20,
        reads_text=True,
        priority=2,
        version=2,
    ),
    Adapted("motion_side", "the side adapter, starting from motion", place=21, encoder="side"),
    Adapted("motion_tsam", "TSAM's adapters, starting from motion", place=22),
]
