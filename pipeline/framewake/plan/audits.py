"""A dataset's audit in a workspace: what it reads, and whether its files are current."""

from functools import cache
from pathlib import Path

from framewake.audit.findings import VERSION, Audit
from framewake.files import hash_file, hash_value, read_derived, write_json
from framewake.plan.runs import DatasetBackbone
from framewake.plan.workspace import Workspace

LABELS, DUPLICATES, OUTLIERS = "labels.csv", "duplicates.csv", "outliers.csv"
_RECEIPT = "receipt.json"


def audit_of(pair: DatasetBackbone) -> Audit:
    name, pooled = pair.resolved.name, cache(pair.pooled)
    frames = (lambda row: pooled().frame_vectors(row)[0]) if pair.setup.task.medium == "video" else None
    folder = pair.workspace.state / "audit" / name
    return Audit(name, pair.info.name, pair.manifest, lambda: pooled().vectors(), frames, folder, _key(pair))


def audit_folder(workspace: Workspace, name: str) -> Path:
    return workspace.results / "audit" / name


def is_audited(pair: DatasetBackbone) -> bool:
    folder = audit_folder(pair.workspace, pair.resolved.name)
    return (folder / _RECEIPT).is_file() and read_derived(folder / _RECEIPT) == _receipt(pair, folder)


def save_receipt(pair: DatasetBackbone) -> None:
    folder = audit_folder(pair.workspace, pair.resolved.name)
    write_json(folder / _RECEIPT, _receipt(pair, folder))


def _receipt(pair: DatasetBackbone, folder: Path) -> dict[str, object]:
    return {"inputs": _key(pair), "outputs": {file.name: hash_file(file) for file in sorted(folder.glob("*.csv"))}}


def _key(pair: DatasetBackbone) -> str:
    ids = hash_value([item.id for item in pair.manifest.items])
    return hash_value([VERSION, pair.setup.pooled.recipe.key, pair.manifest.items_hash, ids])
