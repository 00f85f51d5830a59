"""Finding the methods, and the rows that a dataset gets."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from framewake import methods as package
from framewake.errors import FramewakeError, suggest
from framewake.methods.base import Experiment, Method, PlanningContext, Variant
from framewake.params import DatasetParams, Params
from framewake.params.file import params_schema

BEST = "best"  # the row that repeats the method that validation chose


@cache
def method_modules() -> list[ModuleType]:
    found = sorted(iter_modules(package.__path__), key=lambda module: module.name)
    return [import_module(f"{package.__name__}.{module.name}" + ".spec" * module.ispkg) for module in found]


@cache
def all_methods() -> list[Method]:
    """In the order of the table."""
    found = (method for module in method_modules() for method in getattr(module, "METHODS", ()))
    return sorted(found, key=lambda method: (method.place, method.name))


def methods_for(task: str) -> dict[str, Method]:
    return {method.name: method for method in all_methods() if task in method.tasks}


def find_method(task: str, name: str) -> Method:
    if name not in methods_for(task):
        raise FramewakeError(f"The task {task} has no method '{name}'. {suggest(name, methods_for(task))}")
    return methods_for(task)[name]


@cache
def experiments() -> dict[str, Experiment]:
    """Those with a table come first."""
    found = (experiment for module in method_modules() for experiment in getattr(module, "EXPERIMENTS", ()))
    return {experiment.name: experiment for experiment in sorted(found, key=lambda each: not each.has_table)}


@cache
def schema() -> tuple[type[Params], type[DatasetParams]]:
    """The classes of params.yaml and of a dataset's entry, with every method's section."""
    sections = {key: kind for module in method_modules() for key, kind in getattr(module, "SECTIONS", {}).items()}
    return params_schema(sections)


def dataset_params(**entry: Any) -> DatasetParams:
    return schema()[1].model_validate(entry)


def main_variants(setup: PlanningContext) -> list[Variant]:
    """The rows of the main table, in order."""
    dataset = setup.dataset
    for name in dataset.methods or ():
        if name != BEST and name not in dataset.estimators:
            find_method(dataset.task, name)
    rows: list[Variant] = []
    # A method's own section may list rows too, and those then replace the default ones.
    listed = [method for method in methods_for(dataset.task).values() if method.is_listed(dataset)]
    for method in methods_for(dataset.task).values():
        if method.is_chosen(setup) and not (listed and method.default and method not in listed):
            rows += method.variants(setup, rows)
    if dataset.estimators.keys() - {row.name for row in rows}:
        raise FramewakeError(f"`estimators` are classifiers, and do not suit the task {dataset.task}. Remove them.")
    if methods_for(dataset.task) and not rows:
        raise FramewakeError("The settings leave the table with no row. Name a method in `methods`.")
    return rows
