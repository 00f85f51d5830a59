"""What a run's saved predictions say about single test files. Each task reads its own arrays."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from framewake.datasets import Manifest
from framewake.store.runs import Run, Score

Row = dict[str, object]


@dataclass(frozen=True)
class Results:
    """A run that saved no predictions gives nothing."""

    run: Run
    manifest: Manifest

    def rows(self) -> Iterator[Row]:
        """One for each test file: `path`, `label`, and the model's answer."""
        return iter(())

    def confusions(self) -> list[tuple[str, str, str]]:
        """The id, label and answer of each file that is taken for another class."""
        return []

    def chance(self, metric: str) -> float | None:
        """What random answers score."""
        return None

    def commonest(self, metric: str) -> float | None:
        """What always answering the largest test class scores."""
        return None

    def without(self, ids: Collection[str]) -> list[Score]:
        """The main scores on the other test files."""
        return []
