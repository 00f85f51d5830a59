"""What all rows share that learn from normal data alone."""

from dataclasses import dataclass, field

from pydantic import Field, PositiveInt

from framewake.methods.base import Method, PlanningContext
from framewake.params.base import Section
from framewake.tasks.anomaly.normal import shows_normal

NEEDS_VIDEO = "it needs video"


class NormalSettings(Section):
    """The anomaly rows that learn from normal data alone."""

    false_alarm_rate: float = Field(default=0.01, gt=0, lt=1)
    """The share of held-out normal frames or pictures that reach the threshold. Changing it trains nothing."""
    pictures: PositiveInt = 2048
    """The most normal frames or pictures that `nearest`, `nearest_smoothed` and `seq_normal` remember."""
    window: PositiveInt = Field(default=8, le=64)
    """Stored frames in a window of `seq_normal`, and in the moving average of `nearest_smoothed`."""


@dataclass(frozen=True, eq=False)
class NormalRow(Method):
    tasks: tuple[str, ...] = field(default=("anomaly",), kw_only=True)
    control: str = "nearest"
    default: bool = True
    decision_settings: tuple[str, ...] = ("false_alarm_rate",)
    windowed: bool = False

    def settings(self, setup: PlanningContext) -> Section:
        settings = setup.dataset.section(NormalSettings)
        return settings if self.windowed else settings.model_copy(update={"window": 1})

    def unsupported_reason(self, setup: PlanningContext) -> str:
        if not any(item.split == "train" and shows_normal(item) for item in setup.items):
            return "it learns from normal data, and the training data has none"
        if self.windowed and not setup.pooled.recipe.has_frame_rows:
            return NEEDS_VIDEO
        return super().unsupported_reason(setup)


SECTIONS = {"normal": NormalSettings}
