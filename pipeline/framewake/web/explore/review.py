"""The audit of today's labels, and the alarms of the trained model."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from framewake.api.alarms import Alarms
from framewake.api.labelling import Labelling
from framewake.audit.findings import VERSION, Audit
from framewake.datasets import UNLABELLED
from framewake.files import hash_value, read_derived, write_json
from framewake.locks import locked
from framewake.media.thumbnails import as_jpeg
from framewake.runtime.heat_maps import heat_picture
from framewake.store import FeatureSet, FeatureStore
from framewake.tasks.answers import HeatMap
from framewake.web.explore.pictures import pixels_of, thumbnail

_MOST_FINDINGS, _TIMELINE_POINTS = 1000, 240
_DISMISSED = "dismissed.json"


def doubts(labelling: Labelling, state: Path) -> list[dict[str, Any]]:
    labels, dismissed = labelling.labels, _dismissed(state)
    rows = [row for row in labelling.features.rows if labels[row]]
    audit = _with_tokens(_audit(labelling, rows, labels, state, labels[rows].tolist()), labelling)
    found = (
        {
            "row": labelling.row_of[each.item.id],
            "label": each.item.label,
            "suggested": each.suggested,
            "score": each.score,
        }
        | {"key": hash_value([each.item.hash, each.item.label])}
        for each in audit.doubts
        if each.is_doubtful and each.suggested != each.item.label
    )
    return [each for each in found if each["key"] not in dismissed][:_MOST_FINDINGS]


def duplicates(labelling: Labelling, state: Path) -> list[dict[str, Any]]:
    rows, dismissed, found = labelling.features.rows.tolist(), _dismissed(state), []
    for pair in _audit(labelling, rows, labelling.labels, state).pairs if len(rows) > 1 else ():
        both = [labelling.row_of[item.id] for item in (pair.other, pair.item)]
        key = hash_value(sorted([pair.item.id, pair.other.id]))
        if key not in dismissed and not labelling.excluded[both].any():
            found.append({"rows": both, "key": key})
    return found[:_MOST_FINDINGS]


def dismiss(state: Path, key: str, *, undo: bool) -> None:
    """Remember that the user rejected a finding."""
    with locked(state / "lock"):
        write_json(state / _DISMISSED, sorted(_dismissed(state) - {key} if undo else _dismissed(state) | {key}))


def _dismissed(state: Path) -> set[str]:
    return set(read_derived(state / _DISMISSED, []))


def _audit(labelling: Labelling, rows: list[int], labels: np.ndarray, state: Path, depends_on: object = None) -> Audit:
    pair, features = labelling.pair, labelling.features
    items = tuple(replace(labelling.items[row], label=labels[row]) for row in rows)
    # A file that got its label after the last scan has no split yet.
    items = tuple(replace(item, split="train") if item.label and item.split == UNLABELLED else item for item in items)
    data = replace(pair.pooled(), items=items) if pair.setup.task.medium == "video" and rows else None
    return Audit(
        pair.resolved.name,
        pair.info.name,
        replace(pair.manifest, items=items),
        lambda: features.vectors[np.searchsorted(features.rows, rows)],
        (lambda row: data.frame_vectors(row)[0]) if data else None,
        state,
        hash_value([VERSION, pair.setup.pooled.recipe.key, [item.hash for item in items], depends_on]),
    )


def _with_tokens(audit: Audit, labelling: Labelling) -> Audit:
    """Tags are judged by the patch tokens too, as in `framewake audit`, once those are stored for every file."""
    pair, items = labelling.pair, audit.manifest.items
    if not (need := pair.audited_tokens) or not ((path := pair.stores[need.recipe].path) / "zarr.json").is_file():
        return audit
    store = FeatureStore(path)  # anew, as a run may have added to it
    if not all(store.holds(item.hash) for item in items):
        return audit
    tokens = FeatureSet(audit.name, items, {"tokens": need}, {"tokens": store})
    key = hash_value([audit.key, need.recipe.key])
    return replace(audit, key=key, read_tokens=lambda: tokens, patch_means=_patch_means(need.recipe.key))


@lru_cache(maxsize=1)
def _patch_means(recipe_key: str) -> dict[str, np.ndarray]:
    """Kept between requests, so that a new label reads the tokens of that file alone."""
    return {}


def alarms(found: Alarms, labelling: Labelling) -> dict[str, Any]:
    files = []
    for n, (item_id, part) in enumerate(zip(found.ids.tolist(), found.parts, strict=True)):
        scores, levels = found.scores[part], found.levels[part]
        file: dict[str, Any] = {
            "row": labelling.row_of.get(item_id),
            "abnormal": bool(found.abnormal[n]),
            "frame": int(found.heat[1][n] if found.heat else scores.argmax()),
        }
        file |= {"score": float(scores.max()), "level": int(levels.min())}
        if labelling.pair.setup.task.medium == "video":
            starts = np.unique(np.linspace(0, len(scores), _TIMELINE_POINTS, endpoint=False).astype(int))
            file["timeline"] = {
                "frames": starts.tolist(),
                "scores": np.maximum.reduceat(scores, starts).astype(float).round(4).tolist(),
                "levels": np.minimum.reduceat(levels, starts).tolist(),
                "truth": None if found.truth is None else np.maximum.reduceat(found.truth[part], starts).tolist(),
            }
        files += [file] * (file["row"] is not None)
    (misses, abnormal), (false_alarms, normal) = found.errors()
    return {
        "method": found.run.record["method"],
        "run": found.run.folder.name,
        "setting": found.setting,
        "values": found.values.tolist(),
        "saved": found.saved,
        "thresholds": None if found.thresholds is None else found.thresholds.tolist(),
        "unit": "files" if found.truth is None or labelling.pair.setup.task.medium == "image" else "frames",
        "misses": misses.tolist(),
        "abnormal": abnormal,
        "falseAlarms": false_alarms.tolist(),
        "normal": normal,
        "hasHeat": found.heat is not None,
        "files": sorted(files, key=lambda file: (file["level"], -file["score"])),
    }


def heat_map(found: Alarms, labelling: Labelling, row: int, side: int) -> bytes:
    """Of a test file's highest frame. It is coloured as an alarm, since the slider may have made it one."""
    [places] = np.nonzero(found.ids == labelling.items[row].id)
    if not len(places) or found.heat is None:
        return thumbnail(labelling, row, side)
    place, threshold = places[0], found.run.record["chosen"]["threshold"]
    seen = HeatMap(found.heat[0][place], float(found.scores[found.parts[place]].max()), threshold)
    pixels = pixels_of(labelling, row, side, int(found.heat[1][place]))
    return as_jpeg(heat_picture(pixels, seen.heat, max(seen.strength, 1), labelling.pair.setup.pooled.recipe), 3 * side)
