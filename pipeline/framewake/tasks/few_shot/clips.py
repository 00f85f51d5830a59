"""The clips of one split, streamed from the store."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from math import prod
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from framewake.console import progress
from framewake.datasets.manifest import Split
from framewake.store import FeatureSet
from framewake.tasks.few_shot.episodes import Episodes, draw_episodes
from framewake.tasks.few_shot.model import Embedded, Embedder, FewShotModel, class_text

_BATCH_TOKENS = {"cpu": 4096, "mps": 16_384, "cuda": 65_536}  # in one pass without gradient
_MOST_CLIPS = 512
_KEPT_BYTES = 2**27  # of each split that is read again and again
Request = TypeVar("Request")
Result = TypeVar("Result")


class Clips:
    """Only a fixed amount of tokens is held in memory, so the store may be of any size."""

    def __init__(self, data: FeatureSet, split: Split, *, at_least: int = 1, at_most: int | None = None) -> None:
        """Classes with under `at_least` clips are left out, and the others are cut to `at_most`."""
        self.split = split
        self._kept: dict[tuple[str, tuple[int, int]], np.ndarray] = {}
        self._room = 0 if split == "test" else _KEPT_BYTES
        sizes = Counter(item.label for item in data.items)
        taken: Counter[str] = Counter()
        rows = []
        for row, item in enumerate(data.items):
            if sizes[item.label] >= at_least and taken[item.label] != at_most:
                rows.append(row)
                taken[item.label] += 1
        self.data = data.take(rows)
        self.items = self.data.items
        self.classes = sorted(taken)
        self.smallest_class = min(taken.values(), default=0)
        self.labels = self.data.targets(self.classes)

    def __len__(self) -> int:
        return len(self.items)

    def episodes(self, n_way: int, n_shot: int, n_episodes: int, generator: np.random.Generator) -> Episodes:
        labels = [item.label for item in self.items]
        return draw_episodes(labels, n_way=n_way, n_shot=n_shot, n_episodes=n_episodes, generator=generator)

    @cached_property
    def text(self) -> Tensor:
        """Each class's unit text, `(classes, C)`."""
        return torch.stack([class_text(self.data.class_texts(label)) for label in self.classes])

    def embedded(self, frames: Tensor, model: FewShotModel) -> Embedded:
        """The split as a model sees it, given one direction of what `encode` gave."""
        return Embedded(frames, self.labels, self.text.to(frames.device) if model.uses_text else None)

    def read(self, arrays: Sequence[str], rows: Iterable[int], views: Iterable[int]) -> dict[str, np.ndarray]:
        keys = [(int(row), int(view)) for row, view in zip(rows, views, strict=True)]
        return {name: self._read(name, keys) for name in arrays}

    def _read(self, name: str, keys: Sequence[tuple[int, int]]) -> np.ndarray:
        """The first rows to be read are kept. Episodes are uniform, so evicting them for others would gain nothing."""
        missing = [key for key in keys if (name, key) not in self._kept]
        values: np.ndarray = self.data.read(name, *zip(*missing, strict=True)) if missing else np.empty(0)
        fresh = dict(zip(missing, values, strict=True))
        if values.nbytes <= self._room:
            self._room -= values.nbytes
            self._kept.update(((name, key), row) for key, row in fresh.items())
        elif len(missing) == len(keys):
            return values
        return np.stack([fresh[key] if key in fresh else self._kept[name, key] for key in keys])

    @torch.no_grad()
    def encode(self, model: Embedder, and_reversed: bool = False) -> Tensor:
        """Each clip's centred view, embedded: `(directions, clips, ...)`, in one pass over the store."""
        reads = model.reads
        clip_tokens = max(prod(self.data.shape(name)[:-1]) for name in reads)
        size = min(max(_BATCH_TOKENS[model.device.type] // clip_tokens, 1), _MOST_CLIPS)
        batches = [range(start, min(start + size, len(self))) for start in range(0, len(self), size)]
        encoded = []
        with progress(f"{self.data.name}: embedding {self.split} clips", len(self), "clips") as advance:
            for arrays in read_ahead(lambda rows: self.read(reads, rows, [0] * len(rows)), batches):
                frames = model.embed(on_device(arrays, model.device), and_reversed)
                encoded.append(frames.unflatten(0, (1 + and_reversed, -1)))
                advance(encoded[-1].shape[1])
        return torch.cat(encoded, 1)


def on_device(arrays: Mapping[str, np.ndarray], device: torch.device) -> dict[str, Tensor]:
    tensors = {name: torch.from_numpy(value) for name, value in arrays.items()}
    if device.type == "cpu":
        return tensors
    return {name: value.pin_memory().to(device, non_blocking=True) for name, value in tensors.items()}


def read_ahead(read: Callable[[Request], Result], requests: Iterable[Request]) -> Iterator[Result]:
    """`map`, with the next result being read while the caller computes on the present one."""
    with ThreadPoolExecutor(1) as pool:
        waiting = None
        for request in requests:
            ready, waiting = waiting, pool.submit(read, request)
            if ready is not None:
                yield ready.result()
        if waiting is not None:
            yield waiting.result()
