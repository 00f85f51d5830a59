"""Telling a file that is unlike the labelled ones, from its pooled feature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from framewake.errors import FramewakeError
from framewake.store import FeatureSet
from framewake.store.runs import Score
from framewake.tasks.answers import Options, Row
from framewake.tasks.thresholds import threshold_at
from framewake.vectors import unit_length

KEPT_SHARE = 0.95  # of new files of the known classes
_LEVELS = {"distant": 0.75, "unfamiliar": KEPT_SHARE}  # two metrics, each with the share of known files under its limit
_MOST_EXAMPLES, _MOST_HELD_OUT = 2048, 1024
_LEAST_EXCESS, _CHANCE = 0.2, 0.001  # a share is clearly larger where it is so much more, and luck is as unlikely


@dataclass(frozen=True)
class UnknownGate:
    """A file is strange where it lies far from every labelled example, and hardly nearer to one class than to the next.

    It does not use the classifier, whose confidence tells little: a linear head is surest far from its data.
    """

    examples: np.ndarray  # (n, C) float16, of unit length
    labels: np.ndarray  # (n,)
    threshold: np.ndarray  # (), which keeps KEPT_SHARE
    held_out: np.ndarray = field(default_factory=lambda: np.empty(0))  # the strangeness of known files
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
        gate = cls(unit_length(vectors).astype(np.float16), labels, np.zeros(()))
        # A class of one group has no file to show how near a new one comes.
        measured = np.broadcast_to(measured, labels.shape)
        comparable = measured & (np.bincount(np.unique([labels, groups], axis=1)[0])[labels] > 1)
        rows = np.flatnonzero(comparable if comparable.any() else measured)
        scores = gate.strangeness(vectors[rows], (groups[rows, None] == groups) & (groups.max() > 0))
        # Where the training files have near-copies that share no group, only the validation files are like new ones.
        validated = scores[np.broadcast_to(is_validation, labels.shape)[rows]]
        if _clearly_more(validated > np.median(scores), 0.5):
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

    def limit(self, keep: float) -> float:
        """The strangeness that this share of new known files stays under."""
        return float(self.threshold) if keep == KEPT_SHARE else threshold_at(self.held_out, 1 - keep)

    def beyond(self, strangeness: np.ndarray) -> dict[str, np.ndarray]:
        """For each metric, whether each file lies past its limit."""
        levels = _LEVELS if len(self.held_out) else {"unfamiliar": KEPT_SHARE}
        return {metric: strangeness > self.limit(keep) for metric, keep in levels.items()}

    def scores(self, test: FeatureSet) -> list[Score]:
        """How far the test files lie, which `predict` compares a batch of new files with."""
        parts = (
            test.take(range(start, min(start + _MOST_HELD_OUT, len(test))))
            for start in range(0, len(test), _MOST_HELD_OUT)
        )
        found = self.beyond(np.concatenate([self.strangeness(part.vectors()) for part in parts]))
        notes = {
            name: f"further from the training data than {keep:.0%} of its own files" for name, keep in _LEVELS.items()
        }
        return [
            Score(name, 100 * far.mean(), 1, len(test), note=notes[name], headline=False) for name, far in found.items()
        ]


class Screening:
    """The gate at work on one batch of new files. A run that was saved with no gate leaves `unfamiliar` empty."""

    def __init__(self, gate: UnknownGate | None, options: Options) -> None:
        keep = KEPT_SHARE if options.keep is None else options.keep
        if not 0 < keep < 1:
            raise FramewakeError(f"--keep is a share between 0 and 1, and not {keep:g}. For 90%, give 0.9.")
        if (options.unknown and not gate) or (keep != KEPT_SHARE and not (gate and len(gate.held_out))):
            raise FramewakeError(
                f"This run lacks the distances that --{'unknown' if keep == KEPT_SHARE else 'keep'} needs. "
                "Train it again with `framewake run`."
            )
        self._gate, self._declines, self._seen = gate, options.unknown, list[float]()
        self._limit = gate.limit(keep) if gate else np.inf

    def declines(self, features: np.ndarray) -> bool:
        """Whether `--unknown` takes the label from one file `(1, C)` or one clip `(1, frames, C)`."""
        return self._declines and self._strangeness(features) > self._limit

    def rows(self, rows: list[Row], features: np.ndarray) -> list[Row]:
        """One file's rows with the column `unfamiliar`."""
        if not self._gate:
            return [row | {"unfamiliar": None} for row in rows]
        self._seen.append(self._strangeness(features))
        if (is_unfamiliar := self._seen[-1] > self._limit) and self._declines:
            rows = [rows[0] | {"label": ""}]
        return [row | {"unfamiliar": int(is_unfamiliar)} for row in rows]

    def remark(self, tested: Mapping[str, float]) -> str:
        """A warning about the files so far. `tested` has the run's scores by metric."""
        if not self._gate:
            return (
                "This run cannot tell unfamiliar files, so that column is empty. Train it again with `framewake run`."
            )
        for metric, far in reversed(self._gate.beyond(np.array(self._seen)).items()):
            usual = tested.get(metric, 100 - 100 * _LEVELS[metric]) / 100
            if _clearly_more(far, max(usual, 1 - _LEVELS[metric])):
                return (
                    f"These files lie further from the training data than the test files did: {far.mean():.0%} of them "
                    f"are {metric}, against {usual:.0%}. The table's score will not hold for them. Label some and "
                    "use `framewake evaluate`, or add them to the dataset."
                )
        return ""

    def _strangeness(self, features: np.ndarray) -> float:
        assert self._gate
        return float(self._gate.strangeness(features.reshape(-1, features.shape[-1]).mean(axis=0, keepdims=True))[0])


def _clearly_more(marked: np.ndarray, share: float) -> bool:
    """Whether the marked files are clearly more than this share of all."""
    from scipy.special import bdtrc  # planning imports this module

    count = int(marked.sum())
    return count > (share + _LEAST_EXCESS) * len(marked) and bool(bdtrc(count - 1, len(marked), share) < _CHANCE)
