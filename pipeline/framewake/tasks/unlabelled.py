"""Files with no labels: they are encoded, and nothing is trained."""

from framewake.tasks.base import Task


class Unlabelled(Task):
    @property
    def title(self) -> str:
        return f"Unlabelled {self.medium}s"
