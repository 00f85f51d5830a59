"""Items joined with their stores: the one object that methods, the audit and notebooks read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from framewake.datasets import Item, Split
from framewake.recipe import FeatureRequest
from framewake.store.jobs import row_key, text_key
from framewake.store.masks import MaskFolder
from framewake.store.reader import FeatureStore
from framewake.store.schema import table_of

Batch = Mapping[str, np.ndarray]  # arrays by the names of their needs, with one leading axis of items or frames

_BATCH_BYTES, _MOST_ROWS = 32 << 20, 1024


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """Some items of one dataset, and their arrays by name. Nothing is read until it is asked for."""

    name: str
    items: Sequence[Item]
    needs: Mapping[str, FeatureRequest]
    stores: Mapping[str, FeatureStore]  # by the same names
    descriptions: Mapping[str, list[str]] = field(default_factory=dict)  # label -> its texts in the need `text`
    masks: MaskFolder = MaskFolder(Path())  # noqa: RUF009 (it is frozen)

    def __len__(self) -> int:
        return len(self.items)

    def split(self, name: Split) -> "FeatureSet":
        """In an order that does not depend on file names. It holds no description of another split's classes."""
        items = sorted((item for item in self.items if item.split == name), key=lambda item: (item.hash, item.label))
        labels = {item.label for item in items}
        descriptions = {label: texts for label, texts in self.descriptions.items() if label in labels}
        return replace(self, items=items, descriptions=descriptions)

    def take(self, rows: Iterable[int]) -> "FeatureSet":
        return replace(self, items=[self.items[row] for row in rows])

    @cached_property
    def classes(self) -> list[str]:
        return sorted({item.label for item in self.items})

    def targets(self, classes: Sequence[str]) -> np.ndarray:
        """Each item's place among `classes`, `(n,)`; -1 where its label is not one of them."""
        place = {label: n for n, label in enumerate(classes)}
        return np.array([place.get(item.label, -1) for item in self.items], np.int64)

    @property
    def inputs(self) -> list[str]:
        """The names of the arrays that a model predicts from."""
        return [name for name, need in self.needs.items() if need.is_input]

    def shape(self, name: str) -> tuple[int, ...]:
        """The shape of one row."""
        need = self.needs[name]
        return table_of(need.recipe).value_arrays[need.array].shape

    def read(self, name: str, rows: Iterable[int] | None = None, views: Iterable[int] | None = None) -> np.ndarray:
        """One row for each of these images or clips, by default all. `views` picks each one's schedule or view."""
        keys = [item.hash for item in self.items] if rows is None else [self.items[row].hash for row in rows]
        if table_of(self.needs[name].recipe).has_views:
            chosen = [0] * len(keys) if views is None else views
            keys = [row_key(key, int(view)) for key, view in zip(keys, chosen, strict=True)]
        return self.stores[name].read(self.needs[name].array, keys)

    def batches(self, names: Sequence[str] | None = None, size: int | None = None) -> Iterator[Batch]:
        """The images or clips in order, in batches of bounded size. By default they hold the `inputs`."""
        names = self.inputs if names is None else names
        size = size or self._rows_at_once(names)
        for start in range(0, len(self), size):
            yield {name: self.read(name, range(start, min(start + size, len(self)))) for name in names}

    def clip_times(self, name: str) -> np.ndarray:
        """The seconds of each clip's frames, `(n, frames)`."""
        return self.stores[name].read("time", [row_key(item.hash, 0) for item in self.items])

    def length(self, row: int, name: str = "features") -> int:
        """The stored frames of a video that has a row for each."""
        return self.stores[name].length(self.items[row].hash)

    def timestamps(self, row: int, name: str = "features") -> dict[str, np.ndarray]:
        """`frame` and `time` of that video's stored frames."""
        return {array: self.stores[name].read_frames(array, self.items[row].hash) for array in ("frame", "time")}

    def frames(self, row: int, name: str, positions: np.ndarray | None = None) -> np.ndarray:
        """These of that video's stored frames, by default all."""
        return self.stores[name].read_frames(self.needs[name].array, self.items[row].hash, positions)

    def pieces(self, row: int, names: Sequence[str] | None = None) -> Iterator[Batch]:
        """That video's stored frames in order, in batches of bounded size. They are the frames of the first array."""
        names = self.inputs if names is None else names
        size, timestamps = self._rows_at_once(names), self.timestamps(row, names[0])
        positions = {name: np.searchsorted(self.timestamps(row, name)["frame"], timestamps["frame"]) for name in names}
        for start in range(0, len(timestamps["frame"]), size):
            piece = {name: self.frames(row, name, positions[name][start : start + size]) for name in names}
            yield piece | {name: values[start : start + size] for name, values in timestamps.items()}

    def vectors(self, name: str = "features") -> np.ndarray:
        """One pooled vector for each item, `(n, C)`. A video's is the mean of its frames."""
        vectors = np.empty((len(self), self.shape(name)[-1]), np.float32)
        if self.needs[name].recipe.has_frame_rows:
            for row in range(len(self)):
                total = sum(piece[name].sum(axis=0, dtype=np.float64) for piece in self.pieces(row, [name]))
                vectors[row] = total / self.length(row, name)
            return vectors
        done = 0
        for batch in self.batches([name]):
            values = batch[name]
            vectors[done : done + len(values)] = values if values.ndim == 2 else values.mean(axis=1)
            done += len(values)
        return vectors

    def frame_vectors(self, row: int, name: str = "features") -> tuple[np.ndarray, np.ndarray]:
        """One video's or clip's stored frames `(T, C)`, and their seconds `(T,)`."""
        if self.needs[name].recipe.has_frame_rows:
            return self.frames(row, name), self.timestamps(row, name)["time"]
        return self.read(name, [row])[0], self.take([row]).clip_times(name)[0]

    def class_texts(self, label: str) -> np.ndarray:
        """The features of a class's descriptions, `(texts, C)`."""
        return self.stores["text"].read("features", [text_key(text) for text in self.descriptions[label]])

    def _rows_at_once(self, names: Sequence[str]) -> int:
        row_bytes = 4 * sum(int(np.prod(self.shape(name))) for name in names)
        return min(max(_BATCH_BYTES // row_bytes, 1), _MOST_ROWS)
