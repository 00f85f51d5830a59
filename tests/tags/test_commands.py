"""A small synthetic set of tags, from `add` to an exported model."""

import csv
import io
import json

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import framewake
from framewake.report.folds import combined_run
from framewake.store.runs import Run
from support import task_media
from support.in_process import dataset_backbone
from support.study import Study


def lines(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def study(once, model):
    """With no given split, so it is cross-validated. One photo is unlabelled."""

    def build(root):
        study = Study.create(root, model)
        task_media.tags(root / "media")
        rows = [line.rpartition(",")[0] for line in (root / "media/manifest.csv").read_text().splitlines()]
        (root / "media/manifest.csv").write_text("\n".join([f"{rows[0]},group", *(f"{r},{r[:5]}" for r in rows[1:41])]))
        (root / "media/new.csv").write_text("\n".join([rows[0], *rows[41:]]).replace("sky blue", "Sky_Blue"))
        (root / "labels").mkdir(exist_ok=True)
        (root / "labels/d.csv").write_text("path,label\n0.png,\n")
        study.call("add", "d", "media/manifest.csv", "--task", "tags", "--backbone", "hf:model")
        study.run_steps("report")

    return Study(once("tags-study", build))


def test_the_table_s_map_is_that_of_the_saved_predictions(study):
    [best] = [row for row in study.rows() if row["method"] == "best"]
    rows, tags = study.rows("results/predictions/d.csv"), ["green", "red", "sky blue"]
    truth = [[tag in row["label"].split(";") for tag in tags] for row in rows]
    sure = [[float(row[f"probability:{tag}"]) for tag in tags] for row in rows]
    assert (best["metric"], best["n_test"]) == ("map", "39") and "cross-validation" in best["note"]
    assert float(best["value"]) == pytest.approx(100 * average_precision_score(truth, sure), abs=0.01)
    details = {(row["part"], row["metric"]) for row in study.rows("results/details.csv")}
    assert details >= {(f"tag:{tag}", metric) for tag in tags for metric in ("ap", "precision", "recall")}
    assert "Each tag, by" in (study.root / "results/report.html").read_text()
    study.call("audit", "d")
    assert len(study.rows("results/audit/d/labels.csv")) == 39


def test_predict_gives_a_line_for_each_tag_or_an_empty_one(study):
    every = lines(study.call("predict", "d", "media/47.png", "--threshold", "0").stdout)
    assert list(every[0]) == ["path", "label", "probability"]
    assert sorted(row["label"] for row in every) == ["green", "red", "sky blue"]
    assert lines(study.call("predict", "d", "media/47.png", "--top-k", "2").stdout) == every[:2]
    [none] = lines(study.call("predict", "d", "media/47.png", "--threshold", "1").stdout)
    assert none["label"] == ""
    assert float(none["probability"]) == pytest.approx(np.prod([1 - float(r["probability"]) for r in every]), abs=1e-5)
    assert "Give 0 to 1" in study.call("predict", "d", "media/47.png", "--threshold", "50", status=1).text


def test_evaluate_scores_what_predict_answers(study, tmp_path):
    found = {
        row["metric"]: row for row in lines(study.call("evaluate", "d", "media/new.csv", "--output", tmp_path).stdout)
    }
    rows = lines(study.call("predict", "d", *(f"media/{n}.png" for n in range(40, 50)), "--threshold", "0").stdout)
    sure = {(row["path"], row["label"]): float(row["probability"]) for row in rows}
    table = [[sure[f"media/{n}.png", tag] for tag in ("red", "green", "sky blue")] for n in range(40, 50)]
    truth = (np.arange(40, 50)[:, None] >> np.arange(3)) & 1
    assert float(found["map"]["value"]) == pytest.approx(100 * average_precision_score(truth, table), abs=0.01)
    assert list(found) == ["map", "precision", "recall", "f1"]
    assert sorted(row["tag"] for row in study.rows(tmp_path / "tags.csv")) == ["green", "red", "sky blue"]


def test_a_dataset_opens_and_fits(study):
    dataset = framewake.open_dataset("d", study.root)
    labels = dict(zip(dataset.ids, dataset.labels, strict=True))
    assert [labels[f"{n}.png"] for n in (0, 3, 8)] == ["", "green;red", "(none)"]
    model = framewake.fit(dataset)
    assert model.classes == ["green", "red", "sky blue"] and model.predict(dataset.features).shape == (40, 3)


@pytest.mark.slow
def test_the_onnx_file_gives_the_predictor_s_probabilities(study, tmp_path):
    import onnxruntime

    study.call("export", "d", tmp_path / "d.onnx", "--run")
    session = onnxruntime.InferenceSession(tmp_path / "d.onnx")
    about = session.get_modelmeta().custom_metadata_map
    tags, limits = json.loads(about["classes"]), json.loads(about["thresholds"])
    sure = session.run(None, {"pixels": framewake.read_image(study.root / "media/43.png")})[0]
    given = {
        row["label"]: float(row["probability"]) for row in lines(study.call("predict", "d", "media/43.png").stdout)
    }
    assert {tag: p for tag, p, limit in zip(tags, sure, limits, strict=True) if p >= limit} == pytest.approx(
        given, abs=0.03
    )


def test_folds_that_choose_different_rows_are_scored_together(study):
    pair = dataset_backbone(study.root, "d")
    linear, patches = (Run(run.folder) for run in pair.runs())
    mixed = combined_run(patches, [linear, patches, linear, patches], pair.manifest)
    sure = np.where(linear.prediction("fold") % 2, *(run.prediction("probability") for run in (linear, patches)))
    expected = 100 * average_precision_score(linear.prediction("label").T, sure.T)
    assert mixed.record["scores"][0]["value"] == pytest.approx(expected)


def test_exported_features_import_with_their_tags(study, tmp_path):
    copy = study.copy(tmp_path / "copy")
    copy.call("export", "d", tmp_path / "d.h5")
    copy.call("import", "again", tmp_path / "d.h5", "--task", "tags")
    labels = [{item["id"]: item["label"] for item in copy.items(name) if "label" in item} for name in ("d", "again")]
    assert labels[0] == labels[1]
