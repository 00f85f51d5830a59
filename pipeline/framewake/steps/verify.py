"""Checking stores against their checksums, and against the live backbone."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from framewake.backbones.describe import resolve_spec
from framewake.console import tracked
from framewake.errors import FramewakeError
from framewake.files import HashCache
from framewake.migrate.stores import read_store
from framewake.plan.resolve import IMPORTED, ResolvedDataset, saved_dataset
from framewake.plan.stores import WantedStore, wanted_stores
from framewake.plan.workspace import PARAMS, Workspace
from framewake.recipe import OUTDATED_FEATURES
from framewake.steps.inspect import find_stores
from framewake.store import FeatureStore, Rows
from framewake.store.jobs import job_for

_LIVE_ITEMS, _LIVE_FRAMES = 4, 16


def verify_stores(wanted: str | None, *, live: bool) -> bool:
    """Print the state of the stores that a name stands for, with the remedies. Gives whether all are sound."""
    damaged = disagrees = outdated = False
    for path in find_stores(wanted):
        name, faults = f"{path.parent.name}/{path.name}", checksum_faults(path)
        print(f"{name}: " + ("damaged" + "".join(f"\n  {fault}" for fault in faults) if faults else "checksums hold"))
        damaged |= bool(faults)
        if not faults and _awaits_encoding(path):
            print(f"  It holds {OUTDATED_FEATURES}.")
            outdated = True
        elif live and not faults:
            cosine = live_agreement(path)
            disagrees |= cosine is not None and cosine < _least_cosine(path)
            absent = "not compared: the store is not in use, or its media or backbone are not here"
            print(f"  {absent}" if cosine is None else f"  lowest cosine to a sample encoded now: {cosine:.6f}")
    if damaged:
        print("`framewake run` encodes only the damaged rows again.")
    if outdated:
        print("`framewake run` encodes outdated features again, and `framewake gc` deletes the old stores.")
    if disagrees:
        print("So low a cosine means that the media, a library or the precision gives other features now.")
    return not (damaged or outdated or disagrees)


def _workspace_of(store: Path) -> Workspace | None:
    root = store.parent.parent.parent
    return Workspace(root) if (root / PARAMS).is_file() else None


def _least_cosine(path: Path) -> float:
    """The lowest cosine that a sound store has. Rounding is coarser if it, or the live sample, is int8 or bf16_all."""
    store, workspace = read_store(path), _workspace_of(path)
    precisions = {shard.precision for ledger in store.ledgers for shard in ledger.sound().values()}
    precisions |= {workspace.params.extract.precision} if workspace else set()
    return 0.99 if store.recipe.backbone.int8 or "bf16_all" in precisions else 0.999


def checksum_faults(path: Path) -> list[str]:
    """Read every shard. The workspace remembers what was found, so that the next run repairs it."""
    try:
        ledgers = read_store(path).ledgers
    except FramewakeError as error:
        return [str(error)]
    workspace, shards = _workspace_of(path), [(ledger, slot) for ledger in ledgers for slot in ledger.shards]
    faults = list(dict.fromkeys(fault for ledger in ledgers for fault in ledger.metadata_faults()))
    with workspace.shard_hashes(path) if workspace else HashCache() as hashes:
        for ledger, slot in tracked(f"Verifying {path.name}", shards, "shards"):
            faults += filter(None, [ledger.fault(slot, partial(hashes, reread=True))])
    return faults


def _awaits_encoding(path: Path) -> bool:
    """Whether a store's features are outdated, and no store beside it replaces them."""
    recipe = read_store(path).recipe
    return recipe.is_outdated and not path.with_name(replace(recipe, algorithm=0).store_name).exists()


def live_agreement(path: Path) -> float | None:
    """The lowest cosine between stored values and a sample encoded now; None where nothing can be encoded."""
    workspace, dataset = _workspace_of(path), path.parent.name
    if not workspace or dataset not in workspace.active:
        return None
    resolved = saved_dataset(workspace, dataset)
    wanted = next((each for each in wanted_stores(workspace, resolved) if each.path == path), None)
    if not wanted or wanted.spec == IMPORTED:
        return None
    store, cosines = read_store(path), []
    for rows in _encode_sample(workspace, resolved, wanted, store):
        for name in rows.arrays.keys() - {"frame", "time", "cut_tokens"}:
            fresh = rows.arrays[name]
            if store.recipe.has_frame_rows:
                stored = store.read_frames(name, rows.key, np.arange(len(fresh)))
            else:
                stored = store.read(name, [rows.key])
            norms = np.linalg.norm(fresh, axis=-1) * np.linalg.norm(stored, axis=-1)
            cosines.append(np.divide((fresh * stored).sum(-1), norms, out=np.ones_like(norms), where=norms > 0).min())
    return float(min(cosines)) if cosines else None


def _encode_sample(
    workspace: Workspace, resolved: ResolvedDataset, wanted: WantedStore, store: FeatureStore
) -> list[Rows]:
    from framewake.backbones.load import load_backbone, load_text_tower
    from framewake.extract.encode import encode
    from framewake.extract.text import encode_texts

    spec, recipe = resolve_spec(wanted.spec, workspace.root), wanted.recipe
    if recipe.is_text:
        return list(encode_texts(load_text_tower(spec, recipe.backbone), store.ids[:_LIVE_ITEMS]))
    root = workspace.root / resolved.manifest.root
    items = [item for item in resolved.manifest.items if item.id in store and (root / item.id).exists()]
    jobs = []
    for item in sorted(items, key=lambda item: (item.split != "train", item.hash))[:_LIVE_ITEMS]:
        views = min(wanted.views, item.split == "train")
        if job := job_for(recipe, item.hash, root / item.id, views=views, length=item.frames):
            jobs.append(replace(job, present=frozenset(range(_LIVE_FRAMES, item.frames))))
    encoded = encode(load_backbone(spec, recipe.backbone), {recipe: jobs}, workspace.params.extract) if jobs else ()
    return [rows for _, rows in encoded if isinstance(rows, Rows) and rows.first == 0]
