"""Writing what the stored features say about a dataset's labels and files."""

from functools import cache

from framewake.api.dataset import encoded_pairs
from framewake.audit.findings import Audit
from framewake.console import say
from framewake.datasets.listing import counted
from framewake.plan.graph import DUPLICATES, LABELS, OUTLIERS
from framewake.plan.receipts import audit_key, audit_receipt
from framewake.plan.runs import DatasetBackbone
from framewake.plan.workspace import Workspace
from framewake.report.text import write_csv


def audit_step(workspace: Workspace, name: str) -> None:
    if name not in workspace.active:
        workspace.audit(name).mkdir(parents=True, exist_ok=True)  # DVC needs it to exist
    elif not audit_receipt(encoded_pairs(workspace, name)[0]).is_current():
        audit(workspace, name)


def audit(workspace: Workspace, name: str) -> None:
    """It uses the dataset's first backbone."""
    pair, folder = encoded_pairs(workspace, name)[0], workspace.audit(name)
    found = audit_of(pair)
    labels = ((each.item.id, each.item.label, each.suggested, each.score) for each in found.doubts)
    pairs = (
        (each.item.id, each.other.id, each.similarity, *(each.both(key) for key in ("split", "label")))
        for each in found.pairs
    )
    files = {
        DUPLICATES: (("path", "other", "similarity", "splits", "labels"), pairs),
        OUTLIERS: (("path", "label", "distance"), ((item.id, item.label, far) for item, far in found.outliers)),
        LABELS: (("path", "label", "suggested", "score"), labels),
    }
    for file, (columns, rows) in files.items():
        write_csv(folder / file, columns, (dict(zip(columns, row, strict=True)) for row in rows))
    audit_receipt(pair).save()
    say(f"{name}: {_summary(found)} See {workspace.relative(folder)}/.")


def audit_of(pair: DatasetBackbone) -> Audit:
    name, pooled = pair.resolved.name, cache(pair.pooled)
    frames = (lambda row: pooled().frame_vectors(row)[0]) if pair.setup.task.medium == "video" else None
    folder = pair.workspace.state / "audit" / name
    tokens = (lambda: pair.data.features({"tokens": need})) if (need := pair.audited_tokens) else None
    key = audit_key(pair)
    return Audit(name, pair.info.name, pair.manifest, lambda: pooled().vectors(), frames, folder, key, tokens)


def _summary(found: Audit) -> str:
    pairs = counted(len(found.pairs), "pair") + " of near-duplicates"
    if not found.doubts:
        return f"{pairs}."
    splits, labels = (sum(getattr(pair, key) for pair in found.pairs) for key in ("crosses_splits", "crosses_labels"))
    doubtful = counted(sum(doubt.is_doubtful for doubt in found.doubts), "doubtful label")
    return f"{doubtful}, and {pairs}: {splits:,} across splits, and {labels:,} across labels."
