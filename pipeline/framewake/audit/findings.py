"""One dataset's audit. Each part is worked out when it is first asked for, and then kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from framewake.datasets import SPLITS, UNLABELLED, Item, Manifest
from framewake.files import hash_value, read_derived, write_cache
from framewake.store import FeatureSet
from framewake.vectors import unit_length

if TYPE_CHECKING:
    from framewake.audit.neighbours import Neighbours

VERSION = 2  # raise it when the same features would give other findings
_ORDER = (UNLABELLED, *SPLITS)
MAP_SAMPLE = 300
MOST_ITEMS_UNASKED = 200_000  # a run audits no larger dataset, as the search would take longer than the training


@dataclass(frozen=True)
class Pair:
    """Near-duplicates. `item` is in the later split."""

    item: Item
    other: Item
    similarity: float

    @property
    def crosses_splits(self) -> bool:
        return self._are_labelled and self.item.split != self.other.split

    @property
    def crosses_labels(self) -> bool:
        return self._are_labelled and self.item.label != self.other.label

    @property
    def _are_labelled(self) -> bool:
        return bool(self.item.label and self.other.label)

    def both(self, name: str) -> str:
        """As in `test,train`. It is empty for files with no labels."""
        return f"{getattr(self.item, name)},{getattr(self.other, name)}" if self.item.label else ""


@dataclass(frozen=True)
class Doubt:
    item: Item
    suggested: str
    score: float  # the probability that the label is wrong

    @property
    def is_doubtful(self) -> bool:
        return self.score > 0.5


@dataclass(frozen=True, eq=False)
class Audit:
    name: str
    backbone: str
    manifest: Manifest
    read_vectors: Callable[[], np.ndarray]  # `(n, C)`, in the order of the manifest
    read_frames: Callable[[int], np.ndarray] | None  # of one video, `(T, C)`
    cache: Path  # a folder of its own
    key: str  # of the items and their features
    read_tokens: Callable[[], FeatureSet] | None = None  # for tags, where the last block's are stored
    patch_means: dict[str, np.ndarray] = field(default_factory=dict)  # by hash; share it to read those only once

    @cached_property
    def pairs(self) -> list[Pair]:
        """The worst first: those that cross splits, then those that cross labels, each by similarity."""
        items, found = self.manifest.items, self._similar
        both = (sorted((items[n] for n in pair), key=lambda item: -_ORDER.index(item.split)) for pair in found["pairs"])
        pairs = [Pair(item, other, alike) for (item, other), alike in zip(both, found["similarity"], strict=True)]
        return sorted(pairs, key=lambda p: (not p.crosses_splits, not p.crosses_labels, -p.similarity, p.item.id))

    @cached_property
    def leaked(self) -> frozenset[str]:
        """The test files that have a near-duplicate in the training or validation data."""
        tested = {item.id for item in self.manifest.items if item.split == "test"}
        if len(tested) in (0, len(self.manifest.items)):
            return frozenset()
        similar = (pair.item.id for pair in self.pairs if pair.crosses_splits)
        return frozenset(tested & {*similar, *(name for same in self.manifest.duplicates for name in same)})

    @cached_property
    def outliers(self) -> list[tuple[Item, float]]:
        """Every item with its distance from its neighbours, as a multiple of the usual one. The farthest first."""
        return sorted(zip(self.manifest.items, self._similar["isolation"], strict=True), key=lambda found: -found[1])

    @cached_property
    def doubts(self) -> list[Doubt]:
        """Every labelled item, the most doubtful first. There is none with fewer than two classes."""
        rows = [row for row, item in enumerate(self.manifest.items) if item.label]
        items, classes = [self.manifest.items[row] for row in rows], self.manifest.classes()
        if self.manifest.awaits_labels or len(classes) < (1 if self.manifest.has_tags else 2):
            return []

        def of_tags() -> Mapping[str, np.ndarray]:
            from framewake.audit.tags import mean_patches, tag_doubts

            vectors = self._vectors[rows]
            if self.read_tokens:
                if new := [row for row, item in zip(rows, items, strict=True) if item.hash not in self.patch_means]:
                    self.patch_means.update(mean_patches(self.read_tokens().take(new)))
                vectors = np.hstack([vectors, [self.patch_means[item.hash] for item in items]])
            return dict(zip(("suggested", "odds"), tag_doubts(vectors, items, classes), strict=True))

        def of_classes() -> Mapping[str, np.ndarray]:
            from framewake.audit.labels import doubts
            from framewake.audit.neighbours import nearest

            number = {label: n for n, label in enumerate(classes)}
            labels = np.array([number[item.label] for item in items])
            vectors = self._vectors if len(rows) == len(self._vectors) else self._vectors[rows]
            neighbours = self._neighbours if vectors is self._vectors else nearest(vectors)
            return dict(zip(("suggested", "odds"), doubts(vectors, labels, neighbours.index), strict=True))

        found = self._kept("labels", of_tags if self.manifest.has_tags else of_classes)
        suggested = found["suggested"] if self.manifest.has_tags else [classes[n] for n in found["suggested"]]
        odds = np.array(found["odds"])
        scores = np.exp(-np.logaddexp(0, -odds)).tolist()
        order = np.argsort(-odds, kind="stable").tolist()
        return [Doubt(items[n], suggested[n], scores[n]) for n in order]

    @cached_property
    def map(self) -> list[tuple[Item, float, float]]:
        """A sample of the items in random order, each with its place between 0 and 1."""
        items = self.manifest.items
        rows = sorted(range(len(items)), key=lambda row: items[row].hash[::-1])[:MAP_SAMPLE]

        def compute() -> Mapping[str, np.ndarray]:
            from framewake.audit.feature_map import layout

            return {"points": layout(self._vectors[rows]).round(4)}

        key = hash_value([VERSION, sha256(self._vectors[rows].tobytes()).hexdigest()])  # a new label moves no point
        points = self._kept("map", compute, key)["points"]
        return [(items[row], x, y) for row, (x, y) in zip(rows, points, strict=False)]

    @cached_property
    def _vectors(self) -> np.ndarray:
        return unit_length(self.read_vectors())

    @cached_property
    def _similar(self) -> dict[str, Any]:
        def compute() -> Mapping[str, np.ndarray]:
            from framewake.audit.duplicates import isolation, move_alike, near_duplicates

            neighbours = self._neighbours
            pairs, similarity = near_duplicates(self._vectors, neighbours)
            if read := self.read_frames:
                alike = np.array([move_alike(read(first), read(second)) for first, second in pairs], bool)
                pairs, similarity = pairs[alike], similarity[alike]
            return {"pairs": pairs, "similarity": similarity.round(4), "isolation": isolation(neighbours).round(4)}

        return self._kept("duplicates", compute)

    @cached_property
    def _neighbours(self) -> "Neighbours":
        from framewake.audit.neighbours import nearest

        return nearest(self._vectors)

    def _kept(self, part: str, compute: Callable[[], Mapping[str, np.ndarray]], key: str = "") -> dict[str, Any]:
        file, key = self.cache / f"{part}.json", key or self.key
        found: dict[str, Any] = read_derived(file, {})
        if found.get("key") != key:
            found = {name: values.tolist() for name, values in compute().items()} | {"key": key}
            write_cache(file, found)
        return found
