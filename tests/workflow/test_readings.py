"""A row is of the bytes that its hash names."""

import shutil

import numpy as np
import pytest

from framewake import open_store
from framewake.errors import FramewakeError
from framewake.plan.workspace import Workspace
from framewake.steps.dispatch import run_step
from support.media import truncate
from support.stale_steps import build
from support.study import Study


@pytest.fixture
def study(tmp_path, model):
    study = Study.create(tmp_path / "study", model)
    study.add_pictures()
    study.set(datasets={"pics": {"methods": ["baseline"]}}, augment={"schedules": 0})
    return study


def extract(study):
    run_step(Workspace(study.root), "extract", "pics", part=None, in_workflow=False)


def rows(study):
    store = open_store(max(study.stores(), key=lambda path: path.stat().st_mtime_ns))
    return {item: store[item]["features"] for item in store.ids}


def test_files_that_change_after_the_scan_leave_no_wrong_row_or_skip(study, tmp_path):
    cat, dog, kept = study.root / "media/pics/cat/0.png", study.root / "media/pics/dog/0.png", tmp_path / "cat.png"
    build(study, "scan")
    shutil.copy(cat, kept)
    for change in (lambda: shutil.copy(dog, cat), lambda: truncate(cat)):
        change()
        with pytest.raises(FramewakeError, match=r"cat/0\.png changed after it was scanned"):
            extract(study)
        shutil.copy(kept, cat)
    build(study, "extract")
    stored = rows(study)
    assert len(stored) == 30 and not np.allclose(stored["cat/0.png"], stored["dog/0.png"], atol=1e-3)
