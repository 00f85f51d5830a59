"""Describing stores, without torch, zarr or a look at the media."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from framewake.errors import FramewakeError, suggest
from framewake.files import read_derived
from framewake.migrate.runs import open_run
from framewake.migrate.stores import read_store
from framewake.plan.workspace import Workspace
from framewake.store.ledger import read_attributes, read_header
from framewake.store.runs import is_run


def find_stores(name: str | None) -> list[Path]:
    """The stores that a path, a dataset, a store's name or its key stands for; with no name, all of them."""
    if name and ((Path(name) / "zarr.json").is_file() or (Path(name) / "ledger").is_dir()):
        return [Path(name).absolute()]
    workspace = Workspace.find()
    stores = sorted(workspace.features("").glob("*/*.zarr"))
    names = {
        store: {store.parent.name, store.name, store.stem, store.stem.partition("-")[2], workspace.relative(store)}
        for store in stores
    }
    found = [store for store in stores if name is None or name.rstrip("/") in names[store]]
    if name and not found:
        raise FramewakeError(f"There is no store '{name}'. {suggest(name, set().union(*names.values()))}")
    return found


def is_in_use(store: Path) -> bool:
    """Whether the last run used it."""
    return store.name in read_derived(store.parent / "index.json", {"stores": []})["stores"]


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def describe_store(path: Path) -> dict[str, Any]:
    store = read_store(path)
    ids, reasons = read_attributes(path / "ids"), read_attributes(path / "skipped")
    skipped = {item_id: reasons[content] for item_id, content in sorted(ids.items()) if content in reasons}
    faults = [fault for ledger in store.ledgers for fault in ledger.faults().values()]
    shards = [shard for ledger in store.ledgers for shard in ledger.sound().values()]
    stored = 0
    with suppress(FramewakeError):  # a damaged ledger entry, which `faults` names
        stored = len(store)
    return {
        "path": str(path),
        "dataset": path.parent.name,
        "kind": store.recipe.kind,
        "key": store.recipe.key,
        "format_version": read_header(path)["format_version"],
        "recipe": store.recipe.to_json(),
        "arrays": {
            array.name: {
                "shape": [ledger.extent(), *array.shape],
                "dimensions": [f"{ledger.table.name}_row", *array.axes],
                "dtype": array.dtype,
                "rows": sum(shard.rows for shard in ledger.sound().values()),
            }
            for ledger in store.ledgers
            for array in ledger.table.arrays
        },
        "bytes": folder_bytes(path),
        "shards_by_precision": dict(Counter(shard.precision for shard in shards)),
        "items": stored,
        "items_expected": len(ids) - len(skipped),
        "complete": stored == len(ids) - len(skipped) and not faults,
        "faults": faults,
        "outdated": store.recipe.is_outdated,
        "skipped": skipped,
        "current": is_in_use(path),
        "used_by": _runs_on(path, store.recipe.key),
    }


def _runs_on(store: Path, key: str) -> list[str]:
    root = store.parent.parent.parent
    records = sorted(root.glob(f"runs/*/{store.parent.name}/*/run.json"))
    runs = filter(is_run, (file.parent for file in records))
    return [run.relative_to(root).as_posix() for run in runs if key in open_run(run).record["stores"]]
