"""One array that a method reads."""

from dataclasses import dataclass
from typing import Any

from framewake.datasets import SPLITS, Split
from framewake.recipe.recipe import Recipe


@dataclass(frozen=True)
class FeatureRequest:
    """An array of a store, for the items of some splits."""

    recipe: Recipe
    array: str
    views: int = 0  # of each training item: its schedules, or its clip views with the centred one
    splits: tuple[Split, ...] = SPLITS

    @property
    def is_input(self) -> bool:
        """Whether a model is given it to predict from. Texts and training-only arrays serve `fit` alone."""
        return "test" in self.splits and not self.recipe.is_text

    def to_json(self) -> dict[str, Any]:
        return {"recipe": self.recipe.to_json(), "array": self.array, "views": self.views, "splits": list(self.splits)}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "FeatureRequest":
        return cls(Recipe.from_json(values["recipe"]), values["array"], values["views"], tuple(values["splits"]))
