"""The row `ensemble`."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from framewake.methods.base import Method, PlanningContext, Variant
from framewake.params.base import Section


class EnsembleSettings(Section):
    """The row `ensemble`: a weighted sum of the logits of `logistic`, `text_probe`, `discriminant`, `attentive` and
    `tuned`, as far as they are rows."""

    refit: bool = True
    """Once validation has made its choices, fit the members again on training and validation data together."""


class Member(BaseModel):
    model: str
    settings: dict[str, Any]


class Members(BaseModel):
    refit: bool
    members: dict[str, Member]


class Ensemble(Method):
    def variants(self, setup: PlanningContext, earlier: Sequence[Variant]) -> list[Variant]:
        rows = [row for row in earlier if row.method.joins_ensemble and not row.left_out]
        if not rows:
            reason = "none of its members, such as discriminant, is in `methods`"
            return [Variant(self, self.name, Section(), {}, left_out=reason)]
        members = {
            row.name: Member(model=row.method.name, settings=row.settings.model_dump(mode="json")) for row in rows
        }
        settings = Members(refit=setup.dataset.section(EnsembleSettings).refit, members=members)
        needs = {name: need for row in rows for name, need in row.needs.items()}
        return [Variant(self, self.name, settings, needs, members=rows)]


SECTIONS = {"ensemble": EnsembleSettings}
METHODS = [
    Ensemble(
        "ensemble",
        "the probes combined",
        ("images", "videos"),
        "framewake.methods.ensemble.model:EnsembleModel",
        70,
        default=True,
        priority=5,
    )
]
