"""Tasks: how a method is tested, which mistakes are shown, and what a prediction prints. They alone see test labels."""

from framewake.params import DatasetParams, Medium
from framewake.tasks.anomaly.task import Anomaly
from framewake.tasks.base import Task
from framewake.tasks.classify.task import Classify
from framewake.tasks.few_shot.task import FewShot
from framewake.tasks.unlabelled import Unlabelled

__all__ = ["Task", "task_named", "task_of"]

_TASKS: dict[str, type[Task]] = {
    "images": Classify,
    "videos": Classify,
    "anomaly": Anomaly,
    "actions": FewShot,
    "none": Unlabelled,
}


def task_named(name: str, medium: Medium) -> Task:
    return _TASKS[name](name, medium)


def task_of(dataset: DatasetParams) -> Task:
    return task_named(dataset.task, "image" if dataset.has_stills else "video")
