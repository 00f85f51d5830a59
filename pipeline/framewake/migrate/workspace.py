"""Bringing a workspace of an earlier release up to date. Every step can be repeated, so a kill loses nothing."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framewake.backbones.sources import cached_revision
from framewake.console import say
from framewake.datasets import Manifest
from framewake.files import HASH_LENGTH, read_derived, write_json
from framewake.migrate.engines import upgrade_engine_files
from framewake.migrate.entries import former_defaults
from framewake.migrate.stores import OUTDATED, parts_of, take_over
from framewake.store.ledger import read_attributes
from framewake.store.schema import FORMAT_VERSION

if TYPE_CHECKING:
    from framewake.plan.workspace import Workspace

_ASIDE = ".old"  # ends the name of a store while its shards move
_UNCHECKED = "unchecked.json"  # beside a manifest whose files were absent: the release that read them


def upgrade(workspace: "Workspace") -> None:
    """Where all is current, this reads the engines' files, and one small file for each dataset and each store."""
    upgrade_engine_files(workspace.root)
    folders = [*workspace.features("").glob("*/"), *workspace.manifests("").glob("*/")]
    for name in sorted({folder.name for folder in folders}):
        if _is_due(workspace, name):
            with workspace.lock("upgrade"):
                if _is_due(workspace, name):  # unless another command has just done it
                    _upgrade_dataset(workspace, name)


def _is_due(workspace: "Workspace", name: str) -> bool:
    unchecked = read_derived(workspace.manifests(name) / _UNCHECKED)
    has_media = unchecked and (workspace.root / unchecked["sample"]).exists()
    return bool(_old_inputs(workspace, name) or has_media or _old_stores(workspace, name))


def _old_inputs(workspace: "Workspace", name: str) -> dict[str, Any]:
    inputs = read_derived(workspace.manifests(name) / "inputs.json")
    return inputs if isinstance(inputs, dict) and "backbones" in inputs and "format_version" not in inputs else {}


def _old_stores(workspace: "Workspace", name: str) -> list[Path]:
    stores = sorted(workspace.features(name).glob("*.zarr"))
    old = [store for store in stores if read_attributes(store).get("format_version", FORMAT_VERSION) < FORMAT_VERSION]
    return [*workspace.features(name).glob(f"*.zarr{_ASIDE}"), *old]


def _upgrade_dataset(workspace: "Workspace", name: str) -> None:
    folder, inputs, stores = workspace.manifests(name), _old_inputs(workspace, name), _old_stores(workspace, name)
    manifest = Manifest.load(folder / "manifest.json") if (folder / "manifest.json").is_file() else None
    entry = workspace.params.datasets.get(name)
    if inputs and manifest and entry and entry.task == manifest.task:
        has_text = any(info["has_text"] for info in inputs["backbones"].values())
        if keys := former_defaults(workspace.root / "params.yaml", name, manifest, has_text):
            workspace.save_dataset(name, keys)
            say(
                f"{name}: wrote the former defaults of {', '.join(keys)} into params.yaml, so that nothing is encoded "
                "again. To take the new defaults, delete those keys."
            )

    stale = _stale_contents(workspace, name, manifest, inputs) if manifest else set()
    if stale and not inputs:  # found late, so today's stores hold their rows and today's runs have learned from those
        stores = sorted({*stores, *workspace.features(name).glob("*.zarr")}, key=lambda store: store.suffix != _ASIDE)
        for made in (workspace.backups / name, *workspace.root.glob(f"runs/*/{name}")):
            shutil.rmtree(made, ignore_errors=True)
    _move_stores(workspace, stores, _rekeying(manifest, stale))

    if manifest:
        items = tuple(replace(item, hash=item.hash[:HASH_LENGTH]) for item in manifest.items)
        undecodable = manifest.undecodable if not inputs else {}  # today's readers may manage them
        (manifest := replace(manifest, items=items, undecodable=undecodable)).save(folder / "manifest.json")
    if inputs:
        _finish_inputs(workspace, name, manifest, inputs)
    if (unchecked := read_derived(folder / _UNCHECKED)) and (workspace.root / unchecked["sample"]).exists():
        (folder / _UNCHECKED).unlink()


def _stale_contents(workspace: "Workspace", name: str, manifest: Manifest, inputs: dict[str, Any]) -> set[str]:
    """The hashes of the files that now give other pixels. Where the media are absent, the question waits for them."""
    note = workspace.manifests(name) / _UNCHECKED
    release = ("0.2" if "fingerprint" in inputs else "0.1") if inputs else read_derived(note, {}).get("release")
    if not release or manifest.layout == "imported" or not manifest.items:
        return set()
    paths = {item.hash[:HASH_LENGTH]: workspace.root / manifest.root / item.id for item in manifest.items}
    if not (present := {content: path for content, path in paths.items() if path.exists()}):
        write_json(note, {"release": release, "sample": str(Path(manifest.root, manifest.items[0].id))})
        return set()
    from framewake.migrate.readings import read_differently

    timeout, entry = workspace.params.extract.decode_timeout, workspace.params.datasets.get(name)
    stills, has_range = manifest.medium == "image", bool(entry and entry.value_range)
    if stale := read_differently(present, release, stills=stills, timeout=timeout, has_range=has_range):
        say(f"{name}: {len(stale):,} files are now read differently, and the next run encodes them again.")
    return stale


def _rekeying(manifest: Manifest | None, stale: set[str]) -> Callable[[str], str]:
    """Release 0.2 marked the files that it read differently from 0.1 with a longer hash, and kept their old rows."""
    superseded = {item.hash[:HASH_LENGTH] for item in (manifest.items if manifest else ()) if item.hash[HASH_LENGTH:]}

    def rekey(key: str) -> str:
        if key.startswith(OUTDATED):
            return key
        return OUTDATED * (key[:HASH_LENGTH] in stale or key in superseded) + key[:HASH_LENGTH]

    return rekey


def _move_stores(workspace: "Workspace", stores: list[Path], rekey: Callable[[str], str]) -> None:
    """All are set aside before any is read, since a new store may take an old one's name."""
    aside = []
    for store in stores:
        target = store if store.suffix == _ASIDE else store.with_name(store.name + _ASIDE)
        if target not in aside:  # else a kill came while this store was being filled from that one
            aside.append(store.rename(target))
    for old in aside:
        if "recipe" not in read_attributes(old):
            shutil.rmtree(old)
            continue
        index = read_derived(old.with_name("index.json"), {"stores": []})
        if old.stem in index["stores"]:  # its parts are now the stores of the last run
            parts = {part.recipe.store_name for part in parts_of(read_attributes(old)["recipe"])}
            write_json(old.with_name("index.json"), index | {"stores": sorted({*index["stores"]} - {old.stem} | parts)})
        backup = workspace.state / "shelf" / old.parent.name / old.stem
        take_over(old, backup, workspace.editor, rekey)


def _finish_inputs(workspace: "Workspace", name: str, manifest: Manifest | None, inputs: dict[str, Any]) -> None:
    """The last table's runs go on answering until the next run replaces them."""
    entry, index_file = workspace.params.datasets.get(name), workspace.runs("main", name) / "index.json"
    fingerprint = entry.fingerprint if entry else ""
    if manifest and (index := read_derived(index_file)):
        write_json(index_file, index | {"made_from": [fingerprint, manifest.items_hash]})
    for spec, info in inputs["backbones"].items():
        is_on_hub = len(inputs["stamps"][spec]) == 1  # a local model's stamp also has its files' hashes
        if is_on_hub and (revision := cached_revision(info["weights"])):
            info["revision"] = revision
    learned = {"medium": manifest.medium} if manifest and manifest.task in ("anomaly", "none") else {}
    current = {"format_version": FORMAT_VERSION, "fingerprint": fingerprint, "learned": learned}
    write_json(workspace.manifests(name) / "inputs.json", inputs | current)
    say(f"{name}: upgraded to format {FORMAT_VERSION}.")
