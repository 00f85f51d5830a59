"""A dataset's final split, which keeps related files together.

The scan draws a split before any feature exists, and that split decides which files get augmented views. The extract
step then finds the related files, and saves what they change in features/<dataset>/split.json. All that follows reads
the split from here.
"""

from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path

from framewake.datasets import Manifest, Split
from framewake.datasets.draw import drawn_splits
from framewake.files import file_stamp, hash_value, read_derived, write_json
from framewake.plan.resolve import ResolvedDataset
from framewake.plan.workspace import Workspace
from framewake.tasks import task_of

_FILE = "split.json"
_VERSION = 1  # raise it when the same features would give other groups or folds


@dataclass(frozen=True)
class FinalSplit:
    """How the final split differs from the scan's."""

    key: str = ""  # of all that it was made from
    moved: dict[str, Split | None] = field(default_factory=dict)  # by id; None where `max_per_class` leaves it out
    groups: dict[str, str] = field(default_factory=dict)  # id -> the group that was found
    folds: dict[str, int] = field(default_factory=dict)  # id -> its fold, where the table is cross-validated
    leaked: list[str] = field(default_factory=list)  # ids in a given test split that are related to other splits' files
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    drawn: dict[str, Split] = field(default_factory=dict)  # as `Manifest.drawn`, so that new files move no others

    def applied_to(self, manifest: Manifest) -> Manifest:
        if not (self.moved or self.groups or self.notes or self.warnings):
            return manifest
        items = []
        for item in manifest.items:
            split, group = self.moved.get(item.id, item.split), self.groups.get(item.id, item.group)
            if split:
                items.append(
                    item if (split, group) == (item.split, item.group) else replace(item, split=split, group=group)
                )
        notes, warnings = (*manifest.notes, *self.notes), (*manifest.warnings, *self.warnings)
        return replace(manifest, items=tuple(items), notes=notes, warnings=warnings)

    def save(self, workspace: Workspace, name: str) -> None:
        write_json(workspace.features(name) / _FILE, vars(self))


def split_key(resolved: ResolvedDataset) -> str:
    """Related files are found by the first backbone, so that all backbones share one split."""
    dataset, pooled = resolved.dataset, next(iter(resolved.setups.values())).pooled
    settings, drawn = [dataset.split.model_dump(), dataset.max_per_class], drawn_splits(resolved.manifest, dataset)
    manifest = resolved.manifest
    return hash_value([_VERSION, manifest.items_hash, pooled.recipe.key, settings, drawn, *manifest.picked])


def last_split(workspace: Workspace, name: str) -> FinalSplit:
    """The saved one, even if it is out of date."""
    file = workspace.features(name) / _FILE
    return _loaded(file, file_stamp(file)) if file.is_file() else FinalSplit()


def final_split(workspace: Workspace, resolved: ResolvedDataset) -> FinalSplit:
    """Until the extract step has made it, it changes nothing."""
    saved = last_split(workspace, resolved.name)
    return saved if saved.key and saved.key == split_key(resolved) else FinalSplit()


def final_manifest(workspace: Workspace, resolved: ResolvedDataset) -> Manifest:
    return final_split(workspace, resolved).applied_to(resolved.manifest)


def awaits_split(workspace: Workspace, resolved: ResolvedDataset) -> bool:
    has_groups = task_of(resolved.dataset).groups_files and not resolved.manifest.awaits_labels
    return has_groups and not final_split(workspace, resolved).key


@lru_cache(maxsize=4)
def _loaded(file: Path, _stamp: str) -> FinalSplit:
    """A damaged file is made again."""
    values = read_derived(file)
    is_whole = isinstance(values, dict) and values.keys() == {each.name for each in fields(FinalSplit)}
    return FinalSplit(**values) if is_whole else FinalSplit()
