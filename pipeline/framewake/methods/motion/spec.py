"""The row `motion`."""

from collections.abc import Mapping

from framewake.heads.motion.settings import MotionDesign, MotionSettings
from framewake.methods.base import Method, PlanningContext
from framewake.recipe import FeatureRequest


class Motion(Method):
    def settings(self, setup: PlanningContext) -> MotionDesign:
        return MotionDesign.of(setup.dataset, has_text=setup.info.has_text)

    def needs(self, setup: PlanningContext) -> Mapping[str, FeatureRequest]:
        text = {"text": setup.text} if self.settings(setup).motion.text else {}
        return {"features": setup.pooled, **setup.clip_tokens, **text}


SECTIONS = {"motion": MotionSettings}
METHODS = [
    Motion(
        "motion",
        "whitened moving patches, with no gradient",
        ("actions",),
        "framewake.heads.motion.model:MotionModel",
        20,
        default=True,
        reads_text=True,
        reads_tokens=True,
        priority=2,
        version=2,
    )
]
