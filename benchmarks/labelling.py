"""`suggest` against random picks, with a dataset's true labels standing in for the user."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.trials import Line, datasets
from framewake.api.guesses import guess_classes, whitened
from framewake.api.herding import herd
from framewake.plan.runs import DatasetBackbone
from framewake.vectors import unit_length

SEEDS, ROUND = 5, 20
A_CLASS = (1, 1.6, 2.4, 3.2, 4, 5, 6)  # the budgets, in labels a class


def suggested(vectors: np.ndarray, truth: np.ndarray, count: int) -> list[int]:
    """As `framewake suggest` gives them, when each round is labelled before the next."""
    points, labels, rows = whitened(vectors), np.full(len(truth), "", object), list[int]()
    while len(rows) < count:
        margins = guess_classes(points, labels).margins
        rows += herd(points, np.array(rows, int), np.flatnonzero(labels == ""), margins, ROUND)
        labels[rows] = truth[rows]
    return rows


def curves(pair: DatasetBackbone) -> Iterator[Line]:
    """Each seed draws 90% of the training and validation files to pick from. scikit-learn's probe is tested."""
    data = pair.pooled()
    vectors, truth = unit_length(data.vectors()), np.array([item.label for item in data.items], object)
    is_test = np.array([item.split == "test" for item in data.items])
    budgets = [round(share * len(data.classes)) for share in A_CLASS]

    def accuracy(rows: np.ndarray) -> float:
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(C=100, max_iter=300).fit(vectors[rows], truth[rows].astype(str))
        return 100 * model.score(vectors[is_test], truth[is_test].astype(str))

    ours, random, even = [], [], []
    for generator in map(np.random.default_rng, range(SEEDS)):
        pool = generator.permutation(np.flatnonzero(~is_test))[: round(0.9 * (~is_test).sum())]
        picks = pool[suggested(vectors[pool], truth[pool], budgets[-1])]
        ours.append([accuracy(picks[:budget]) for budget in budgets])
        random.append([accuracy(pool[:budget]) for budget in budgets])
        even.append(accuracy(np.concatenate([pool[truth[pool] == label][:4] for label in data.classes])))
    for budget, mine, theirs in zip(budgets, np.transpose(ours), np.transpose(random), strict=True):
        error = (mine - theirs).std(ddof=1) / np.sqrt(SEEDS)
        yield f"{budget}_labels", {"suggest": mine.mean(), "random": theirs.mean(), "standard_error": error}
    yield "four_of_each_class", {"random": np.mean(even)}


def measure(work: Path) -> Iterator[Line]:
    return ((f"{name}_{part}", line) for name, pair in datasets(work, "flowers", "cars") for part, line in curves(pair))
