"""A row is of the bytes that its hash names, as today's readers show them."""

import shutil

import numpy as np
import pytest

from framewake import open_store
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.errors import FramewakeError
from framewake.plan import resolve
from framewake.plan.workspace import Workspace
from framewake.steps.dispatch import run_step
from support.devices import jpeg_bytes
from support.media import picture, truncate, write_image
from support.stale_steps import build, frames_to_encode, stale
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
    return {item: store[item]["clean"] for item in store.ids}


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


def test_only_files_that_now_read_differently_are_encoded_again(study, monkeypatch):
    pics, grey = study.root / "media/pics", picture()[..., 0]
    write_image(pics / "cat/12bit.png", grey.astype(np.uint16) << 4)
    write_image(pics / "cat/16bit.png", grey.astype(np.uint16) << 8)
    write_image(pics / "dog/cut.png", np.dstack([picture(), grey]))
    write_image(pics / "dog/opaque.png", np.dstack([picture(), np.full_like(grey, 255)]))
    (pics / "dog/panorama.jpg").write_bytes(jpeg_bytes(picture(1))[:-2])
    with monkeypatch.context() as earlier:  # rows under the plain hashes, as release 0.1.0 stored them
        earlier.setattr(resolve, "newly_read", lambda *_: ())
        build(study, "extract")
    before = {item["id"]: item for item in study.items()}
    assert frames_to_encode(study) == 3
    build(study, "extract")
    changed = [item for item in study.items() if item != before[item["id"]]]
    assert [item["id"] for item in changed] == ["cat/12bit.png", "dog/cut.png", "dog/panorama.jpg"]
    assert all(item["split"] == before[item["id"]]["split"] for item in changed)
    assert not {"scan", "extract"} & {step for step, _ in stale(study)}


def test_a_value_range_holds_for_the_store_and_the_predictor(study):
    pics, grey = study.root / "media/pics", picture()[..., 0]
    write_image(pics / "cat/plain.png", grey)
    thermal = write_image(pics / "dog/thermal.png", 7000 + 4 * grey.astype(np.uint16))
    study.set(datasets={"pics": {"value_range": [7000, 8020]}})
    build(study, "train")
    stored = rows(study)
    np.testing.assert_allclose(stored["dog/thermal.png"], stored["cat/plain.png"], atol=1e-5)
    assert "extract" not in dict(stale(study))
    first, second = Predictor(chosen_run(Workspace(study.root), "pics")).predict([thermal, pics / "cat/plain.png"])
    assert first.rows[0]["probability"] == pytest.approx(second.rows[0]["probability"], abs=1e-5)
    study.set(datasets={"pics": {"value_range": [8020, 7000]}})
    with pytest.raises(FramewakeError, match=r"value_range.*black"):
        stale(study)
