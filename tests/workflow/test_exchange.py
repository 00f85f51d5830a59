"""Features go out to other tools and come back whole, and an import outlives DVC's checkouts."""

import csv
import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framewake import FramewakeError, open_dataset
from framewake.datasets import Item
from framewake.plan.workspace import Workspace
from framewake.steps.exchange_labels import LABELS, RECIPE, read_labels, write_labels
from framewake.steps.export import export_features
from framewake.steps.imports import import_features
from support.stale_steps import build


def imported(study, name, source, labels=None):
    import_features(Workspace(study.root), name, source, "images", labels=labels, stride=1)
    return open_dataset(name, workspace=study.root)


def write_features(path, labels):
    with h5py.File(path, "w") as file:
        for n, label in enumerate(labels):
            file[f"{n}"] = np.random.default_rng(n).normal(size=4)
            file[f"{n}"].attrs["label"] = np.bytes_(label)
    return path


@pytest.mark.parametrize("target", ["out", "out.h5"])
def test_an_export_comes_back_with_its_labels_though_names_repeat(finished, tmp_path, monkeypatch, target):
    for old, new in (("cat", "+ve"), ("dog", "'+ve")):
        (finished.root / "media/pics" / old).rename(finished.root / "media/pics" / new)
    build(finished, "extract")
    monkeypatch.chdir(finished.root)
    export_features("pics", tmp_path / target)
    before, after = open_dataset("pics", workspace=finished.root), imported(finished, "back", tmp_path / target)
    for name in ("ids", "labels", "splits", "features"):
        np.testing.assert_array_equal(getattr(after, name), getattr(before, name))


@given(st.lists(st.text("'+=-@a1", min_size=1, max_size=4), min_size=1, max_size=5))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_any_label_comes_back_and_none_is_a_formula(tmp_path_factory, labels):
    folder = tmp_path_factory.mktemp("export")
    items = [Item(f"{label}/{n}.png", "", label, "train", group=label) for n, label in enumerate(labels)]
    write_labels(folder / LABELS, items)
    (folder / RECIPE).touch()
    found = read_labels(folder / LABELS, "images", folder)
    assert [(e.id, e.label, e.group) for e in found] == [(item.id, item.label, item.group) for item in items]
    with (folder / LABELS).open() as file:
        assert not any(cell.startswith(("=", "@", "+a", "-a")) for row in csv.reader(file) for cell in row)


def test_a_name_that_fits_two_files_is_refused(finished, tmp_path):
    (tmp_path / "labels.csv").write_text("path,label\na/1.png,a\nb/1.png,b\n")
    np.save(tmp_path / "1.npy", np.ones(4))
    with pytest.raises(FramewakeError, match="fits several"):
        imported(finished, "other", tmp_path, tmp_path / "labels.csv")


def test_a_checkout_of_an_earlier_import_does_not_bring_its_labels_back(finished, tmp_path):
    imported(finished, "other", write_features(tmp_path / "a.h5", "ab" * 10))
    manifests = shutil.copytree(finished.root / "data/manifests", tmp_path / "committed")
    imported(finished, "other", write_features(tmp_path / "b.h5", "xy" * 10))
    shutil.copytree(manifests, finished.root / "data/manifests", dirs_exist_ok=True)
    build(finished, "scan")
    assert {item["label"] for item in finished.items("other")} == {"x", "y"}


def test_an_import_outlives_a_dvc_experiment(finished, tmp_path):
    finished.run("dvc", "repro", "scan")
    finished.commit()
    imported(finished, "other", write_features(tmp_path / "a.h5", "ab" * 10))
    before = finished.items("other")
    finished.run("dvc", "exp", "run", "scan")
    assert finished.items("other") == before
