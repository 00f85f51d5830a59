"""Files with no labels: they are encoded, and nothing is trained."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from framewake.datasets import Item
from framewake.datasets.labels import likely_masks
from framewake.datasets.listing import Entry, Listing
from framewake.datasets.rules import Layout, Rules
from framewake.datasets.tree import Tree
from framewake.tasks.base import Task


def _read_files(tree: Tree) -> Listing:
    return Listing(tree.root, [Entry(path, "") for path in tree.media])


class UnlabelledRules(Rules):
    has_labels, keeps_unlabelled = False, True
    needed_splits = ("train",)

    def layouts(self, lists: Path | None = None) -> dict[str, Layout]:
        return {"files": Layout("every file in or below the folder", _read_files, lambda _: True)}

    def warnings(self, items: Sequence[Item]) -> Iterator[str]:
        return likely_masks(items)


class Unlabelled(Task):
    @property
    def title(self) -> str:
        return f"Unlabelled {self.medium}s"
