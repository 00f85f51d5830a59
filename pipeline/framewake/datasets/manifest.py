"""The list of a dataset's files, with their labels and splits."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from json.encoder import encode_basestring_ascii as quoted
from operator import attrgetter
from pathlib import Path
from sys import intern
from typing import Any, Literal, get_args

from framewake.datasets.collector import collector_paused
from framewake.datasets.tags import classes_in
from framewake.errors import FramewakeError
from framewake.files import HASH_LENGTH, write_json
from framewake.params import Task
from framewake.params.dataset import FIXED_MEDIA, TAGGED, Medium

Split = Literal["train", "val", "test", "unlabelled"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
UNLABELLED: Split = "unlabelled"  # of items that have no label yet: they are encoded, but neither train nor test
NORMAL = "normal"  # the label of items with no anomaly
FORMAT_VERSION = 3


@dataclass(frozen=True)
class Item:
    """One image, video or folder of frames."""

    id: str  # the path from the dataset's root, with forward slashes
    hash: str  # of the content; store rows and drawn splits are keyed by it
    label: str  # empty for an unlabelled item
    split: Split
    group: str = ""  # items that share a source stay on one side of a drawn split
    scenario: str = ""
    subset: str = ""  # each subset trains a head of its own (the stages of SoyAging)
    intervals: tuple[tuple[int, int], ...] = ()  # anomalous frames, 1-based and inclusive
    frames: int = 0  # the length of an anomaly video, and 1 for an anomaly still; 0 for other items
    mask: str = ""  # from the root: a picture, a TIFF with a page for each frame, or a folder of as many pictures
    mask_hash: str = ""


_DESCRIBING = [each.name for each in fields(Item) if each.name not in ("id", "hash")]


@lru_cache(maxsize=1 << 16)
def _json_around_names(described: tuple[object, ...]) -> list[str]:
    """An item's JSON before and after its hash and id. The fields of a mask are left out where there is none."""
    values = {name: value for name, value in zip(_DESCRIBING, described, strict=True) if value or "mask" not in name}
    return json.dumps(values | {"hash": "", "id": ""}, sort_keys=True).split('"hash": "", "id": ""')


def _item_or_mapping(values: dict[str, Any]) -> Any:
    """Items are made as the file is parsed, and share their few labels and splits, which halves the memory."""
    if not ("hash" in values and "id" in values and "split" in values):
        return values
    values["label"], values["split"] = intern(values.get("label", "")), intern(values["split"])
    if "intervals" in values:
        values["intervals"] = tuple(map(tuple, values["intervals"]))
    return Item(**values)


@dataclass(frozen=True)
class Manifest:
    """What a scan found. It is saved, and serves in place of the media where those are absent."""

    task: Task
    root: str  # the folder that ids start from: absolute, or relative to the workspace
    items: tuple[Item, ...]  # sorted by id
    layout: str = ""
    benchmark: str = ""  # which of the papers' datasets this is, if any
    official: bool = False  # it is that benchmark, complete and in its published split
    notes: tuple[str, ...] = ()  # what was recognised, drawn or missing, for the user to read
    warnings: tuple[str, ...] = ()
    skipped: dict[str, str] = field(default_factory=dict)  # id -> reason; these are not among the items
    duplicates: tuple[tuple[str, ...], ...] = ()  # ids that share their content across splits
    drawn: dict[str, Split] = field(default_factory=dict)  # every split ever drawn, so that none moves
    empty_classes: tuple[str, ...] = ()  # classes that have a folder or rows, but no usable file; an error
    undecodable: dict[str, str] = field(default_factory=dict)  # hash -> reason, so that no scan decodes it again
    former_labels: dict[str, str] = field(default_factory=dict)  # id -> the label that labels/<dataset>.csv replaced
    medium: Medium = "video"  # always `image` for the task `images`
    picked: tuple[str, ...] = ()  # ids that were chosen for labelling among unlabelled files, and not by chance

    def __post_init__(self) -> None:
        object.__setattr__(self, "medium", FIXED_MEDIA.get(self.task, self.medium))

    def split(self, name: Split) -> list[Item]:
        """A split's items, in an order that does not depend on file names."""
        return sorted((item for item in self.items if item.split == name), key=lambda item: (item.hash, item.label))

    def classes(self, split: Split | None = None) -> list[str]:
        labels = {item.label for item in self.items if split in (None, item.split)}
        return sorted({name for label in labels for name in classes_in(self.task, label)})

    @property
    def has_tags(self) -> bool:
        return self.task in TAGGED

    @cached_property
    def awaits_labels(self) -> bool:
        """Whether files are still unlabelled, and the others are too few to train and test two classes, or a tag."""
        labels = [item.label for item in self.items if item.split != UNLABELLED]
        if len(labels) == len(self.items):
            return False
        sizes = Counter(name for label in labels for name in classes_in(self.task, label)).values()
        if self.has_tags:
            return not any(1 < size < len(labels) - 1 for size in sizes)
        return sum(size > 1 for size in sizes) < 2

    @cached_property
    def items_hash(self) -> str:
        """Of all that the items say: `hash_value` of their fields, without holding a million of them as text."""
        digest, others = hashlib.sha256(b"["), attrgetter(*_DESCRIBING)
        for n, item in enumerate(self.items):
            before, after = _json_around_names(others(item))
            digest.update(f'{", " if n else ""}{before}"hash": "{item.hash}", "id": {quoted(item.id)}{after}'.encode())
        digest.update(b"]")
        return digest.hexdigest()[:HASH_LENGTH]

    def about(self) -> dict[str, Any]:
        """Every field but the items."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "items"}

    def save(self, path: Path) -> None:
        items = [{key: value for key, value in vars(item).items() if value} for item in self.items]
        write_json(path, self.about() | {"items": items, "format_version": FORMAT_VERSION})

    @classmethod
    @collector_paused()
    def load(cls, path: Path) -> "Manifest":
        try:
            values = json.loads(path.read_text("utf-8"), object_hook=_item_or_mapping)
            if values.pop("format_version") > FORMAT_VERSION:
                raise FramewakeError(f"{path} was written by a newer framewake. Upgrade framewake to read it.")
            values["duplicates"] = tuple(map(tuple, values["duplicates"]))
            values["picked"] = tuple(values.get("picked", ()))
            values["drawn"] = {key: intern(split) for key, split in values["drawn"].items()}
            values |= {key: dict(values[key]) for key in ("skipped", "undecodable")}
            values |= {key: tuple(values[key]) for key in ("items", "notes", "warnings", "empty_classes")}
            manifest = cls(**values)
            splits = {item.split for item in manifest.items}.union(manifest.drawn.values())
            if unknown := splits.difference(get_args(Split)):
                raise ValueError(f"there is no split {unknown.pop()}")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FramewakeError(
                f"{path} is damaged. It records the dataset's split, so it is not rebuilt unasked. Restore it from a "
                "backup or with `dvc checkout --force`. Or delete it to scan anew: features are kept, but a drawn "
                "split may change if files were added or removed since it was first drawn."
            ) from error
        return manifest
