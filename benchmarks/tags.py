"""The task `tags` on the 4,952 test photos of Pascal VOC 2007, against scikit-learn.

The first half of the photos, by their numbers, trains and validates. The second half tests. A tag whose objects are all
marked "difficult" counts as absent; one figure leaves those pairs out instead, as VOC's own rule does.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize

from benchmarks.trials import Line, datasets, gain, main_runs, score, scores, with_interval
from framewake.plan.runs import DatasetBackbone
from framewake.plan.workspace import Workspace
from framewake.steps.dispatch import run_step
from framewake.steps.init import init_workspace
from framewake.tasks.tags.scores import marks_of
from framewake.tasks.tags.scores import scores as scores_of

STRENGTHS = {"unit length": (1, 3, 10, 30, 100, 1000), "standard scores": (0.001, 0.003, 0.01, 0.03, 0.1, 1)}


def voc_marks(root: Path) -> dict[str, dict[str, int]]:
    """By tag and photo: 1 for present, -1 for absent and 0 for difficult."""
    files = sorted(root.glob("ImageSets/Main/*_test.txt"))
    lines = {file.stem.removesuffix("_test"): map(str.split, file.read_text().splitlines()) for file in files}
    return {tag: {photo: int(mark) for photo, mark in pairs} for tag, pairs in lines.items()}


def build(root: Path, marks: dict[str, dict[str, int]], work: Path) -> float:
    """Gives the CPU seconds of training and testing."""
    if not (work / "params.yaml").exists():
        init_workspace(work, "empty")
    photos, lines = sorted(marks["person"]), [",".join(["path", "split", *marks])]
    for n, photo in enumerate(photos):
        cells = (str(int(own[photo] == 1)) for own in marks.values())
        lines.append(",".join([f"{root}/JPEGImages/{photo}.jpg", "train" if 2 * n < len(photos) else "test", *cells]))
    (work / "voc.csv").write_text("\n".join(lines))
    entry = {"task": "tags", "path": "voc.csv", "int8": True}
    (work / "params.yaml").write_text(json.dumps({"datasets": {"voc": entry}}))
    for step in ("scan", "extract", "train"):
        start = time.process_time()
        run_step(Workspace(work), step, "voc")
    return time.process_time() - start


def tuned_regression(pair: DatasetBackbone, tags: list[str]) -> dict[str, np.ndarray]:
    """Its test scores `(tags, n)`. Validation mAP chooses C and the scaling, for all tags at once or for each.

    It is then fitted on training and validation data together, which is more than our rows learn from.
    """
    splits = [pair.pooled().split(name) for name in ("train", "val", "test")]
    (train, val, test), (of_train, of_val, _) = (
        (s.vectors() for s in splits),
        (marks_of(s.items, tags).T for s in splits),
    )
    scalings = {"unit length": normalize, "standard scores": StandardScaler().fit(train).transform}

    def scored(way: tuple[str, float], features: np.ndarray, marks: np.ndarray, new: np.ndarray) -> np.ndarray:
        scale, model = scalings[way[0]], OneVsRestClassifier(LogisticRegression(C=way[1], max_iter=3000))
        return model.fit(scale(features), marks).decision_function(scale(new))

    ways = [(scaling, strength) for scaling, strengths in STRENGTHS.items() for strength in strengths]
    tried = np.array([average_precision_score(of_val, scored(way, train, of_train, val), average=None) for way in ways])
    both, marks = np.vstack([train, val]), np.vstack([of_train, of_val])
    by_tag = [scored(ways[way], both, marks[:, tag], test) for tag, way in enumerate(tried.argmax(axis=0))]
    return {"one_c": scored(ways[tried.mean(axis=1).argmax()], both, marks, test).T, "c_by_tag": np.array(by_tag)}


def calibration_error(marks: np.ndarray, probabilities: np.ndarray) -> float:
    """In points, over ten bins. Pairs under 5% are left out, or the many plain absences would hide any error."""
    kept = probabilities >= 0.05
    gaps = np.bincount((10 * probabilities[kept]).astype(int).clip(max=9), (probabilities - marks)[kept])
    return 100 * np.abs(gaps).sum() / kept.sum()


def measure(data: Path, scratch: Path) -> Iterator[Line]:
    given = voc_marks(data / "voc2007")
    seconds = build(data / "voc2007", given, scratch / "voc")
    [(_, pair)] = datasets(scratch / "voc", "voc")
    runs = main_runs(pair)
    best = runs["best"]
    answers = {name: best.prediction(name) for name in ("id", "classes", "label", "predicted", "probability")}
    tags, marks = answers["classes"].tolist(), answers["label"]
    theirs = 100 * average_precision_score(marks.T, answers["probability"].T)
    yield (
        "voc",
        scores(runs)
        | {
            "chosen": best.record["method"],
            "best_over_baseline": gain(best, runs["baseline"]),
            "agrees": abs(theirs - score(best)) < 1e-9,
            "calibration_error": calibration_error(marks, answers["probability"]),
            "training_cpu_seconds": seconds,
        }
        | {metric: score(best, metric) for metric in ("precision", "recall", "f1")},
    )

    clear = np.array([[given[tag][Path(path).stem] != 0 for path in answers["id"]] for tag in tags])

    def by_voc_rule(values: np.ndarray) -> float:
        return 100 * np.mean(
            [average_precision_score(m[c], v[c]) for m, v, c in zip(marks, values, clear, strict=True)]
        )

    for name, values in tuned_regression(pair, tags).items():
        peer = scores_of(answers | {"probability": values}, pair.manifest.items)[0]
        yield (
            f"voc_scikit_learn_{name}",
            {
                "map": peer.value,
                "best_over_it": with_interval(score(best) - peer.value, best.replicates(0) - peer.replicates),
                "without_difficult": by_voc_rule(values),
                "best_without_difficult": by_voc_rule(answers["probability"]),
            },
        )
