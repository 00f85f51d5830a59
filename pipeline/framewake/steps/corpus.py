"""Filling a dataset's corpus file."""

from typing import Any

from framewake.console import say
from framewake.corpus import write_corpus
from framewake.datasets.descriptions import corpus_path
from framewake.errors import FramewakeError
from framewake.methods.registry import methods_for
from framewake.plan.resolve import current_manifest
from framewake.plan.workspace import Workspace


def describe_classes(workspace: Workspace, name: str, **options: Any) -> None:
    """`options` are those of `write_corpus`."""
    dataset = workspace.dataset(name)
    if not any(method.reads_text for method in methods_for(dataset.task).values()):
        raise FramewakeError(f"No method of the task {dataset.task}, which '{name}' has, uses descriptions.")
    path = corpus_path(name, dataset, workspace.root)
    added = write_corpus(path, current_manifest(workspace, name).classes(), **options)
    say(f"Described {len(added)} more classes in {workspace.relative(path)}. Read them, and edit what is wrong.")
