"""Runs of format version 1, read as today's. Their files are never changed."""

from typing import Any

import numpy as np

from framewake.recipe import FeatureRequest, Recipe, Texts

_ARRAYS = {"images": {"features": "clean"}, "anomaly": {"features": "features"}}
_CLIP_ARRAYS = {name: name for name in ("features", "tokens", "outputs")}
_TSAM_ROWS = ("frozen", "otam", "zero_shot", "tsam_no_text", "tsam_side", "side_only", "ordered_only")


def upgraded_record(record: dict[str, Any]) -> dict[str, Any]:
    """A run had one store, which its task decided, and perhaps the texts."""
    recipe, task, method = Recipe.from_json(record["recipe"]), record["task"], record["method"]
    needs = {name: FeatureRequest(recipe, array) for name, array in _ARRAYS.get(task, _CLIP_ARRAYS).items()}
    if "text" in record["settings"] and recipe.backbone.has_text:
        needs["text"] = FeatureRequest(Recipe(recipe.backbone, Texts()), "features")
    empty = all(score["value"] is None for score in record["scores"]) and task == "actions"
    return record | {
        "model": method if task != "actions" or method in _TSAM_ROWS else "tsam",
        "medium": "image" if task == "images" else "video",
        "needs": {name: need.to_json() for name, need in needs.items()},
        "stores": [need.recipe.key for need in needs.values()],
        "outputs": "",
        "left_out": "the backbone has no text tower" if empty else "",
    }


def upgraded_model(
    weights: dict[str, np.ndarray], chosen: dict[str, Any]
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """An image head's arrays had a leading axis of subsets, which is now a prefix of their names."""
    if "subsets" not in chosen:
        return weights, chosen
    if len(chosen["subsets"]) == 1:
        return {name: values[0] for name, values in weights.items()}, chosen
    by_subset = {name: own | {"classes": chosen["classes"]} for name, own in chosen["by_subset"].items()}
    split = {f"{n}/{name}": value for name, values in weights.items() for n, value in enumerate(values)}
    return split, chosen | {"by_subset": by_subset}
