"""Finding related files from their features: frames or clips of one recording, bursts, and altered copies.

Related files share more than their class does. So each class's mean is subtracted, and two files of a class are linked
where what is left is more alike than files of different classes get to be. Near-duplicates are linked whatever their
labels. Every limit is measured on the dataset itself, so that no number belongs to one backbone.

The rule reads labels. It may place files in splits, and must never choose a model.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from framewake.audit.duplicates import near_duplicates
from framewake.audit.neighbours import nearest, rows_of_each
from framewake.datasets.tags import rarest_tags
from framewake.vectors import unit_length

# Squared distances, as shares of the usual one between two files of a class.
_COPY = 0.12  # two files as near as this are linked, whatever their labels
_ISOLATED_COPY = 0.4  # so are these, if they also lie much nearer to each other than to their further neighbours
_TAGGED = 0.25  # photos of one tag show many kinds of scene, whose look-alikes lie further apart than this
_TIGHT = 0.6  # a large group must be as tight as this, or chains of look-alikes would swallow a class
_SMALL_GROUP, _SMALL_SHARE = 8, 0.2  # a group is large where it exceeds both this many files and this share of a class
# Where few files have a suspiciously close classmate, only the clearest links are taken. Where most have one, the data
# is made of recordings or bursts, and weaker links are likely to be real too.
_SUSPICIOUS_SHARES, _QUANTILES = (0.2, 0.5, 1.0), (0.99, 0.9, 0.6)
_SHRINKAGE = 2.0  # of the whitening, in mean variances
_LEAST_COSINE = 0.25  # a handful of strangers can put the limit lower by chance
_SAMPLED = 1000  # files from which the limit is measured
_ROUNDS = 3
_MOST_COPIES = 64  # of one picture
_LAST_NUMBER = re.compile(r"\d+(\D*|\.\w+)$")


def related_groups(
    vectors: np.ndarray,
    labels: Sequence[str] | np.ndarray,
    paths: Sequence[str] = (),
    copies: np.ndarray | None = None,
    *,
    has_tags: bool = False,
) -> np.ndarray:
    """`(n, C)` features → `(n,)`: for each file, the number of the first file of its group.

    `paths` may add to the groups: files of one folder, or whose names differ only in their last number, are joined
    where their features confirm it. `copies` are pairs `(m, 2)` that their pixels show to be related.
    With `has_tags`, a photo's class is its rarest tag.
    """
    units, labels = unit_length(vectors), rarest_tags(list(labels)) if has_tags else labels
    _, classes, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    if sizes.max(initial=0) < 2:
        return np.arange(len(units))
    residuals = units.copy()
    for rows in rows_of_each(classes, len(sizes)):
        residuals[rows] -= units[rows].mean(axis=0)
    spreads = np.einsum("nc,nc->n", residuals, residuals) * (sizes / np.maximum(sizes - 1, 1))[classes]
    usual = 2 * float(np.median(spreads[sizes[classes] > 1]))
    residuals = _whitened(unit_length(residuals))
    limit = _least_likeness(units, residuals, classes, _COPY * usual)

    groups, rows = _Groups(units, np.maximum(_SMALL_SHARE * sizes[classes], _SMALL_GROUP), usual), np.arange(len(units))
    if copies is not None:
        groups.join(copies, is_certain=True)
    for round_number in range(_ROUNDS):
        found = nearest(units[rows])
        pairs = [rows[found.pairs(found.distance**2 < _COPY * usual)]]
        if round_number == 0:
            isolated, cosines = near_duplicates(units, found)
            pairs.append(isolated[2 - 2 * cosines < _ISOLATED_COPY * usual])
        for some in (rows[each] for each in rows_of_each(classes[rows], len(sizes)) if len(each) > 1 and limit < 1):
            alike = nearest(residuals[some])
            linked = some[alike.pairs(1 - alike.distance**2 / 2 > limit)]
            if has_tags:
                linked = linked[np.square(np.subtract(*units[linked.T])).sum(axis=1) < _TAGGED * usual]
            pairs.append(linked)
        groups.join(np.concatenate(pairs))
        # A long recording fills its frames' lists of neighbours, and falls into pieces. So one file of each piece
        # searches again.
        rows, counts = np.unique(groups.numbers(), return_counts=True)
        if len(rows) < 2 or counts.max() <= found.index.shape[1]:
            break
    if len(paths):
        groups.join(_confirmed_by_features(paths, groups.numbers(), units, classes, spreads))
    return groups.numbers()


def _whitened(residuals: np.ndarray) -> np.ndarray:
    """Damps the directions along which many files vary, such as the viewpoint: sharing those says little."""
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    scales = np.sqrt(variances.clip(min=0) + _SHRINKAGE * max(variances.mean(), 1e-12))
    return unit_length(residuals @ (axes / scales).astype(np.float32))


def _least_likeness(units: np.ndarray, residuals: np.ndarray, classes: np.ndarray, copy: float) -> float:
    """The cosine of residuals from which two classmates count as related. It is 1 where there is only one class."""
    rows = np.arange(len(units))
    # A file of a class that holds most of the data meets too few strangers to show how near one can come.
    minor = rows[np.bincount(classes)[classes] <= len(rows) / 2]
    if not len(minor):
        return 1.0

    def closest(among: np.ndarray, *, classmates: bool) -> np.ndarray:
        sample, found = among[:: -(-len(among) // _SAMPLED)], []
        for some in np.array_split(sample, -(-len(sample) // 100)):
            allowed = (classes[some, None] == classes) == classmates
            allowed &= rows != some[:, None] if classmates else 2 - 2 * units[some] @ units.T >= copy
            found.append((residuals[some] @ residuals.T).max(axis=1, where=allowed, initial=-1))
        return np.concatenate(found)

    strangers = closest(minor, classmates=False)
    suspicious = np.mean(closest(rows, classmates=True) > np.quantile(strangers, 0.9))
    return max(float(np.quantile(strangers, np.interp(suspicious, _SUSPICIOUS_SHARES, _QUANTILES))), _LEAST_COSINE)


def _confirmed_by_features(
    paths: Sequence[str], groups: np.ndarray, units: np.ndarray, classes: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    """Pairs `(m, 2)` that join each set of like-named classmates that is tighter than its class, and partly linked."""
    named = defaultdict(list)
    for row, path in enumerate(paths):
        named[classes[row], "folder", path.rpartition("/")[0]].append(row)
        named[classes[row], "name", _LAST_NUMBER.sub("", path)].append(row)
    of_class, pairs = np.bincount(classes, spreads) / np.bincount(classes), [np.empty((0, 2), np.int64)]
    for (label, _, _), rows in named.items():
        if 1 < len(set(groups[rows])) < len(rows) and units[rows].var(axis=0, ddof=1).sum() < _TIGHT * of_class[label]:
            pairs.append(np.column_stack([rows[:-1], rows[1:]]))
    return np.concatenate(pairs)


class _Groups:
    """Disjoint sets of files, which refuse to grow both large and loose."""

    def __init__(self, units: np.ndarray, large: np.ndarray, usual: float) -> None:
        self._units, self._large, self._usual = units, large, usual
        self._first, self._sizes = list(range(len(units))), [1] * len(units)
        self._sums: dict[int, np.ndarray] = {}

    def join(self, pairs: np.ndarray, *, is_certain: bool = False) -> None:
        """The closest pairs first."""
        parts = np.array_split(pairs, len(pairs) // 10_000 + 1)
        cosines = np.concatenate([np.einsum("mc,mc->m", *self._units[part.T]) for part in parts])
        for one, other in pairs[np.argsort(-cosines, kind="stable")].tolist():
            one, other = sorted((self._find(one), self._find(other)))
            if one == other:
                continue
            size = self._sizes[one] + self._sizes[other]
            total = np.add(*(self._sums.get(row, self._units[row]) for row in (one, other)), dtype=np.float64)
            mean_distance = 2 * (size - total @ total / size) / (size - 1)
            if size <= max(self._large[one], _MOST_COPIES * is_certain) or mean_distance <= _TIGHT * self._usual:
                self._first[other], self._sizes[one], self._sums[one] = one, size, total
                self._sums.pop(other, None)

    def numbers(self) -> np.ndarray:
        return np.array([self._find(row) for row in range(len(self._first))])

    def _find(self, row: int) -> int:
        while (parent := self._first[row]) != row:
            self._first[row] = self._first[parent]
            row = parent
        return row
