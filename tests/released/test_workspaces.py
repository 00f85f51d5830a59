"""Whole workspaces that releases built, from synthetic media with a tiny random model. Never regenerate them.

Each archive holds its stores and runs, exported runs less their copy of the model, and what those predicted.
"""

import csv
import json
import shutil
import tarfile
from contextlib import chdir, nullcontext
from importlib import import_module
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import framewake
from framewake.api.trained import chosen_run
from framewake.cli import application
from framewake.methods.registry import find_method
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.verify import checksum_faults
from framewake.store.schema import FORMAT_VERSION
from support.in_process import build

ARCHIVES = sorted(Path(__file__).parent.glob("*/workspace.tar.xz"))


def _name(archive):
    return archive.parent.name


@pytest.fixture(params=ARCHIVES, ids=_name)
def root(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def cells(text):
    """Without the column `unfamiliar`, which the releases before 0.3.0 did not print."""
    rows = list(csv.reader(text.splitlines()))
    return [cell for row in rows for cell in (row[:-1] if rows[0][-1] == "unfamiliar" else row)]


def number_or_text(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def is_from_motion(rows, dataset, method, metric):
    return method.startswith("motion") or (method == "best" and (dataset, "motion", metric) in rows)


def shard_contents(root):
    return {(file.relative_to(root).parts[1], file.read_bytes()) for file in root.glob("features/*/*.zarr/*/c.*")}


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def stored_values(root):
    """Every array of every item, by dataset and id, whatever store and name it has."""
    found = set()
    for path in root.glob("features/*/*.zarr"):
        store = framewake.open_store(path)
        found |= {(path.parent.name, id_, a.tobytes()) for id_ in store.ids for a in store[id_].values() if a.size}
    return found


@pytest.mark.parametrize(
    "root", [each for each in ARCHIVES if each.parent.name != f"v{FORMAT_VERSION}"], ids=_name, indirect=True
)
@pytest.mark.parametrize("renames", [None, 2, 9, 40, 110])
def test_the_upgrade_keeps_every_value_even_if_it_is_killed(root, monkeypatch, renames):
    before, rename, calls = stored_values(root), Path.replace, count(1)

    def killed(partial, target):
        if next(calls) == renames:
            raise SystemExit
        return rename(partial, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit) if renames else nullcontext():
        patch.setattr(Path, "replace", killed)
        Workspace.find(root)
    workspace = Workspace.find(root)
    assert stored_values(root) == before and not list(root.glob("features/*/*.old"))
    assert all(checksum_faults(path) == [] for path in root.glob("features/*/*.zarr"))
    upgraded = snapshot(root)
    Workspace.find(root)
    assert snapshot(root) == upgraded
    assert Plan(workspace).summary()["frames_to_encode"] == 0


def test_nothing_is_encoded_again_and_every_row_keeps_its_value(root, monkeypatch):
    def values(rows):
        return {(row["dataset"], row["method"], row["metric"]): number_or_text(row["value"]) for row in rows}

    shards = shard_contents(root)
    Workspace.find(root)
    before = values(csv.DictReader((root / "results/table1.csv").read_text().splitlines()))
    assert all(chosen_run(Workspace(root), name).run.weights() is not None for name in Workspace(root).active)
    summary = Plan(Workspace(root)).summary()
    assert (summary["frames_to_encode"], summary["texts_to_encode"]) == (0, 0)
    for name, entry in (workspace := Workspace(root)).params.datasets.items():
        if entry.task in ("images", "videos") and not entry.seq.learning_rates:  # their default has changed
            rates = {"learning_rates": (0.01, 0.003), "epochs": entry.seq.epochs or 10}
            workspace.save_dataset(name, {"seq": entry.seq.model_dump(exclude_unset=True) | rates})
    monkeypatch.setitem(vars(find_method("images", "seq")), "joins_ensemble", False)  # it was no member then
    after = values(build(root))
    assert shard_contents(root) == shards != set()
    assert before.keys() <= after.keys()
    # `motion` has changed since 0.2.0, so its rows are fitted anew. What its exported runs print is checked below.
    kept = {key: value for key, value in before.items() if not is_from_motion(before, *key)}
    assert {key: after[key] for key in kept} == pytest.approx(kept, abs=0.02)


def test_every_store_opens_whole(root):
    stores = list(root.glob("features/*/*.zarr"))
    assert len(stores) >= 4
    before = snapshot(root / "features")
    for path in stores:
        store = framewake.open_store(path)
        assert checksum_faults(path) == [] and store.recipe.store_name == path.name
        assert all(np.isfinite(values).all() for name in store.ids for values in store[name].values())
    assert snapshot(root / "features") == before


def test_exported_runs_print_what_they_printed(root, without_bf16):
    for folder in root.glob("exported/*"):
        shutil.copytree(root / "model", folder / "backbone/model")
    before = snapshot(root / "exported")
    for command, expected in json.loads((root / "expected.json").read_text()).items():
        with chdir(root):
            printed = CliRunner().invoke(application(), command.split(), catch_exceptions=False).stdout
        for found, wanted in zip(*(map(number_or_text, cells(text)) for text in (printed, expected)), strict=True):
            assert found == (wanted if isinstance(wanted, str) else pytest.approx(wanted, rel=0.01, abs=0.002)), command
    assert snapshot(root / "exported") == before


def test_the_interface_of_the_first_release_imports():
    names = {
        "framewake": ["open_store", "read_image", "read_clip", "FramewakeError", "load_predictor"],
        "framewake.seq": ["SeqClassifier"],
        "framewake.ops": ["soft_dtw", "soft_dtw_barycenter", "unbalanced_sinkhorn"],
    }
    assert all(callable(getattr(import_module(module), name)) for module, some in names.items() for name in some)
