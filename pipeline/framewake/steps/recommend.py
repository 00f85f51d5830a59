"""The methods and the sampling that `add` writes into a new entry. Defaults can so improve, and old entries stand."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from framewake.console import say
from framewake.errors import FramewakeError
from framewake.methods.registry import methods_for
from framewake.params import read_yaml
from framewake.params.file import merged
from framewake.plan.resolve import ResolvedDataset, resolve_dataset
from framewake.plan.workspace import PARAMS, Workspace
from framewake.tasks import task_of

_MEASURED_FILES = 9


def recommended_keys(workspace: Workspace, resolved: ResolvedDataset, entry: dict[str, Any]) -> dict[str, Any]:
    """The task's sampling, and then the methods that suit it. A key that the user has set is never among them."""
    name, document = resolved.name, read_yaml(workspace.root / PARAMS) or {}
    own = merged((document.get("datasets") or {}).get(name) or {}, entry) | entry
    own = {key: value for key, value in own.items() if value is not None}
    users = merged({key: value for key, value in document.items() if key != "datasets"}, own)

    backbones = list(resolved.backbones.values())
    keys = task_of(resolved.dataset).recommend(resolved.dataset, backbones, lambda: _usual_shape(workspace, resolved))
    if keys := _unset(keys, users):
        workspace.params, _ = workspace.with_dataset(name, entry | _beside(own, keys))
        resolved = resolve_dataset(workspace, name, resolved.manifest)

    chosen, left_out = [], dict[str, list[str]]()
    for method in methods_for(resolved.dataset.task).values():
        settings = [found for setup in resolved.setups.values() if (found := method.recommend(setup)) is not None]
        if settings:
            chosen.append(method.name)
            keys = merged(_unset(settings[0], users), keys)
        elif method.default and (reason := method.unsupported_reason(next(iter(resolved.setups.values())))):
            left_out.setdefault(reason, []).append(method.name)
    for reason, names in left_out.items():
        say(f"{name}: left out {', '.join(names)}: {reason}.")
    return _beside(own, keys | ({"methods": tuple(chosen)} if chosen and "methods" not in own else {}))


def _unset(keys: Mapping[str, Any], users: Mapping[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for key, value in keys.items():
        if isinstance(value, dict):
            kept |= {key: inner} if (inner := _unset(value, users.get(key) or {})) else {}
        elif key not in users:
            kept[key] = value
    return kept


def _beside(own: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """A section replaces the entry's own, so it must hold what that held."""
    return {key: merged(value, own.get(key, value)) for key, value in keys.items()}


def _usual_shape(workspace: Workspace, resolved: ResolvedDataset) -> tuple[int, int]:
    """The height and width of the file whose proportions are the median of a sample's."""
    from framewake.media import read_clip, read_image

    items, shapes = resolved.manifest.split("train")[:_MEASURED_FILES], []
    for path in (workspace.root / resolved.manifest.root / item.id for item in items):
        with suppress(FramewakeError):  # extraction reports it
            shapes.append((read_image(path) if resolved.dataset.has_stills else read_clip(path, 1)[0]).shape[:2])
    height, width = sorted(shapes, key=lambda shape: shape[1] / shape[0])[len(shapes) // 2] if shapes else (224, 224)
    return height, width
