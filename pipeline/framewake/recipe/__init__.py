"""What decides the value of a stored feature, and what a method needs of the stores."""

from framewake.recipe.backbone_info import BackboneInfo
from framewake.recipe.outputs import BlockSummaries, Output, Pooled, Speeds, Tokens
from framewake.recipe.recipe import KEY_LENGTH, Recipe
from framewake.recipe.request import FeatureRequest
from framewake.recipe.sampling import Augmented, Clips, Sampling, Spaced, Stills, Strided, Texts

__all__ = [
    "KEY_LENGTH",
    "Augmented",
    "BackboneInfo",
    "BlockSummaries",
    "Clips",
    "FeatureRequest",
    "Output",
    "Pooled",
    "Recipe",
    "Sampling",
    "Spaced",
    "Speeds",
    "Stills",
    "Strided",
    "Texts",
    "Tokens",
]
