import shutil

import pytest

from framewake.plan import status, stores
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.extract import extract
from framewake.steps.scan import scan
from support import task_media
from support.in_process import write_params


def flip_a_bit(root, entry):
    shard = next(
        path
        for path in root.glob("features/d/pooled-*.zarr/features/**/*")
        if path.is_file() and path.suffix != ".json"
    )
    shard.write_bytes(bytes([shard.read_bytes()[0] ^ 1]) + shard.read_bytes()[1:])


def remove_an_entry(root, entry):
    shutil.rmtree(next(root.glob("features/d/*.zarr/ledger/images.0")))


def rename_a_file(root, entry):
    file = next(path for path in sorted(root.glob("media/**/*.*")) if path.suffix != ".csv")
    file.rename(file.with_stem("renamed"))


def ask_for_more_views(root, entry):
    write_params(root, d=entry | {"augment": {"schedules": 2, "steps": 2}})


@pytest.mark.parametrize("change", [flip_a_bit, remove_an_entry, rename_a_file, ask_for_more_views])
def test_a_complete_store_is_compared_again_only_after_a_change(change, tmp_path, model, monkeypatch):
    settings = {"backbone": f"hf:{model}", "methods": ["seq"], "augment": {"schedules": 1, "steps": 2}}
    write_params(tmp_path, d=(entry := task_media.images(tmp_path / "media") | settings))
    scan(Workspace(tmp_path))
    extract(Workspace(tmp_path), "d")
    assert not any(Plan(Workspace(tmp_path)).missing("d"))
    with monkeypatch.context() as patch:
        patch.setattr(status, "missing_rows", lambda *_: pytest.fail("compared again"))
        Plan(Workspace(tmp_path)).summary()
    change(tmp_path, entry)
    assert any(Plan(Workspace(tmp_path)).missing("d"))


def test_a_first_run_lists_each_store_s_missing_rows_once(tmp_path, model, monkeypatch):
    listed, list_work = [], stores._list_work

    def counted(missing, *arguments):
        listed.append(missing.store.path)
        list_work(missing, *arguments)

    monkeypatch.setattr(stores, "_list_work", counted)
    write_params(tmp_path, d=task_media.images(tmp_path / "media") | {"backbone": f"hf:{model}", "methods": ["seq"]})
    plan = Plan(Workspace(tmp_path))  # what the Snakefile asks
    plan.check_resources()
    assert all(plan.is_stale(*job) for step in ("scan", "extract", "train", "table") for job in plan.jobs(step))
    scan(Workspace(tmp_path))
    extract(Workspace(tmp_path), "d")
    assert sorted(listed) == sorted(tmp_path.glob("features/d/*.zarr"))
