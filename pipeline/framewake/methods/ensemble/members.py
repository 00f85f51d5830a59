"""Saving and loading a model that holds other rows' models."""

from collections.abc import Mapping
from typing import Any

from framewake.methods.ensemble.spec import Member
from framewake.methods.registry import find_method
from framewake.store.runs import Saved
from framewake.tasks.model import Context, Fitted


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
