"""A mistake gets one clear message, before any encoding."""

import shutil
from collections import namedtuple

import pytest

from framewake import FramewakeError
from framewake.methods.registry import schema
from framewake.params import load_params
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x", "media/none"), "does not exist"),
        (("x", "media/pics", "--backbone", "dinov2"), "does not name a backbone"),
        (("x", "media/pics", "--backbone", "hf:./nowhere"), "Check the path"),
        (("a b", "media/pics"), "may hold only"),
    ],
)
def test_a_refused_dataset_leaves_params_alone(finished, arguments, message):
    before = (finished.root / "params.yaml").read_bytes()
    assert message in finished.call("add", *arguments, "--task", "images", status=1).stderr
    assert (finished.root / "params.yaml").read_bytes() == before


def test_snakemake_prints_a_wrong_key_once(finished):
    finished.set(seq={"gama": 1})
    assert finished.build(status=1).text.count("unknown key 'gama'. Did you mean 'gamma'?") == 1


def test_a_wrong_target_gets_the_nearest(finished):
    assert "Did you mean 'ablation'?" in finished.call("run", "ablations", status=1).stderr


def test_a_run_that_would_fill_the_disk_is_refused(finished, monkeypatch):
    finished.set(augment={"schedules": 2})
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1000))
    with pytest.raises(FramewakeError, match=r"augment\.schedules"):
        Plan(Workspace(finished.root)).check_resources()


def test_too_many_unreadable_files_stop_the_run(finished):
    for n in range(5):
        (finished.root / f"media/pics/cat/page{n}.jpg").write_text(f"<html>{n}</html>")
    assert "extract.max_skipped" in finished.run_steps(status=1).text
    finished.call("gc", "--skipped")
    assert finished.plan()["items_to_encode"] == 5


def test_planning_and_inspecting_load_no_torch(finished):
    for command in ("plan", "inspect"):
        imports = finished.run("python", "-X", "importtime", "-m", "framewake", command).stderr
        assert " pydantic\n" in imports
        assert not any(f" {module}\n" in imports for module in ("torch", "zarr", "pandas", "sklearn", "av"))


def test_init_keeps_what_is_there(finished):
    before = {name: (finished.root / name).read_bytes() for name in ("params.yaml", ".gitignore")}
    finished.call("init", ".", "--preset", "demo")
    assert {name: (finished.root / name).read_bytes() for name in before} == before


def test_params_saved_on_windows_read_the_same(tmp_path):
    text = "seq:\n  gamma: 1e-3\ndatasets:\n  no:\n    task: images\n    path: 'C:\\é'\n    seq: {epochs: 3}\n"
    (tmp_path / "clean.yaml").write_text(text, encoding="utf-8")
    (tmp_path / "windows.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    params = load_params(tmp_path / "windows.yaml", schema()[0])
    assert params == load_params(tmp_path / "clean.yaml", schema()[0])
    assert (params.datasets["no"].seq.gamma, params.datasets["no"].seq.epochs) == (0.001, 3)
    (tmp_path / "wide.yaml").write_text(text, encoding="utf-16")
    with pytest.raises(FramewakeError, match="UTF-8"):
        load_params(tmp_path / "wide.yaml", schema()[0])
