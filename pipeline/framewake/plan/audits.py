"""A dataset's audit in a workspace: what it reads, and where it is written."""

from functools import cache
from pathlib import Path

from framewake.audit.findings import VERSION, Audit
from framewake.files import hash_value
from framewake.plan.runs import DatasetBackbone
from framewake.plan.workspace import Workspace
from framewake.recipe import FeatureRequest

LABELS, DUPLICATES, OUTLIERS = "labels.csv", "duplicates.csv", "outliers.csv"


def audit_of(pair: DatasetBackbone) -> Audit:
    name, pooled = pair.resolved.name, cache(pair.pooled)
    frames = (lambda row: pooled().frame_vectors(row)[0]) if pair.setup.task.medium == "video" else None
    folder = pair.workspace.state / "audit" / name
    tokens = (lambda: pair.data.features({"tokens": need})) if (need := audited_tokens(pair)) else None
    key = audit_key(pair)
    return Audit(name, pair.info.name, pair.manifest, lambda: pooled().vectors(), frames, folder, key, tokens)


def audited_tokens(pair: DatasetBackbone) -> FeatureRequest | None:
    need = pair.setup.tokens(pair.info.depth)
    return need if pair.manifest.has_tags and pair.holds(need) else None


def audit_folder(workspace: Workspace, name: str) -> Path:
    return workspace.results / "audit" / name


def audit_key(pair: DatasetBackbone) -> str:
    ids = hash_value([item.id for item in pair.manifest.items])
    recipe = (audited_tokens(pair) or pair.setup.pooled).recipe
    return hash_value([VERSION, recipe.key, pair.manifest.items_hash, ids, pair.manifest.task])
