"""The former defaults that a built dataset keeps, since today's would encode it again."""

from pathlib import Path
from typing import Any

from framewake.datasets import Manifest
from framewake.params import read_yaml
from framewake.params.file import merged

_TSAM_ROWS = ("frozen", "otam", "zero_shot", "tsam_no_text", "tsam", "ordered_only", "side_only", "tsam_side")
_ROWS = {
    "images": ("baseline", "views", "trajectories", "seq"),
    "videos": ("baseline", "seq"),
    "anomaly": ("baseline", "trajectories", "seq", "seq_deviation"),
    "actions": _TSAM_ROWS,
}
_ADAPTER_ROWS = {"tsam", "tsam_no_text", "side_only", "tsam_side", "motion_side", "motion_tsam"}


def former_defaults(params: Path, name: str, manifest: Manifest, has_text: bool) -> dict[str, Any]:
    """The keys to write into the entry. One that the user has set, there or at the top of the file, is left alone."""
    document = read_yaml(params)
    own = {str(key): entry for key, entry in document["datasets"].items()}[name]
    given = merged({key: value for key, value in document.items() if key != "datasets"}, own)

    def section(key: str, **former: Any) -> dict[str, Any]:
        unset = {inner: value for inner, value in former.items() if inner not in (given.get(key) or {})}
        return {key: (own.get(key) or {}) | unset} if unset else {}

    keys: dict[str, Any] = {}
    is_whole = manifest.task == "anomaly" and (given.get("video") or {}).get("whole_frame")
    if not (own.get("crop") or own.get("resize") or is_whole):
        keys["crop"] = "centre"

    listed = [own["methods"]] if isinstance(own.get("methods"), str) else own.get("methods")
    rows = listed or _ROWS.get(manifest.task, ())
    if manifest.task == "actions":
        # `tsam.methods` used to narrow the rows, and those about text were dropped without a text tower.
        allowed = set((given.get("tsam") or {}).get("methods") or _TSAM_ROWS)
        allowed -= set() if has_text else {"tsam_no_text"}
        rows = [row for row in rows if row in allowed or row not in _TSAM_ROWS]
        keys |= section("clips", views=1) if _ADAPTER_ROWS.intersection(rows) else {}
    if (given.get("augment") or {}).get("schedules") == 0 and manifest.task == "images":
        rows = [row for row in rows if row not in _ROWS["images"][1:]]
    if manifest.task == "images" and set(rows) & set(_ROWS["images"][1:]):
        keys |= section("augment", schedules=4, steps=5)
    return keys | ({"methods": tuple(rows)} if rows and list(rows) != listed else {})
