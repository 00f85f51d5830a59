"""What an engine would do to a study, done by calls: many times quicker than by commands."""

from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.dispatch import run_step


def stale(study):
    """The steps that an engine would run, each with its dataset."""
    return [(step["step"], step["dataset"] or "") for step in Plan(Workspace(study.root)).summary()["steps"]]


def build(study, until="table"):
    """Run the stale steps up to `until`."""
    names = ["scan", "extract", "train", "table", "audit", "report"]
    for name, dataset in stale(study):
        if names.index(name) <= names.index(until):
            run_step(Workspace(study.root), name, dataset)


def frames_to_encode(study):
    return Plan(Workspace(study.root)).summary()["frames_to_encode"]
