"""Entering a dataset in params.yaml."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from framewake.backbones.spec import is_auto, parse_spec
from framewake.console import say
from framewake.errors import FramewakeError
from framewake.params import Medium, Task
from framewake.params.dataset import FIXED_MEDIA
from framewake.plan.resolve import DEMO_PREFIX, IMPORTED, MANIFEST, resolve_dataset
from framewake.plan.stores import frames_to_encode, missing_rows, wanted_stores
from framewake.plan.workspace import Workspace
from framewake.steps.scan import introduce


def add_dataset(
    workspace: Workspace,
    name: str,
    path: Path,
    task: Task,
    *,
    medium: Medium | None = None,
    backbones: list[str] | None = None,
    size: int | None = None,
    splits: Path | None = None,
    layout: str | None = None,
    int8: bool | None = None,
) -> None:
    """params.yaml changes only once the dataset and its backbones have passed every check."""
    known = workspace.params.datasets.get(name)
    if known and known.path == IMPORTED:
        raise FramewakeError(f"'{name}' holds imported features. Add the media under another name.")
    specs = [_spec(workspace, spec) for spec in backbones or () if not is_auto(spec)]
    former = known.backbone if known else ()
    was_auto = any(map(is_auto, former))  # typed into params.yaml
    written = str(path) if str(path).startswith(DEMO_PREFIX) else _path(workspace, path)
    is_new, has_moved = not known or known.task != task, not known or known.path not in (None, written)
    if task in FIXED_MEDIA and medium not in (None, FIXED_MEDIA[task]):
        raise FramewakeError(f"The task {task} takes {FIXED_MEDIA[task]}s. Leave out --medium, or change --task.")
    if was_auto and not specs:
        specs = [spec for spec in former if not is_auto(spec)]
    given: dict[str, Any] = {
        "task": task,
        "medium": medium,
        "path": written,
        "backbone": specs[0] if len(specs) == 1 else specs or None,
        "size": size,
        "splits": splits and _path(workspace, splits),
        "layout": layout,
        "int8": int8,
    }
    # What suited the former path or task is dropped.
    outdated = ["layout"] * has_moved + ["medium", "methods", "width"] * is_new if known else []
    entry = dict.fromkeys(outdated + ["backbone"] * was_auto)
    entry |= {key: value for key, value in given.items() if value is not None}
    if has_trial := any(map(is_auto, backbones or former)):
        from framewake.steps.trial import choose_backbone  # slow to import

        entry |= choose_backbone(workspace, name, entry, keeps_size=bool(size or (known and was_auto and known.size)))

    workspace.assume_dataset(name, entry)
    resolved = resolve_dataset(workspace, name)
    # The range of values is not written, as it has to widen for brighter files.
    entry |= {key: value for key, value in resolved.learned.items() if key != "value_range"}
    all_missing = [missing_rows(workspace, resolved, store) for store in wanted_stores(workspace, resolved)]
    workspace.save_dataset(name, entry)
    if has_trial:  # files that arrive before the run must not change the split that the trial went by
        resolved.manifest.save(workspace.manifests(name) / MANIFEST)

    introduce(resolved)
    frames, megabytes = frames_to_encode(all_missing), sum(missing.bytes for missing in all_missing) / 1e6
    verb = "Updated" if known else "Added"
    say(f"{verb} '{name}': {frames:,} frames to encode, {megabytes:,.1f} MB. Next: framewake run")


def _path(workspace: Workspace, path: Path) -> str:
    """Relative inside the workspace, so that a clone finds its own copy; absolute elsewhere."""
    absolute = Path(os.path.abspath(path.expanduser()))
    return workspace.relative(absolute) if absolute.is_relative_to(workspace.root) else str(absolute)


def _spec(workspace: Workspace, text: str) -> str:
    """A spec as typed in the current folder, rewritten for params.yaml."""
    spec = parse_spec(text, Path.cwd())
    return str(replace(spec, path=spec.path and Path(_path(workspace, spec.path))))
