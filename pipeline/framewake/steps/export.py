"""Writing a store's features, or a trained model, for use elsewhere."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from framewake.console import say, tracked
from framewake.datasets import Item
from framewake.errors import FramewakeError
from framewake.files import new_folder, refuse_occupied, write_text
from framewake.migrate.stores import read_store
from framewake.params.dataset import FIXED_MEDIA
from framewake.plan.resolve import saved_manifest
from framewake.plan.split import last_split
from framewake.plan.workspace import Workspace
from framewake.recipe import OUTDATED_FEATURES
from framewake.steps.exchange_labels import LABELS, RECIPE, write_labels
from framewake.steps.inspect import find_stores, is_in_use
from framewake.store.exchange import HDF5_SUFFIXES, Record, write_hdf5, write_npy


def export_model(
    workspace: Workspace, name: str, target: Path, *, method: str | None, support: Path | None, subset: str | None
) -> None:
    from framewake.api.predictor import Predictor
    from framewake.api.trained import chosen_run, export_run
    from framewake.runtime.predictor import is_onnx

    refuse_occupied(target)
    trained = chosen_run(workspace, name, method)
    examples = support and Predictor(trained).encoded_examples(support)
    if is_onnx(target):
        from framewake.api.onnx_file import export_onnx

        return export_onnx(trained, target, subset)
    with new_folder(target) as folder:
        export_run(trained, folder)
        if examples:
            examples.save(folder)
    say(f"Exported the run {trained.run.record['method']} to {target}")


def export_features(name: str, target: Path) -> None:
    """`name` is a dataset or a store. `target` is an HDF5 file, or else a folder for npy files."""
    refuse_occupied(target)
    store, *views = map(read_store, _stores(name))
    if store.recipe.is_text:
        raise FramewakeError("A text store is not exported. Read it with framewake.open_store.")
    if any(each.recipe.is_outdated for each in (store, *views)):
        raise FramewakeError(f"'{name}' holds {OUTDATED_FEATURES}. Use `framewake run` first.")
    workspace, dataset = Workspace(store.path.parent.parent.parent), store.path.parent.name
    if manifest := saved_manifest(workspace, dataset):
        manifest = last_split(workspace, dataset).applied_to(manifest)
    items = {item.id: item for item in manifest.items if item.id in store} if manifest else {}

    def records() -> Iterator[Record]:
        for item_id in tracked("Exporting", store.ids, "items"):
            arrays = {array: values for array, values in store[item_id].items() if values.size}
            if manifest and FIXED_MEDIA.get(manifest.task) == "image" and "features" in arrays:
                arrays = {"clean": arrays["features"]}  # as the exchange format calls it, beside `trajectories`
            arrays |= {name: values for each in views if item_id in each for name, values in each[item_id].items()}
            if item_id in items and items[item_id].split == "train":
                # A file that joined its relatives in training has no views. Its clean feature stands in for them.
                for each in (each for each in views if item_id not in each and len(each)):
                    shape = each[each.ids[0]]["trajectories"].shape
                    arrays["trajectories"] = np.broadcast_to(arrays["clean"], shape)
            yield Record(item_id, arrays, _about(items[item_id]) if item_id in items else {})

    if target.suffix.lower() in HDF5_SUFFIXES:
        write_hdf5(target, records(), {"recipe": json.dumps(store.recipe.to_json())})
    else:
        with new_folder(target) as folder:
            write_npy(folder, records())
            write_text(folder / RECIPE, json.dumps(store.recipe.to_json(), indent=2))
            write_labels(folder / LABELS, items.values())
    say(f"Exported {len(store):,} items to {target}")


def _stores(name: str) -> list[Path]:
    """The store that is named; or a dataset's pooled features, and then its augmented views if it has any."""
    stores, views = find_stores(name), []
    if len(stores) > 1:
        current = list(filter(is_in_use, stores))
        stores = [store for store in current if store.name.startswith(("pooled-", "frames-"))] or stores
        views = [store for store in current if store.name.startswith("trajectories-")]
    if len(stores) > 1:
        raise FramewakeError(f"'{name}' has several stores. Name one: {', '.join(store.name for store in stores)}.")
    return stores + views


def _about(item: Item) -> dict[str, Any]:
    return {key: value for key, value in vars(item).items() if value and key not in ("id", "hash")}
