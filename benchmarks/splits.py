"""Whether estimates hold on new data: the rule for related files, and intervals over groups.

python -m benchmarks.splits [--data DIR] [--features FOLDER] [--only NAME ...]

Each accuracy is of a ridge head on pooled DINOv2-small features, over five folds and three draws. File names play no
part. Features are kept in FOLDER as NAME.npz. `coverage` and `scale` use synthetic features.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.io import loadmat

import framewake
from framewake.audit.related import related_groups
from framewake.audit.turned_copies import rings, turned_copies
from framewake.datasets import Item
from framewake.datasets.draw import draw_folds
from framewake.intervals import across_folds, mean_replicates, percentile_interval
from framewake.methods.cross_validation import FOLDS
from framewake.vectors import unit_length

REAL = ("cars", "dogs", "flowers", "jhmdb", "signs", "video-frames", "bursts-jhmdb", "copies-cars")


def encoded(name: str, data: Path) -> dict[str, Any]:
    """`features` and `labels`, and the true `groups` where they are known."""
    if name in ("bursts-jhmdb", "copies-cars"):
        return _bursts(data) if name == "bursts-jhmdb" else _copies(data)
    patterns = {"flowers": "flowers102/jpg/*", "video-frames": "awkward/video-frames/*/*"}
    is_video = name in ("jhmdb", "signs")
    files = sorted(data.glob(patterns.get(name, f"{name}/*/*" if is_video else f"{name}/*/*/*")))
    found: dict[str, Any] = {"labels": [file.parent.name for file in files]}
    if name == "flowers":
        numbers = loadmat(data / "flowers102/imagelabels.mat")["labels"][0]
        found["labels"] = [numbers[int(file.stem.removeprefix("image_")) - 1] for file in files]
    if name in ("jhmdb", "video-frames"):
        found["groups"] = [file.stem.rsplit("_", 6)[0] for file in files]
    return found | {"features": framewake.encode(files, size=112 if is_video or name == "dogs" else 224)}


def _bursts(data: Path) -> dict[str, Any]:
    """12 frames of each of 40 source videos, which have coin-toss labels."""
    sources: dict[str, Path] = {}
    for file in sorted(data.glob("jhmdb/*/*")):
        sources.setdefault(file.stem.rsplit("_", 6)[0], file)
    generator, videos = np.random.default_rng(0), list(sources.values())
    frames = [frame for n in generator.permutation(len(videos))[:40] for frame in framewake.read_clip(videos[n], 12)]
    labels = generator.integers(2, size=40).repeat(12)
    return {"features": framewake.encode(frames, size=112), "labels": labels, "groups": np.arange(40).repeat(12)}


def _copies(data: Path) -> dict[str, Any]:
    """100 cars, each also mirrored and turned by 20, 90 and 180 degrees."""
    files = [file for folder in sorted(data.glob("cars/train/*"))[:10] for file in sorted(folder.iterdir())[:10]]
    pictures, flips = [], (Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180)
    for picture in (Image.open(file).convert("RGB") for file in files):
        pictures += [picture, picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT), picture.rotate(20)]
        pictures += map(picture.transpose, flips)
    labels, groups = np.repeat([file.parent.name for file in files], 5), np.arange(100).repeat(5)
    copies = turned_copies(np.stack([rings(np.asarray(picture)) for picture in pictures]), labels)
    return {"features": framewake.encode(pictures, size=112), "labels": labels, "groups": groups, "copies": copies}


def ridge_answers(known: np.ndarray, labels: np.ndarray, asked: np.ndarray) -> np.ndarray:
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    gram = known.T @ known + 0.3 * np.eye(known.shape[1], dtype=np.float32)
    weights = np.linalg.solve(gram, known.T @ (targets - targets.mean(axis=0)))
    return np.asarray((asked @ weights + targets.mean(axis=0)).argmax(axis=1))


def tested(units: np.ndarray, labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, ...]:
    """Whether each tested file is answered rightly, and its group."""
    items = [Item("", str(n), str(labels[n]), "train", f"g{group}") for n, group in enumerate(groups)]
    folds, right = np.array(draw_folds(items, count, seed)), np.zeros(len(labels), bool)
    for held in (folds == fold for fold in set(folds) - {0}):
        right[held] = ridge_answers(units[~held], labels[~held], units[held]) == labels[held]
    return right[folds > 0], groups[folds > 0]


def estimates(arrays: Any) -> dict[str, Any]:
    labels, units = np.unique(arrays["labels"], return_inverse=True)[1], unit_length(arrays["features"])
    units = unit_length(units - units.mean(axis=0))
    found = related_groups(arrays["features"], labels, (), arrays.get("copies"))
    ways = {"by_file": np.arange(len(labels)), "by_found_groups": found}
    ways |= {"by_true_groups": arrays["groups"]} if "groups" in arrays else {}
    line: dict[str, Any] = {"files": len(labels), "found_groups": len(set(found))}
    for way, groups in ways.items():
        draws = [tested(units, labels, groups, 5, seed) for seed in range(3)]
        line[way] = round(100 * float(np.mean([right.mean() for right, _ in draws])), 1)
        line |= {"ci95": round(100 * half_width(*draws[0]), 1)} if groups is found else {}
    return line


def half_width(right: np.ndarray, groups: np.ndarray) -> float:
    low, high = percentile_interval(across_folds(mean_replicates(right[None], groups), groups)) or (0, 0)
    return (high - low) / 2


def coverage() -> dict[str, Any]:
    """100 datasets of 12 to 40 bursts of unequal size, grouped by the rule and cross-validated.

    The truth is the accuracy, on 2,000 new bursts, of the head that is fitted on all labels.
    """
    covered, widths = 0, []
    for generator in map(np.random.default_rng, range(100, 200)):
        count, gap = generator.integers(12, 41), generator.uniform(0, 2.5)
        burst = np.r_[np.arange(count).repeat(generator.integers(4, 16, count)), count + np.arange(2000)]
        features = generator.normal(size=(count + 2000, 32))[burst] + 0.3 * generator.normal(size=(len(burst), 32))
        labels, own = burst % 2, burst < count
        features[:, 0] += gap * (2 * labels - 1)
        units = unit_length(features)
        right, groups = tested(units[own], labels[own], related_groups(units[own], labels[own]), FOLDS, 0)
        truth = (ridge_answers(units[own], labels[own], units[~own]) == labels[~own]).mean()
        widths.append(half_width(right, groups))
        covered += abs(right.mean() - truth) <= widths[-1]
    return {"covered_of_100": int(covered), "mean_ci95": round(100 * float(np.mean(widths)), 1)}


def scale() -> dict[str, Any]:
    generator, burst = np.random.default_rng(0), np.arange(10_000).repeat(10)
    features = generator.standard_normal((10_000, 384), np.float32)[burst]
    features += 0.3 * generator.standard_normal(features.shape, np.float32)
    start = time.process_time()
    groups = related_groups(features, burst % 10)
    parted = (groups.reshape(-1, 10) != groups[::10, None]).any(axis=1).sum()
    return {"files": len(burst), "parted_bursts": int(parted), "cpu_seconds": round(time.process_time() - start, 1)}


def measure(data: Path, features: Path, names: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    features.mkdir(parents=True, exist_ok=True)
    for name in names:
        if name in REAL and not (features / f"{name}.npz").exists():
            np.savez(features / f"{name}.npz", **encoded(name, data))
        synthetic = {"coverage": coverage, "scale": scale}
        yield name, synthetic[name]() if name in synthetic else estimates(np.load(features / f"{name}.npz"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--features", type=Path, default=Path(".framewake/benchmarks"))
    parser.add_argument("--only", nargs="+", choices=(every := (*REAL, "coverage", "scale")), default=every)
    arguments = parser.parse_args()
    for name, line in measure(arguments.data, arguments.features, tuple(arguments.only)):
        print(json.dumps({"name": name} | line), flush=True)
