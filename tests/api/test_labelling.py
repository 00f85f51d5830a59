"""A dataset that starts with no labels, and gets them from the workspace's own file."""

import csv

import framewake
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.audit import audit
from framewake.steps.results import report
from support.in_process import build, write_params
from support.media import write_image


def test_files_are_encoded_once_and_only_labelled_ones_train(tmp_path, model):
    for number in range(14):
        write_image(tmp_path / f"media/{number}.png", seed=number)
    entry = {"task": "images", "path": "media", "backbone": f"hf:{model}", "methods": ["logistic"]}
    assert build(write_params(tmp_path, d=entry)) == []
    report(Workspace(tmp_path))
    before = framewake.open_dataset("d", tmp_path)
    assert set(before.labels) == {""} and len(before.features) == 14

    labels = {f"{number}.png": "ab"[number % 2] for number in range(10)}
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/d.csv").write_text("\n".join(["path,label", *map(",".join, labels.items())]))
    assert Plan(Workspace(tmp_path)).summary()["frames_to_encode"] == 0
    assert {row["method"] for row in build(tmp_path)} >= {"logistic"}
    after = framewake.open_dataset("d", tmp_path)
    assert after.labels.tolist() == [labels.get(each, "") for each in after.ids]
    assert ((after.splits == "unlabelled") == (after.labels == "")).all() and (after.features == before.features).all()

    audit(Workspace(tmp_path), "d")
    report(Workspace(tmp_path))
    with (tmp_path / "results/audit/d/labels.csv").open() as file:
        assert {row["path"] for row in csv.DictReader(file)} == labels.keys()
    assert "Also 4 files with no label" in (tmp_path / "results/report.html").read_text()
