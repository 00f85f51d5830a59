"""Stage 1: encode what a dataset's stores lack."""

import time
from contextlib import ExitStack

from framewake.backbones.describe import resolve_spec
from framewake.console import progress, say, warn
from framewake.datasets.checks import check_manifest
from framewake.errors import FramewakeError, UnreadableFileError
from framewake.files import write_cache, write_json
from framewake.plan.resolve import ResolvedDataset, check_skipped, saved_dataset, without_skipped
from framewake.plan.split import awaits_split
from framewake.plan.stores import (
    MissingRows,
    WantedStore,
    backbone_stores,
    check_media,
    frames_to_encode,
    missing_masks,
    missing_rows,
    store_index,
    wanted_stores,
)
from framewake.plan.trial import speed_file
from framewake.plan.workspace import Workspace
from framewake.steps.gpus import claim_gpu
from framewake.steps.split import settle_split
from framewake.store import Skipped, StoreWriter
from framewake.store.ledger import read_attributes
from framewake.store.masks import STILL_SIDE, VIDEO_SIDE
from framewake.store.reuse import copy_rows
from framewake.tasks import rules_of


def extract(workspace: Workspace, name: str) -> None:
    index: dict[str, object] = {"stores": []}
    if name in workspace.active:
        resolved = saved_dataset(workspace, name)
        stores = wanted_stores(workspace, resolved)
        for store in stores:
            workspace.editor(store.path, store.recipe).backup.clear_staging()
        _copy_masks(workspace, resolved)
        _complete(workspace, resolved)
        for store in stores:
            _check_skipped(workspace, resolved, store)
        if awaits_split(workspace, resolved):
            settle_split(workspace, resolved)
            _copy_masks(workspace, resolved)
            if wanted_stores(workspace, resolved) != stores:  # a store of one split alone lacks the files that moved
                _complete(workspace, resolved)
        index = store_index(workspace, resolved)
    write_json(workspace.features(name) / "index.json", index)


def extract_part(workspace: Workspace, name: str, part: int) -> None:
    """One of `extract.jobs` shares."""
    _complete(workspace, saved_dataset(workspace, name), part)


def _complete(workspace: Workspace, resolved: ResolvedDataset, part: int | None = None) -> None:
    for spec in resolved.backbones:
        stores = backbone_stores(workspace, resolved, spec)
        encode_missing(workspace, resolved, [prepare_store(workspace, resolved, store, part) for store in stores])


def prepare_store(
    workspace: Workspace, resolved: ResolvedDataset, store: WantedStore, part: int | None = None
) -> MissingRows:
    """Create or repair a store, give it the manifest's ids, and copy in what other datasets have. Gives the rest."""
    editor = workspace.editor(store.path, store.recipe)
    with workspace.shard_hashes(store.path) as hashes:
        for fault in editor.repair(hashes):
            warn(f"The shard {fault}. Its rows are encoded again.")
    editor.record("ids", store.ids)
    missing = missing_rows(workspace, resolved, store, part)
    if missing.reused:
        copy_rows(missing.reused, store.path, store.recipe, editor.backup.folder)
        rows = sum(reused.rows for reused in missing.reused)
        say(f"{resolved.name}: took {rows:,} rows from {', '.join(missing.sources)}: {store.path.name}")
    return missing


def encode_missing(workspace: Workspace, resolved: ResolvedDataset, all_missing: list[MissingRows]) -> None:
    """Fill the stores of one backbone."""
    for missing in all_missing:
        check_media(resolved, missing)
    for missing in all_missing:  # first, so that a text tower that fails does so before the long part
        if missing.texts:
            _encode_texts(workspace, resolved, missing)
    if media := [missing for missing in all_missing if missing.jobs]:
        _encode_media(workspace, resolved, media)


def _encode_media(workspace: Workspace, resolved: ResolvedDataset, all_missing: list[MissingRows]) -> None:
    """One pass of one backbone fills all of its stores."""
    from framewake.backbones.load import load_backbone
    from framewake.device import pick_device, pick_precision
    from framewake.extract.encode import encode

    stores, settings = {missing.store.recipe: missing.store for missing in all_missing}, workspace.params.extract
    backbone = load_backbone(
        resolve_spec(all_missing[0].store.spec, workspace.root), all_missing[0].store.recipe.backbone
    )
    unnamed = {job.hash: job.path for missing in all_missing for job in missing.jobs}  # a skipped file is named once
    encoded, start, warm = 0, time.monotonic(), None
    with ExitStack() as held:
        held.enter_context(claim_gpu(workspace))
        device = pick_device(settings.device)
        precision = pick_precision(settings.precision, device, int8=backbone.info.int8)
        writers = {
            recipe: held.enter_context(StoreWriter(store.path, recipe, precision, backup=workspace.backup(store.path)))
            for recipe, store in stores.items()
        }
        advance = held.enter_context(progress(f"Encoding {resolved.name}", frames_to_encode(all_missing), "frames"))

        def count(frames: int) -> None:
            nonlocal encoded, warm
            encoded += frames
            warm = warm or (encoded, time.monotonic())
            advance(frames)

        jobs = {missing.store.recipe: missing.jobs for missing in all_missing}
        for recipe, rows in encode(backbone, jobs, settings, advance=count, check_content=True):
            writers[recipe].add(rows)
            if isinstance(rows, Skipped) and rows.hash in unnamed:
                warn(f"Skipped {unnamed.pop(rows.hash)}: {rows.reason}")
                _check_skipped(workspace, resolved, stores[recipe])
        if warm and encoded > 2 * warm[0]:  # the first pass also starts the decoders and compiles
            write_cache(speed_file(workspace, backbone.info), (time.monotonic() - warm[1]) / (encoded - warm[0]))
    seconds, names = time.monotonic() - start, ", ".join(store.path.name for store in stores.values())
    say(f"{resolved.name}: encoded {encoded:,} frames in {seconds:.1f} s ({device.type}, {precision}): {names}")


def _encode_texts(workspace: Workspace, resolved: ResolvedDataset, missing: MissingRows) -> None:
    from framewake.backbones.load import load_text_tower
    from framewake.extract.text import encode_texts

    store, cut = missing.store, []
    tower = load_text_tower(resolve_spec(store.spec, workspace.root), store.recipe.backbone)
    with StoreWriter(store.path, store.recipe, backup=workspace.backup(store.path)) as writer:
        for rows in encode_texts(tower, missing.texts):
            writer.add(rows)
            cut += [int(tokens) for tokens in rows.arrays["cut_tokens"] if tokens]
    if cut:
        warn(f"{resolved.name}: {len(cut)} texts were too long for the text encoder, which cut {sum(cut):,} tokens.")
    say(f"{resolved.name}: encoded {len(missing.texts):,} texts: {store.path.name}")


def _copy_masks(workspace: Workspace, resolved: ResolvedDataset) -> None:
    still = resolved.dataset.has_stills
    for item in missing_masks(workspace, resolved):
        from framewake.media.masks import read_mask

        try:
            path = workspace.root / resolved.manifest.root / item.mask
            mask, aspect = read_mask(path, STILL_SIDE if still else VIDEO_SIDE, still=still)
        except UnreadableFileError as error:
            raise FramewakeError(f"Cannot read the mask {item.mask}: {error.reason}. Replace or remove it.") from error
        if len(mask) not in (1, item.frames):
            raise FramewakeError(
                f"The mask {item.mask} has {len(mask)} frames, but {item.id} has {item.frames}. Give one a frame."
            )
        workspace.masks(resolved.name).write(item.mask_hash, mask, aspect)


def _check_skipped(workspace: Workspace, resolved: ResolvedDataset, store: WantedStore) -> None:
    """Stop as soon as too much is unreadable, or what is left cannot be trained on."""
    if reasons := read_attributes(store.path / "skipped"):
        usable = without_skipped(resolved.manifest, reasons)
        check_skipped(resolved.name, usable, workspace.params.extract.max_skipped)
        check_manifest(resolved.name, usable, rules_of(resolved.dataset))
