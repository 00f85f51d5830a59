"""The rows `patches`, `patch_memory` and `patch_gaussian`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from framewake.errors import FramewakeError
from framewake.methods.base import PlanningContext
from framewake.methods.normal_rows import NormalRow, NormalSettings
from framewake.params.base import Section
from framewake.recipe import FeatureRequest, Speeds, Strided
from framewake.tasks.anomaly.normal import SAMPLED

Scorers = tuple[Literal["memory", "gaussian"], ...]
_MOST_TRAINING_BYTES = 1.2e9


class PatchSettings(Section):
    """The rows `patches`, `patch_memory` and `patch_gaussian`."""

    blocks: tuple[NonNegativeInt, ...] | None = Field(default=None, min_length=1, max_length=12)
    """The tokens after these numbers of blocks are stored and scored. By default a ViT's after a half, three quarters
    and all of its blocks, and another backbone's before and after its last stage."""
    memory: PositiveInt = Field(default=6000, le=1_000_000)
    """The normal patches that are remembered of each block."""
    training_frames: PositiveInt = 1500
    """Video: training frames are stored at twice, four times, ... the stride, until there are at most this many and
    they take at most 1.2 GB."""
    motion_weight: NonNegativeFloat = 1.6
    """Video: what a patch's score gains by moving as fast as is usual. 0 stores no motion."""
    smoothing: NonNegativeFloat = 6.0
    """Video: the σ of the Gaussian that smooths scores in time, in frames of the video."""
    fixed_camera: bool | None = None
    """Whether to learn what is usual at each place. By default yes, unless most of a training video moves."""


class PatchDesign(PatchSettings):
    """With what sets a row apart."""

    scorers: Scorers
    false_alarm_rate: float


@dataclass(frozen=True, eq=False)
class PatchRow(NormalRow):
    model: str = "framewake.methods.patches.model:PatchScorer"
    default: bool = False
    reads_tokens: bool = True
    scorers: Scorers = ("memory", "gaussian")

    def settings(self, setup: PlanningContext) -> PatchDesign:
        own, depth = setup.dataset.section(PatchSettings), setup.info.depth
        blocks = sorted(set(own.blocks or ((depth // 2, 3 * depth // 4, depth) if setup.info.is_vit else (0, depth))))
        if blocks[-1] > depth:
            raise FramewakeError(
                f"patches.blocks names {blocks[-1]}, but {setup.info.name} has {depth} blocks. Lower it."
            )
        rate = setup.dataset.section(NormalSettings).false_alarm_rate
        return PatchDesign(
            **own.model_dump(exclude={"blocks"}), blocks=tuple(blocks), scorers=self.scorers, false_alarm_rate=rate
        )

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        settings, sampling = self.settings(setup), setup.pooled.recipe.sampling
        tokens = {f"block{cut}": setup.tokens(cut) for cut in settings.blocks or ()}
        needs = {"features": setup.pooled, **tokens}
        if not isinstance(sampling, Strided):
            return needs
        if settings.motion_weight:
            needs["speeds"] = setup.need(Speeds(), "speeds")
        sparse = replace(sampling, stride=_training_stride(setup, settings, sampling.stride))
        for name, need in tokens.items():
            needs[name] = replace(need, splits=("val", "test"))
            needs[SAMPLED + name] = replace(need, recipe=replace(need.recipe, sampling=sparse), splits=("train",))
        return needs


def _training_stride(setup: PlanningContext, settings: PatchDesign, stride: int) -> int:
    """Doubling, so that more footage seldom changes the store."""
    lengths = [item.frames for item in setup.items if item.split == "train"]
    frame_bytes = sum(
        tokens * (width + 2) for tokens, width in (setup.info.token_shapes[n] for n in settings.blocks or ())
    )
    most = min(settings.training_frames, _MOST_TRAINING_BYTES // frame_bytes)
    while stride < max(lengths) and sum(ceil(length / stride) for length in lengths) > most:
        stride *= 2
    return stride


SECTIONS = {"patches": PatchSettings}
METHODS = [
    PatchRow("patch_memory", "each patch against the nearest normal one", place=30, scorers=("memory",)),
    PatchRow(
        "patch_gaussian", "each patch under a Gaussian of the normal ones", place=31, priority=2, scorers=("gaussian",)
    ),
    PatchRow(
        "patches", "each patch against normal ones, by memory, Gaussian and motion", place=32, default=True, priority=3
    ),
]
