"""What `--backbone auto` tries, on which files, and what that costs."""

from collections import Counter
from collections.abc import Sequence
from math import inf
from pathlib import Path

from framewake.datasets import Item, Split
from framewake.files import hash_value, read_derived
from framewake.params import DatasetParams
from framewake.params.dataset import DEFAULT_BACKBONE
from framewake.plan.resolve import DEMO_PREFIX, ResolvedDataset, trial_command
from framewake.plan.split import last_split
from framewake.plan.workspace import Workspace
from framewake.recipe import BackboneInfo
from framewake.tasks import task_of

# Each is a spec and a size, where that is not the usual one. docs/backbones.md has their licences.
CANDIDATES = (
    (DEFAULT_BACKBONE, 112),
    (DEFAULT_BACKBONE, None),
    ("hf:google/siglip-base-patch16-224", None),
    ("hf:google/vit-base-patch16-224", None),
)
VIDEO_FRAMES = 4  # of a video that has a row for each frame
_DEFAULT_WORK, _CANDIDATES_WORK = 4.55e8, 3.35e9  # the default's `work`, and that of all
_MOST_FILES = {"image": 800, "video": 400}
_LEAST_FILES = 16
_FILES_IN_TURN = 4  # of one class. With fewer, a sample of many classes would leave a probe nothing to learn from


def work(info: BackboneInfo) -> float:
    """In proportion to the arithmetic of a frame. Unlike a timing, it puts backbones in the same order every time."""
    return sum(tokens * width**2 for tokens, width in info.token_shapes[1:]) if info.is_vit else inf


def sample(workspace: Workspace, resolved: ResolvedDataset, splits: Sequence[Split]) -> list[Item]:
    """Files of these splits, in an order whose every beginning is spread over classes and groups."""
    task, items = task_of(resolved.dataset), resolved.manifest.items
    moved = last_split(workspace, resolved.name).moved
    barred = {item.hash for item in items if item.split not in splits or moved.get(item.id, item.split) not in splits}
    usable = sorted({item.hash: item for item in items if item.hash not in barred}.items())
    in_group = _ranks([(task.trial_labels(item), item.group or content) for content, item in usable])
    spread = [item for _, (_, item) in sorted(zip(in_group, usable, strict=True))]
    labels = [task.trial_labels(item) for item in spread]
    shuffled = {label: hash_value(label) for label in set(labels)}
    turns = [
        (rank // _FILES_IN_TURN, shuffled[label], rank) for rank, label in zip(_ranks(labels), labels, strict=True)
    ]
    return [item for _, item in sorted(zip(turns, spread, strict=True))][: _MOST_FILES[task.medium]]


def _ranks(keys: Sequence[object]) -> list[int]:
    """For each key, how often it came before."""
    seen, ranks = Counter[object](), []
    for key in keys:
        ranks.append(seen[key])
        seen[key] += 1
    return ranks


def can_rank(dataset: DatasetParams, items: Sequence[Item]) -> bool:
    """Whether two kinds of training file can each be learned from some files and tested on unrelated ones."""
    task = task_of(dataset)
    groups = {(task.trial_labels(item), item.group or item.hash) for item in items if item.split == "train"}
    sizes = Counter(labels for labels, _ in groups)
    return len(items) >= _LEAST_FILES and sum(size > 1 for size in sizes.values()) > 1


def speed_file(workspace: Workspace, info: BackboneInfo) -> Path:
    """It holds the seconds that a frame took when this machine last encoded with this backbone."""
    return workspace.state / "speeds" / f"{hash_value(info.model_dump(mode='json'))}.json"


def encoding_time(workspace: Workspace, info: BackboneInfo, frames: float) -> str:
    """Empty where this machine has not timed the backbone."""
    if (speed := read_derived(speed_file(workspace, info))) is None:
        return ""
    seconds = frames * speed
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def trial_advice(workspace: Workspace, resolved: ResolvedDataset) -> str:
    """A line for a dataset whose backbone nobody has chosen; empty where a trial would not help."""
    dataset, path = resolved.dataset, resolved.dataset.path or ""
    if "backbone" in resolved.entry.model_fields_set or path.startswith(DEMO_PREFIX):
        return ""
    if not can_rank(dataset, items := sample(workspace, resolved, ("train", "val"))):
        return ""
    recipe = resolved.setups[DEFAULT_BACKBONE].pooled.recipe
    frames = len(items) * (VIDEO_FRAMES if recipe.has_frame_rows else getattr(recipe.sampling, "frames", 1))
    time = encoding_time(
        workspace, recipe.backbone, frames * _CANDIDATES_WORK / min(work(recipe.backbone), _DEFAULT_WORK)
    )
    cost = time or f"{frames:,} frames with each"
    return (
        f"Another backbone may score higher. Trying some on {len(items):,} files takes up to {cost}, "
        f"and 1.2 GB of downloads: {trial_command(workspace, resolved.name)}"
    )
