"""A dataset while it is being labelled: today's labels, the features so far, guesses, and what to label next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from unicodedata import category

import numpy as np

from framewake.api.dataset import encoded_pairs
from framewake.api.guesses import Guesses, guess_classes, guess_tags, whitened
from framewake.api.herding import herd
from framewake.api.label_file import LabelFile
from framewake.console import say, warn
from framewake.datasets import Item
from framewake.datasets.own_labels import (
    EXCLUDED,
    FEWEST_TO_SCORE,
    RANDOM,
    as_label,
    is_random,
    own_label,
    picks_matter,
    unknown_files,
)
from framewake.datasets.tags import tag_label
from framewake.errors import FramewakeError
from framewake.plan.runs import DatasetBackbone
from framewake.plan.workspace import Workspace
from framewake.store import FeatureSet, FeatureStore
from framewake.tasks import rules_of
from framewake.tasks.answers import Row
from framewake.vectors import unit_length

LONGEST_LABEL = 200
_ONE_RANDOM_IN, _ENOUGH_RANDOM = 5, 200
Change = tuple[str, str | None, str | None]  # an id, the label that it should have now, and its next; None is excluded


@dataclass(frozen=True)
class Features:
    """Of the files that are encoded so far."""

    rows: np.ndarray  # (m,), sorted
    vectors: np.ndarray  # (m, C), of unit length

    @cached_property
    def points(self) -> np.ndarray:
        return whitened(self.vectors) if len(self.rows) else self.vectors


class Labelling:
    """Its arrays are aligned with `items`. One thread at a time may use it."""

    def __init__(self, pair: DatasetBackbone, extra: Iterable[Item] = ()) -> None:
        """`extra` are items to keep although the scan left them out, with the labels that the data gives them."""
        self.pair, self.rules, manifest = pair, rules_of(pair.resolved.dataset), pair.manifest
        self.items = sorted([*manifest.items, *extra], key=lambda item: item.id)
        self.row_of = {item.id: row for row, item in enumerate(self.items)}
        given = (manifest.former_labels.get(item.id, item.label) for item in self.items)
        self.given = np.array([tag_label([label]) if self.rules.has_tags else label for label in given], object)
        self.file = LabelFile(pair.workspace, pair.resolved.name, self.row_of, has_tags=self.rules.has_tags)
        self.labels, self.excluded, self.random = self.given, *np.zeros((2, len(self.items)), bool)
        self.features = Features(np.empty(0, int), np.empty((0, pair.info.channels), np.float32))
        self._fitted: tuple[np.ndarray, Features, Guesses] | None = None

    def read_labels(self) -> None:
        """Follow the labels file. `labels` is replaced whenever that has changed, and is "" for an excluded file."""
        if self.file.read():
            self.labels, self.excluded, self.random = self.given.copy(), *np.zeros((2, len(self.items)), bool)
            for item_id, line in self.file.rows.items():
                row, label = self.row_of[item_id], own_label(line)
                self.labels[row], self.excluded[row], self.random[row] = label or "", label is None, is_random(line)

    def stored_features(self) -> Features:
        """`features`, and those that were stored since. It changes nothing, so another thread may call it."""
        need, known = self.pair.setup.pooled, self.features
        if not ((path := self.pair.stores[need.recipe].path) / "zarr.json").is_file():
            return known
        store = FeatureStore(path)
        new = np.setdiff1d(np.flatnonzero([item.id in store for item in self.items]), known.rows)
        if not len(new):
            return known
        data = FeatureSet(self.pair.resolved.name, self.items, {"features": need}, {"features": store})
        rows = np.union1d(known.rows, new)
        vectors = np.empty((len(rows), known.vectors.shape[1]), np.float32)
        vectors[np.searchsorted(rows, known.rows)] = known.vectors
        new = np.array(sorted(new, key=lambda row: self.items[row].hash))  # as they lie in the store
        for some in np.array_split(new, len(new) // 8192 + 1):
            vectors[np.searchsorted(rows, some)] = unit_length(data.take(some).vectors())
        return Features(rows, vectors)

    def change(self, changes: Sequence[Change]) -> list[str]:
        """Save labels. Gives the ids that are left alone, as someone else has labelled them meanwhile."""
        if unknown := next((item_id for item_id, _, _ in changes if item_id not in self.row_of), None):
            raise FramewakeError(f"The dataset has no file '{unknown}'. Load the page again.")
        checked = {label: self._checked(label) for label in {label for _, _, label in changes} if label}
        refused = []
        with self.file.editing():
            self.read_labels()
            labels, excluded, random = self.labels.copy(), self.excluded.copy(), self.random.copy()
            for item_id, expected, wanted in changes:
                row, label = self.row_of[item_id], wanted and checked[wanted]
                if (None if excluded[row] else labels[row]) not in (expected, label):
                    refused.append(item_id)
                    continue
                random[row] &= bool(label)
                if label is None:
                    self.file.put(item_id, label=labels[row], status=EXCLUDED)
                else:
                    is_default = label == self.given[row] and not random[row]
                    self.file.put(item_id, label=label, status=RANDOM if random[row] else "", is_default=is_default)
                labels[row], excluded[row] = label or "", label is None
            # A sample is fair only if no file of it was passed over, so it ends at the first that has no answer.
            drawn = self._by_chance[np.logical_and.accumulate(((labels != "") | excluded)[self._by_chance])]
            for row in drawn[~(random | excluded)[drawn]]:
                self.file.put(self.items[row].id, status=RANDOM)
                random[row] = True
        self.labels, self.excluded, self.random = labels, excluded, random
        return refused

    @property
    def guesses(self) -> Guesses:
        """For every item. One that is not encoded has none."""
        if not (self._fitted and self._fitted[0] is self.labels and self._fitted[1] is self.features):
            rows = self.features.rows
            found = (guess_tags if self.rules.has_tags else guess_classes)(self.features.points, self.labels[rows])
            whole = Guesses.none(len(self.items), found.labels.shape[1])
            for name, values in vars(found).items():
                getattr(whole, name)[rows] = values
            self._fitted = self.labels, self.features, whole
        return self._fitted[2]

    def before_exclusion(self) -> dict[int, str]:
        """By row, the label that each excluded file gets when it is taken back."""
        lines = {int(row): self.file.rows.get(self.items[row].id) for row in np.flatnonzero(self.excluded)}
        return {row: (line and as_label(line["label"])) or self.given[row] for row, line in lines.items()}

    @property
    def unlabelled(self) -> np.ndarray:
        return np.asarray((self.labels == "") & ~self.excluded)

    @property
    def fair(self) -> np.ndarray:
        """Whether each item has a label, and was not picked for it."""
        labelled = self.labels != ""
        picked = labelled & (self.given == "") & ~self.random
        return np.asarray(labelled & ~picked if picks_matter(picked.sum(), self.unlabelled.sum()) else labelled)

    def estimate(self) -> tuple[int, int] | None:
        """How many of the fair files are guessed right without their own labels, and how many there are."""
        rows = np.flatnonzero(self.fair & (self.guesses.labels[:, 0] != ""))
        right = int((self.guesses.labels[rows, 0] == self.labels[rows]).sum())
        return (right, len(rows)) if len(rows) >= FEWEST_TO_SCORE else None

    def suggestions(self, count: int, passed_over: Sequence[int] = ()) -> list[int]:
        """Rows of unlabelled, encoded files, the most useful first."""
        rows, is_open = self.features.rows, self.unlabelled
        is_open[list(passed_over)] = False
        labelled, candidates = np.flatnonzero(self.labels[rows] != ""), np.flatnonzero(is_open[rows])
        return [
            int(rows[n]) for n in herd(self.features.points, labelled, candidates, self.guesses.margins[rows], count)
        ]

    def screenful(self, count: int, passed_over: Sequence[int] = ()) -> list[int]:
        """Suggestions, with random files for the estimate. Those also fill in while too few files are encoded."""
        waiting = self._by_chance[self.unlabelled[self._by_chance]]
        drawn = waiting[: round(count / _ONE_RANDOM_IN) if self.fair.sum() < _ENOUGH_RANDOM else 0].tolist()
        rows = drawn + self.suggestions(count - len(drawn), [*passed_over, *drawn])
        return rows + waiting[~np.isin(waiting, [*rows, *passed_over])][: count - len(rows)].tolist()

    @cached_property
    def _by_chance(self) -> np.ndarray:
        """The files that came with no label, in one random order. It is that of encoding, too."""
        return np.array(sorted(np.flatnonzero(self.given == ""), key=lambda row: self.items[row].hash), int)

    def _checked(self, label: str) -> str:
        """As it will be read from the file."""
        if not self.rules.has_labels:
            raise FramewakeError(f"The task {self.rules.dataset.task} takes no labels. Set `task` to images or videos.")
        if len(label) > LONGEST_LABEL or any(category(letter) in ("Cc", "Cs") for letter in label):
            raise FramewakeError(f"A label is one line of at most {LONGEST_LABEL} characters. Give a simpler name.")
        if not (read := as_label(label.strip())):
            raise FramewakeError(f"'{label}' would be read as no label. Give another name.")
        return tag_label([read]) if self.rules.has_tags else read


def suggest(workspace: Workspace, name: str, count: int) -> list[Row]:
    """`path`, `guess` and `probability` of the files to label next, by the dataset's first backbone."""
    found = Labelling(encoded_pairs(workspace, name)[0])
    found.read_labels()
    for warning in unknown_files(found.file.path, found.file.rows, found.file.others, found.row_of):
        warn(warning)
    found.features = found.stored_features()
    if missing := len(found.items) - len(found.features.rows):
        warn(f"{missing:,} of the files are not encoded yet, and are passed over. Use `framewake run extract`.")
    if not found.unlabelled.any():
        say(f"Every file of '{name}' has a label. `framewake audit {name}` finds the doubtful ones.")
    rows = []
    for row in found.suggestions(count):
        guess, probability = found.guesses.labels[row, 0], float(found.guesses.probabilities[row, 0])
        rows.append({"path": found.items[row].id, "guess": guess, "probability": probability if guess else None})
    return rows
