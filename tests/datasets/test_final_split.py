"""From synthetic bursts with coin-toss labels to the table, through imported features."""

import csv
from collections import defaultdict

import numpy as np
import pytest

import framewake
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.imports import import_features
from framewake.steps.results import report
from framewake.store.runs import Run
from support.in_process import build, dataset_backbone


def imported_bursts(root, bursts, *, split=lambda burst, frame: "", settings="split: {}"):
    """A burst's label and frames depend on its number alone."""
    (root / "arrays").mkdir(parents=True, exist_ok=True)
    if not (root / "params.yaml").exists():
        (root / "params.yaml").write_text(f"{settings}\nseq: {{epochs: 1}}\n")
    lines = ["path,label,split"]
    for burst in range(bursts):
        generator = np.random.default_rng(burst)
        for frame, values in enumerate(generator.normal(size=48) + 0.3 * generator.normal(size=(6, 48))):
            np.save(root / f"arrays/{burst}x{frame}.npy", values.astype(np.float32))
            lines.append(f"{burst}x{frame}.npy,{'ab'[burst % 2]},{split(burst, frame)}")
    (root / "labels.csv").write_text("\n".join(lines))
    import_features(Workspace(root), "bursts", root / "arrays", "images", labels=root / "labels.csv", stride=1)
    return {row["method"]: row for row in build(root)}


def splits_by_burst(root):
    dataset, found = framewake.open_dataset("bursts", root), defaultdict(set)
    for name, split in zip(dataset.ids, dataset.splits, strict=True):
        found[name.partition("x")[0]].add(split)
    return found


def test_bursts_stay_together_and_every_label_is_tested_and_learned(tmp_path):
    best = imported_bursts(tmp_path, 20)["best"]
    assert abs(float(best["value"]) - 50) <= float(best["ci95"]) and float(best["ci95"]) > 15
    assert best["n_test"] == "120" and "cross-validation" in best["note"]
    with (tmp_path / "results/predictions/bursts.csv").open() as file:
        right = [int(row["correct"]) for row in csv.DictReader(file)]
    assert 100 * np.mean(right) == pytest.approx(float(best["value"]), abs=0.01)

    pair = dataset_backbone(tmp_path, "bursts")
    weights = next(Run(run.folder).weights() for run in pair.runs() if run.variant.name == "logistic")
    features = pair.pooled().vectors()
    logits = features / np.linalg.norm(features, axis=1, keepdims=True) @ weights["weight"].T + weights["bias"]
    assert (logits.argmax(axis=1) == pair.pooled().targets(["a", "b"])).all()  # only a model that saw them can

    report(Workspace(tmp_path))
    page = (tmp_path / "results/report.html").read_text()
    assert "groups of related files" in page and "A group of 6 files" in page
    assert Plan(Workspace(tmp_path)).summary()["steps"] == []

    before = splits_by_burst(tmp_path)
    assert all(len(splits) == 1 for splits in before.values())
    imported_bursts(tmp_path, 26)
    assert before.items() <= splits_by_burst(tmp_path).items()


def test_a_given_split_stays_and_its_leaks_are_reported(tmp_path):
    best = imported_bursts(tmp_path, 12, split=lambda burst, frame: "train" if frame and burst else "test")["best"]
    assert best["n_test"] == "17" and "for 11 test files" in best["note"] and "cross-validation" not in best["note"]
    assert all(not {"train", "val"} <= splits for splits in splits_by_burst(tmp_path).values())


def test_a_test_share_of_zero_cross_validates(tmp_path):
    assert imported_bursts(tmp_path, 8, settings="split: {test: 0}")["best"]["n_test"] == "48"
    assert "test" not in set().union(*splits_by_burst(tmp_path).values())


def partly_labelled(root, picked, random, *, files=300, settings=""):
    """The picked files have coin-toss labels, as the hardest would seem to. All others are easy."""
    (root / "arrays").mkdir(parents=True)
    (root / "params.yaml").write_text(f"seq: {{epochs: 1}}\n{settings}")
    generator = np.random.default_rng(0)
    for n in range(files):
        values = generator.normal(size=48) + (n >= picked) * (-1) ** n * np.r_[8, np.zeros(47)]
        np.save(root / f"arrays/{n}.npy", values.astype(np.float32))
    (root / "labels.csv").write_text("\n".join(["path,label", *(f"{n}.npy," for n in range(files))]))
    import_features(Workspace(root), "d", root / "arrays", "images", labels=root / "labels.csv", stride=1)
    Workspace(root).save_dataset("d", {"methods": ["logistic"]})
    ids = sorted(framewake.open_dataset("d", root).ids, key=lambda name: int(name.partition(".")[0]))
    lines = [f"{ids[n]},{'ab'[n % 2]},{'random' * (n >= picked)}" for n in range(picked + random)]
    (root / "labels").mkdir()
    (root / "labels/d.csv").write_text("\n".join(["path,label,status", *lines]))
    return next(row for row in build(root) if row["method"] == "best")


def test_picked_files_train_and_random_ones_test(tmp_path):
    best = partly_labelled(tmp_path, 80, 40)
    assert best["n_test"] == "40" and float(best["value"]) > 90 and "picked" not in best["note"]


def test_picked_files_leave_a_drawn_test_split(tmp_path):
    best = partly_labelled(tmp_path, 80, 150, settings="datasets: {d: {task: images, max_per_class: 500}}")
    assert 20 <= int(best["n_test"]) < 46 and float(best["value"]) > 90 and "picked" not in best["note"]


def test_a_score_from_picked_files_says_that_it_is_no_estimate(tmp_path):
    assert "no estimate" in partly_labelled(tmp_path / "some", 80, 5)["note"]
    assert "no estimate" not in partly_labelled(tmp_path / "all", 80, 0, files=80)["note"]
