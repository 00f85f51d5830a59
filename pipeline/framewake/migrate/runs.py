"""Runs of formats 1 and 2, read as today's. Their files are never changed."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from framewake.migrate.stores import parts_of
from framewake.recipe import FeatureRequest, Recipe, Texts
from framewake.store.runs import Run, Saved

_ARRAYS = {"images": {"features": "clean"}, "anomaly": {"features": "features"}}
_CLIP_ARRAYS = {name: name for name in ("features", "tokens", "outputs")}
_TSAM_ROWS = ("frozen", "otam", "zero_shot", "tsam_no_text", "tsam_side", "side_only", "ordered_only")


def open_run(folder: Path) -> Run:
    """A run of any release."""
    return _AnyRun(folder)


class _AnyRun(Run):
    @cached_property
    def record(self) -> dict[str, Any]:
        record = Run(self.folder).record
        if record["format_version"] == 1:
            record = _from_format_1(record)
        return _from_format_2(record) if record["format_version"] < 3 else record

    def saved(self) -> Saved:
        saved = super().saved()
        if self.record["format_version"] == 1 and "subsets" in saved.chosen:
            return _by_subset(saved)
        if "feature/whitening" in saved.weights and "appearance/known" not in saved.weights:
            return Saved(saved.weights | _idle_motion_steps(saved.weights), saved.chosen)
        return saved


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """A run had one store, which its task decided, and perhaps the texts."""
    task, method, info = record["task"], record["method"], parts_of(record["recipe"])[0].recipe.backbone
    needs = {
        name: {"recipe": record["recipe"], "array": array, "views": 0, "splits": ["train", "val", "test"]}
        for name, array in _ARRAYS.get(task, _CLIP_ARRAYS).items()
    }
    if "text" in record["settings"] and info.has_text:
        needs["text"] = FeatureRequest(Recipe(info, Texts()), "features").to_json()
    empty = all(score["value"] is None for score in record["scores"]) and task == "actions"
    return record | {
        "model": method if task != "actions" or method in _TSAM_ROWS else "tsam",
        "medium": "image" if task == "images" else "video",
        "needs": needs,
        "files": {},
        "outputs": "",
        "left_out": "the backbone has no text tower" if empty else "",
    }


def _from_format_2(record: dict[str, Any]) -> dict[str, Any]:
    """Each array that it reads may now have a store of its own."""
    needs, keys = {}, set()
    for name, need in record["needs"].items():
        part = next(part for part in parts_of(need["recipe"]) if part.main == need["array"])
        needs[name] = need | {"recipe": part.recipe.to_json(), "array": part.new_table.arrays[0].name}
        keys.add(part.recipe.key)
    recipe = parts_of(record["recipe"])[0].recipe.to_json()
    if (
        "supervision" in record["chosen"]
    ):  # a supervised anomaly head could be `best`, and stays so until it is refitted
        record = record | {"priority": int(record["model"] == "seq")}
    return {"files": {}} | record | {"needs": needs, "stores": sorted(keys), "recipe": recipe}


def _by_subset(saved: Saved) -> Saved:
    """In format 1, an image head's arrays had a leading axis of subsets. That is now a prefix of their names."""
    weights, chosen = saved.weights, saved.chosen
    if len(chosen["subsets"]) == 1:
        return Saved({name: values[0] for name, values in weights.items()}, chosen)
    by_subset = {name: own | {"classes": chosen["classes"]} for name, own in chosen["by_subset"].items()}
    split = {f"{n}/{name}": value for name, values in weights.items() for n, value in enumerate(values)}
    return Saved(split, chosen | {"by_subset": by_subset})


def _idle_motion_steps(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The `motion` of version 0.2.0 lacked two steps, which these weights make change nothing."""
    parts = [name.removesuffix("/whitening") for name in weights if name.endswith("/whitening")]
    steps, channels = weights["feature/centre"].shape
    widths = {part: weights[f"{part}/centre"].shape[-1] for part in parts}
    shapes: dict[str, tuple[int, ...]] = {f"{part}/class_axes": (1, steps * width) for part, width in widths.items()}
    shapes |= {"appearance/known": (1, channels), "appearance/coefficients": (1, steps, sum(widths.values()))}
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
