"""All that a store needs short of encoding."""

from collections.abc import Callable

from framewake.console import say, warn
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.stores import MissingRows, WantedStore, missing_rows
from framewake.plan.workspace import Workspace
from framewake.store.reuse import copy_rows


def prepare_store(
    workspace: Workspace,
    resolved: ResolvedDataset,
    store: WantedStore,
    is_mine: Callable[[str], bool] = lambda content: True,
) -> MissingRows:
    """Create or repair a store, give it the manifest's ids, and copy in what other datasets have. Gives the rest."""
    editor = workspace.editor(store.path, store.recipe)
    with workspace.shard_hashes(store.path) as hashes:
        for fault in editor.repair(hashes):
            warn(f"The shard {fault}. Its rows are encoded again.")
    editor.record("ids", store.ids)
    missing = missing_rows(workspace, resolved, store, is_mine)
    if missing.reused:
        copy_rows(missing.reused, store.path, store.recipe, editor.backup.folder)
        rows = sum(reused.rows for reused in missing.reused)
        say(f"{resolved.name}: took {rows:,} rows from {', '.join(missing.sources)}: {store.path.name}")
    return missing
