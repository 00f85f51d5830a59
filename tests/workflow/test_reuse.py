"""Within a workspace no content is encoded twice for one recipe, and nothing in use is deleted."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np

from framewake import open_store
from framewake.params import read_yaml
from framewake.plan.workspace import Workspace
from framewake.steps.add import add_dataset
from framewake.steps.gc import delete, unreferenced
from support.media import write_image
from support.stale_steps import build, frames_to_encode, stale
from support.study import Outcome


def entry_of(study):
    return read_yaml(study.root / "params.yaml")["datasets"]["pics"]


def rename(study, old, new):
    params = study.root / "params.yaml"
    params.write_text(params.read_text().replace(f"  {old}:", f"  {new}:"))


def encoded(capsys):
    return Outcome(0, *capsys.readouterr()).frames


def test_a_renamed_dataset_encodes_nothing_and_gc_waits_for_it(finished, capsys):
    old = finished.stores()
    before = [open_store(store).to_xarray().load() for store in old]
    rename(finished, "pics", "photos")
    assert frames_to_encode(finished) == 0
    assert not set(old) & set(unreferenced(Workspace(finished.root)))
    build(finished, "extract")
    assert encoded(capsys) == 0
    assert set(old) <= set(unreferenced(Workspace(finished.root)))
    delete(Workspace(finished.root), old)
    for store, rows in zip(finished.stores("photos"), before, strict=True):
        assert open_store(store).to_xarray().equals(rows)


def test_a_second_dataset_takes_the_rows_of_its_own_files_alone(finished, capsys):
    folder = finished.root / "media/two"
    folder.mkdir()
    for label in ("cat", "dog"):
        (folder / label).symlink_to(f"../pics/{label}")
    for n in range(5):
        write_image(finished.root / f"media/two/bird/{n}.png", seed=700 + n)
    finished.set(datasets={"two": entry_of(finished) | {"path": "media/two"}})
    planned = frames_to_encode(finished)
    build(finished, "extract")
    assert encoded(capsys) == planned == 5 + 3 * 3  # the birds, of which three train
    for kind in ("trajectories", "pooled"):
        first, second = open_store(finished.store(kind)), open_store(finished.store(kind, "two"))
        for item in set(first.ids) & set(second.ids):
            np.testing.assert_equal(second[item], first[item])
    assert (second.path / "features/zarr.json").read_text().count('"shape": [25, ') == 1


def test_a_damaged_shard_or_another_precision_is_not_taken(finished):
    store = finished.store("pooled")
    (precision,) = {shard.precision for shard in open_store(store).ledgers[0].shards.values()}
    rename(finished, "pics", "photos")
    (store / "features/c.0.0").write_bytes(bytes((store / "features/c.0.0").stat().st_size))
    assert frames_to_encode(finished) == 30
    finished.set(extract={"precision": "fp32" if precision != "fp32" else "bf16"})
    assert frames_to_encode(finished) == 30 + 18 * 3


def test_gc_keeps_what_came_back_into_use_while_it_asked(finished):
    finished.set(augment={"steps": 2})
    workspace = Workspace(finished.root)
    listed = unreferenced(workspace)
    assert finished.store("trajectories") in listed
    finished.set(augment={"steps": 3})
    assert delete(workspace, listed) == listed
    assert stale(finished) == [("report", "")]


def test_four_additions_at_once_keep_four_datasets(finished, monkeypatch):
    checked, save = Barrier(4), Workspace.save_dataset

    def once_all_have_read_params(*arguments):
        checked.wait(60)
        save(*arguments)

    monkeypatch.chdir(finished.root)
    monkeypatch.setattr(Workspace, "save_dataset", once_all_have_read_params)

    def add_one(name):
        add_dataset(Workspace(finished.root), name, Path("media/pics"), "images", backbones=["hf:./model"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, "abcd"))
    assert sorted(Workspace(finished.root).active) == [*"abcd", "pics"]
