"""From a folder or a CSV to a manifest."""

from framewake.datasets.manifest import NORMAL, SPLITS, UNLABELLED, Item, Manifest, Split

__all__ = ["NORMAL", "SPLITS", "UNLABELLED", "Item", "Manifest", "Split"]
