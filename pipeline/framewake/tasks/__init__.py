"""Tasks: what data they take, how a method is tested, and what a prediction prints. They alone see test labels."""

from framewake.datasets.rules import Rules
from framewake.params import DatasetParams, Medium
from framewake.tasks.anomaly.rules import AnomalyRules
from framewake.tasks.anomaly.task import Anomaly
from framewake.tasks.base import Task
from framewake.tasks.classify.rules import ClassRules
from framewake.tasks.classify.task import Classify
from framewake.tasks.few_shot.rules import FewShotRules
from framewake.tasks.few_shot.task import FewShot
from framewake.tasks.tags.rules import TagRules
from framewake.tasks.tags.task import Tags
from framewake.tasks.unlabelled import Unlabelled, UnlabelledRules

__all__ = ["Task", "rules_of", "task_named", "task_of"]

_TASKS: dict[str, tuple[type[Task], type[Rules]]] = {
    "images": (Classify, ClassRules),
    "videos": (Classify, ClassRules),
    "tags": (Tags, TagRules),
    "anomaly": (Anomaly, AnomalyRules),
    "actions": (FewShot, FewShotRules),
    "none": (Unlabelled, UnlabelledRules),
}


def task_named(name: str, medium: Medium) -> Task:
    return _TASKS[name][0](name, medium)


def task_of(dataset: DatasetParams) -> Task:
    return task_named(dataset.task, "image" if dataset.has_stills else "video")


def rules_of(dataset: DatasetParams) -> Rules:
    return _TASKS[dataset.task][1](dataset)
