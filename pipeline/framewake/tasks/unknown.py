"""Telling a file that is unlike the labelled ones, from its pooled feature."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from framewake.runtime.thresholds import threshold_at
from framewake.runtime.unfamiliar import KEPT_SHARE, LEVELS, Limits, clearly_more
from framewake.store import FeatureSet
from framewake.store.runs import Score
from framewake.vectors import unit_length

if TYPE_CHECKING:
    from torch import Tensor

_MOST_EXAMPLES, _MOST_HELD_OUT = 2048, 1024


@dataclass(frozen=True)
class UnknownGate(Limits):
    """A file is strange where it lies far from every labelled example, and hardly nearer to one class than to the next.

    It does not use the classifier, whose confidence tells little: a linear head is surest far from its data.
    """

    examples: np.ndarray  # (n, C) float16, of unit length
    labels: np.ndarray  # (n,)
    centre: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))  # a saved gate may subtract a mean

    @classmethod
    def fit(cls, train: FeatureSet, val: FeatureSet) -> "UnknownGate":
        """From a bounded sample of both splits. `val` may be empty."""
        data = replace(train, items=[*train.items, *(item for item in val.items if item.label in train.classes)])
        targets = data.targets(train.classes)
        order = np.argsort(targets, kind="stable")
        place_in_class = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
        examples = order[np.argsort(place_in_class, kind="stable")[: max(_MOST_EXAMPLES, len(train.classes))]]
        # The examples take the classes in turn. The threshold also needs files that are as common as new ones will be.
        common = np.linspace(0, len(data) - 1, min(len(data), _MOST_HELD_OUT)).round().astype(np.int64)
        rows = np.union1d(examples, common)
        sample = data.take(rows)
        groups = np.array([item.group or item.hash for item in sample.items])
        return cls.of(sample.vectors(), targets[rows], groups, np.isin(rows, common), rows >= len(train))

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        labels: Sequence[str] | np.ndarray,
        groups: np.ndarray,
        measured: np.ndarray | bool = True,
        is_validation: np.ndarray | bool = False,
    ) -> "UnknownGate":
        """The threshold comes from the `measured` files, each compared with the examples outside its own group."""
        labels, groups = (np.unique(each, return_inverse=True)[1] for each in (np.asarray(labels), groups))
        gate = cls(unit_length(vectors).astype(np.float16), labels, threshold=np.zeros(()))
        # A class of one group has no file to show how near a new one comes.
        measured = np.broadcast_to(measured, labels.shape)
        comparable = measured & (np.bincount(np.unique([labels, groups], axis=1)[0])[labels] > 1)
        rows = np.flatnonzero(comparable if comparable.any() else measured)
        scores = gate.strangeness(vectors[rows], (groups[rows, None] == groups) & (groups.max() > 0))
        # Where the training files have near-copies that share no group, only the validation files are like new ones.
        validated = scores[np.broadcast_to(is_validation, labels.shape)[rows]]
        if clearly_more(int((validated > np.median(scores)).sum()), len(validated), 0.5):
            scores = validated
        return replace(gate, threshold=np.asarray(threshold_at(scores, 1 - KEPT_SHARE)), held_out=np.sort(scores))

    def strangeness(self, features: np.ndarray, hidden: np.ndarray | bool = False) -> np.ndarray:
        """`(n, C)` → `(n,)`: log distance to the nearest example + log of its ratio to the next class's distance.

        `hidden` `(n, examples)` marks the examples that a file is not compared with.
        """
        cosines = unit_length(unit_length(features) - self.centre) @ self.examples.T.astype(np.float32)
        distances = np.where(hidden, np.inf, np.maximum(1 - cosines, 1e-6))
        nearest = distances.min(axis=1)
        rival = np.where(self.labels == self.labels[distances.argmin(axis=1), None], np.inf, distances).min(axis=1)
        return np.asarray(2 * np.log(nearest) - np.log(np.where(np.isfinite(rival), rival, nearest)))

    def forward(self, features: "Tensor") -> dict[str, "Tensor"]:
        """The same in torch operations, for ONNX."""
        import torch
        from torch.nn.functional import normalize

        unit, labels = normalize(normalize(features) - features.new_tensor(self.centre)), torch.tensor(self.labels)
        distances = (1 - unit @ features.new_tensor(self.examples.T.astype(np.float32))).clamp(min=1e-6)
        nearest, place = distances.min(dim=1)
        rival = distances.masked_fill(labels == labels[place][:, None], 3).amin(dim=1)  # no distance is over 2
        strangeness = 2 * nearest.log() - rival.where(rival < 3, nearest).log()
        return {"unfamiliar": (strangeness > float(self.threshold)).long(), "strangeness": strangeness}

    def of_file(self, values: np.ndarray) -> float:
        """From the feature of one picture `(1, C)`, or of one clip `(1, frames, C)`."""
        return float(self.strangeness(values.reshape(-1, values.shape[-1]).mean(axis=0, keepdims=True))[0])

    def scores(self, test: FeatureSet) -> list[Score]:
        """How far the test files lie, which `predict` compares a batch of new files with."""
        rows, found = range(len(test)), []
        parts = (test.take(rows[start : start + _MOST_HELD_OUT]) for start in rows[::_MOST_HELD_OUT])
        strangeness = np.concatenate([self.strangeness(part.vectors()) for part in parts])
        for metric, limit in self.by_metric().items():
            note = f"further from the training data than {LEVELS[metric]:.0%} of its own files"
            found.append(Score(metric, 100 * (strangeness > limit).mean(), 1, len(test), note=note, headline=False))
        return found
