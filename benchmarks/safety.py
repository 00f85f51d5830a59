"""Unfamiliar files, rare classes and the audit's probabilities, on the pooled features of real photos."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from scipy.special import expit

import framewake
from benchmarks.trials import Line, datasets
from framewake.audit.labels import doubts
from framewake.audit.neighbours import nearest
from framewake.tasks.unknown import UnknownGate
from framewake.vectors import unit_length

COLOURS = [(0, 0, 0), (255, 255, 255), (128, 128, 128), (255, 0, 0), (0, 160, 0), (255, 150, 200)]
# Classes, photos in each, and the dataset's classes that are merged into one, as the kinds of a user's class are.
SMALL_SETS = [(27, 4, 1), (14, 8, 1), (6, 18, 5), (3, 36, 10), (2, 30, 1)]


def unfamiliar(vectors: np.ndarray, labels: np.ndarray, new: Mapping[str, np.ndarray]) -> dict[str, float]:
    """The percentage of each set of new files that is marked."""
    gate = UnknownGate.of(vectors, labels, np.arange(len(labels)))
    return {name: 100 * float(np.mean(gate.strangeness(some) > gate.threshold)) for name, some in new.items()}


def rare_class(vectors: np.ndarray, labels: np.ndarray, draws: int = 3) -> dict[str, float]:
    """Five photos of one class against up to 1,400 of all others. The balanced accuracy on the remaining photos."""
    found: dict[str, list[float]] = {"baseline": [], "best": []}
    for generator in map(np.random.default_rng, range(draws)):
        is_rare = labels == generator.choice(np.unique(labels))
        common, rare = (generator.permutation(np.flatnonzero(is_rare == side)) for side in (False, True))
        train = np.concatenate([common[:1400], rare[:5]])
        for method, scores in found.items():
            model = framewake.fit(vectors[train], is_rare[train], method)
            false, hits = (model.predict(vectors[rows]).argmax(axis=1).mean() for rows in (common[1400:], rare[5:]))
            scores.append(50 * (1 - false + hits))
    return {method: float(np.mean(scores)) for method, scores in found.items()}


def small_audits(vectors: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Sets of about 100 photos, with 0%, 3% or 10% of their labels changed. A label is doubted above 50%."""
    generator, said, wrong = np.random.default_rng(0), [], []
    for classes, size, kinds in SMALL_SETS:
        for noise in (0, 0, 0.03, 0.1):
            drawn = generator.permutation(np.unique(labels))[: classes * kinds].reshape(classes, kinds)
            members = [_rare_and_common(labels, own, size, generator) for own in drawn]
            true, units = np.arange(classes).repeat(list(map(len, members))), unit_length(vectors[np.hstack(members)])
            wrong.append(generator.random(len(true)) < noise)
            given = (true + wrong[-1] * generator.integers(1, classes, len(true))) % classes
            said.append(expit(doubts(units, np.unique(given, return_inverse=True)[1], nearest(units).index)[1]))
    probability, is_wrong = np.hstack(said), np.hstack(wrong)
    doubted = probability > 0.5
    return {
        "changed": int(is_wrong.sum()),
        "doubted": int(doubted.sum()),
        "said_wrong": 100 * float(probability[doubted].mean()),
        "were_wrong": 100 * float(is_wrong[doubted].mean()),
        "right_but_over_75": int((probability[~is_wrong] > 0.75).sum()),
    }


def _rare_and_common(labels: np.ndarray, kinds: np.ndarray, size: int, generator: np.random.Generator) -> np.ndarray:
    """Rows of these kinds, of which the first is the commonest."""
    shares = (labels[:, None] == kinds) @ np.arange(1.0, len(kinds) + 1) ** -1.5
    return generator.choice(len(labels), min(size, np.count_nonzero(shares)), replace=False, p=shares / shares.sum())


def measure(work: Path) -> Iterator[Line]:
    pairs = dict(datasets(work, "flowers", "cars", "dogs"))
    tests = {name: pair.pooled().split("test").vectors() for name, pair in pairs.items()}
    for name, pair in pairs.items():
        data = pair.pooled()
        vectors, labels = data.vectors(), data.targets(data.classes)
        known = np.array([item.split != "test" for item in data.items])
        blank = framewake.encode([np.full((224, 224, 3), colour, np.uint8) for colour in COLOURS], pair.spec)
        yield f"{name}_unfamiliar", unfamiliar(vectors[known], labels[known], tests | {"blank": blank})
        yield f"{name}_rare_class", rare_class(vectors, labels)
        yield f"{name}_small_audits", small_audits(vectors[known], labels[known])
