"""The audit on real photos, with wrong labels and copies that are planted here."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import framewake
from benchmarks.trials import Line, datasets
from framewake.audit.duplicates import near_duplicates
from framewake.audit.labels import doubts
from framewake.audit.neighbours import nearest
from framewake.plan.runs import DatasetBackbone
from framewake.vectors import unit_length

WRONG_SHARE, LOOKED_AT, COPIES, DRAWS = 0.05, 0.075, 50, 5


def wrong_labels(pair: DatasetBackbone) -> dict[str, float]:
    """The share of the changed training labels that are among the top of all files, and of the training files."""
    from cleanlab.rank import get_label_quality_scores

    data = pair.pooled()
    vectors, true = unit_length(data.vectors()), data.targets(data.classes)
    training, neighbours = np.flatnonzero([item.split == "train" for item in data.items]), nearest(vectors).index
    found = []
    for generator in map(np.random.default_rng, range(DRAWS)):
        labels, changed = true.copy(), generator.choice(training, round(WRONG_SHARE * len(training)), replace=False)
        labels[changed] = (true[changed] + generator.integers(1, len(data.classes), len(changed))) % len(data.classes)
        probabilities = [
            cross_val_predict(LogisticRegression(C=strength, max_iter=300), vectors, labels, method="predict_proba")
            for strength in (10, 100)
        ]
        rankings = [
            -doubts(vectors, labels, neighbours)[1],
            *(get_label_quality_scores(labels, p) for p in probabilities),
        ]
        found.append(
            [[_caught(ranking, among, changed) for among in (np.arange(len(true)), training)] for ranking in rankings]
        )
    ours, *peers = np.mean(found, axis=0)
    names = ("caught", "caught_among_training", "cleanlab_caught", "cleanlab_caught_among_training")
    return dict(zip(names, [*ours, *np.max(peers, axis=0)], strict=True))


def _caught(quality: np.ndarray, among: np.ndarray, changed: np.ndarray) -> float:
    return 100 * np.isin(changed, among[np.argsort(quality[among])[: round(LOOKED_AT * len(among))]]).mean()


def planted_copies(pair: DatasetBackbone) -> dict[str, float]:
    data, root = pair.pooled(), pair.workspace.root / pair.manifest.root
    originals = np.random.default_rng(0).choice(len(data), COPIES, replace=False)
    copies = [altered(root / data.items[row].id, number % 3) for number, row in enumerate(originals)]
    encoded = framewake.encode(copies, pair.spec, pair.info.size, crop=pair.resolved.dataset.crop)
    vectors = unit_length(np.vstack([data.vectors(), encoded]))
    pairs = set(map(tuple, near_duplicates(vectors, nearest(vectors))[0].tolist()))
    paired = [(row, len(data) + number) in pairs for number, row in enumerate(originals)]
    others = {row for pair in pairs for row in pair if row < len(data)} - set(originals)
    return {"paired": 100 * np.mean(paired), "others_flagged": 100 * len(others) / (len(data) - COPIES)}


def altered(path: Path, way: int) -> bytes:
    """Saved again, shrunk to half, or cropped by 5%."""
    image, saved = Image.open(path).convert("RGB"), io.BytesIO()
    width, height = image.size
    changed = (image, image.resize((width // 2, height // 2)), image.crop((width // 20, height // 20, width, height)))
    changed[way].save(saved, "JPEG", quality=(60, 85, 85)[way])
    return saved.getvalue()


def measure(work: Path) -> Iterator[Line]:
    yield from ((f"{name}_wrong_labels", wrong_labels(pair)) for name, pair in datasets(work, "flowers", "cars"))
    yield from ((f"{name}_copies", planted_copies(pair)) for name, pair in datasets(work, "dogs", "flowers", "cars"))
