"""Remembering that a store was complete, as comparing a million rows with their manifest takes many seconds."""

import os
from pathlib import Path

from framewake import __version__
from framewake.files import file_stamp, hash_value, read_derived, write_cache
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.stores import MissingRows, WantedStore, missing_rows
from framewake.plan.workspace import Workspace


def rows_still_missing(workspace: Workspace, resolved: ResolvedDataset, store: WantedStore) -> MissingRows:
    """`missing_rows`, unless nothing has changed since that last found none: no item, and no file of the store."""
    record = workspace.state / "complete" / resolved.name / f"{store.path.name}.json"
    wanted = store.ids if store.recipe.is_text else [resolved.manifest.items_hash, sorted(store.splits), store.views]
    try:
        state = hash_value([__version__, wanted, _stamps(store.path), _stamps(workspace.backup(store.path))])
    except FileNotFoundError:  # a run is writing, or a link leads nowhere
        return missing_rows(workspace, resolved, store)
    if read_derived(record) == state:
        return MissingRows(store)
    if not (missing := missing_rows(workspace, resolved, store)):
        write_cache(record, state)
    return missing


def _stamps(folder: Path) -> dict[str, str]:
    walk = os.walk(folder, followlinks=True)
    return {file: file_stamp(file) for parent, _, names in walk for file in (f"{parent}/{name}" for name in names)}
