"""The rows `ensemble` and `combined`, and how their runs hold other rows' models."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from framewake.methods.base import Method, PlanningContext, Variant
from framewake.methods.normal_rows import NormalRow
from framewake.methods.registry import find_method
from framewake.params.base import Section
from framewake.store.runs import Saved
from framewake.tasks.model import Context, Fitted


class EnsembleSettings(Section):
    """The row `ensemble`: a weighted sum of the logits of `logistic`, `text_probe`, `discriminant`, `attentive`,
    `tuned` and, for photos, `seq`, as far as they are rows."""

    refit: bool = True
    """Once validation has made its choices, fit the members again on training and validation data together."""


class Member(BaseModel):
    model: str
    settings: dict[str, Any]


def save_members(members: Mapping[str, Fitted], chosen: dict[str, Any]) -> Saved:
    parts = {name: member.save() for name, member in members.items()}
    weights = {f"{name}/{key}": value for name, part in parts.items() for key, value in part.weights.items()}
    return Saved(weights, chosen | {"members": {name: part.chosen for name, part in parts.items()}})


def load_members(task: str, members: Mapping[str, Member], saved: Saved, context: Context) -> dict[str, Any]:
    models = {}
    for name, chosen in saved.chosen["members"].items():
        kind = find_method(task, members[name].model).model_class()
        settings = kind.Settings.model_validate(members[name].settings)
        models[name] = kind.load(settings, Saved(saved.under(name), chosen), context)
    return models


class Members(BaseModel):
    refit: bool
    members: dict[str, Member]


class Ensemble(Method):
    def variants(self, setup: PlanningContext, earlier: Sequence[Variant]) -> list[Variant]:
        rows = [row for row in earlier if row.method.joins_ensemble and not row.left_out]
        if not rows:
            return [self.empty_row("none of its members, such as discriminant, is in `methods`")]
        members = {
            row.name: Member(model=row.method.name, settings=row.settings.model_dump(mode="json")) for row in rows
        }
        settings = Members(refit=setup.dataset.section(EnsembleSettings).refit, members=members)
        needs = {name: need for row in rows for name, need in row.needs.items()}
        return [Variant(self, self.name, settings, needs, members=rows)]


class Scorers(BaseModel):
    members: dict[str, Member]
    decisions: dict[str, dict[str, Any]]  # each member's `decision_settings`


class Combined(Method):
    """A head that learned from labelled faults knows only those kinds. Rows that learn what is normal catch others."""

    def is_chosen(self, setup: PlanningContext) -> bool:
        """`best` needs it wherever both kinds of row are trained, so `methods` need not list it."""
        return True

    def variants(self, setup: PlanningContext, earlier: Sequence[Variant]) -> list[Variant]:
        usable = [row for row in earlier if not row.left_out]
        normal = [row for row in usable if isinstance(row.method, NormalRow)]
        heads = [row for row in usable if row not in normal]
        if not (normal and heads):
            reason = "it needs a row that learns from anomalies, such as baseline, and one that learns from normal data"
            return [self.empty_row(reason)] if self.is_listed(setup.dataset) else []
        # The first of each kind is its control, which reads the pooled feature. The preferred one is often `patches`.
        rows = list(dict.fromkeys([heads[0], normal[0], max(normal, key=lambda row: row.method.priority)]))
        members, decisions = {}, {}
        for row in rows:
            settings = row.settings.model_dump(mode="json")
            decisions[row.name] = {key: settings.pop(key) for key in row.method.decision_settings}
            members[row.name] = Member(model=row.method.name, settings=settings)
        needs = {name: need for row in rows for name, need in row.needs.items()}
        return [Variant(self, self.name, Scorers(members=members, decisions=decisions), needs, members=rows)]


SECTIONS = {"ensemble": EnsembleSettings}
METHODS = [
    Ensemble(
        "ensemble",
        "the probes combined",
        ("images", "videos"),
        "framewake.methods.ensemble.model:EnsembleModel",
        70,
        version=2,
        default=True,
        priority=5,
    ),
    Combined(
        "combined",
        "an alarm for the labelled kinds of anomaly, and for anything else that is not normal",
        ("anomaly",),
        "framewake.methods.ensemble.combined:CombinedScorer",
        70,
        decision_settings=("decisions",),
        priority=5,
    ),
]
