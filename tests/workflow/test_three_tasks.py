"""Images, anomalies and actions, from files to figures, predictions and exports."""

import csv
import io
import json
import shutil

import numpy as np
import pytest

from framewake import load_predictor, open_store
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.plan.graph import EXPERIMENT_STEPS
from framewake.plan.workspace import Workspace
from support.media import write_video
from support.study import CLASSES, Study

TSAM = {"n_way": 2, "shots": [1, 2], "episodes": 50, "validation_episodes": 20, "steps": 2, "validate_every": 2}
ACTION_ROWS = ["frozen", "otam", "zero_shot", "tsam", "tsam_no_text", "tsam_side"]
ANOMALY_ROWS = ["baseline", "trajectories", "seq"]
SWEEPS = {"ce_weight": [2], "smooth_weight": [], "gamma": [], "supports": [], "steps": [2]}


@pytest.fixture(scope="module")
def study(once, model):
    def build(folder):
        study = Study.create(folder, model)
        study.add_pictures()
        lines = ["path,label,split,anomaly_start,anomaly_end"]
        for n, split in enumerate(["train"] * 4 + ["val"] * 2 + ["test"] * 2):
            write_video(folder / f"media/cctv/{n}.mp4", 20, seed=n)
            lines.append(f"{n}.mp4,fall,{split},5,12" if n % 2 else f"{n}.mp4,normal,{split},,")
        (folder / "media/cctv/manifest.csv").write_text("\n".join(lines))
        for n in range(24):
            write_video(folder / f"media/acts/{('train', 'val', 'test')[n // 8]}/act_{n // 4}/{n}.mp4", 6, seed=n)
        acts = {"task": "actions", "path": "media/acts", "backbone": "hf:model", "methods": ACTION_ROWS}
        cctv = {"task": "anomaly", "path": "media/cctv/manifest.csv", "backbone": "hf:model", "methods": ANOMALY_ROWS}
        datasets = {"cctv": cctv, "acts": acts, "other": acts | {"methods": ["frozen", "motion"]}}
        clips = {"frames": 3, "cached_blocks": 2, "views": 1}
        study.set(datasets=datasets, tsam=TSAM, clips=clips, seq={"sweeps": SWEEPS}, transfer={"train_on": "acts"})
        study.run_steps("report")

    return Study(once("three-tasks", build))


def printed(outcome):
    return list(csv.DictReader(io.StringIO(outcome.stdout)))


def test_the_table_has_each_task_s_rows(study):
    found = {(row["dataset"], row["method"], row["metric"]) for row in study.rows()}
    assert len(found) == len(study.rows())
    assert {("cctv", m, k) for m in ANOMALY_ROWS for k in ("auc", "ap", "auc_abnormal")} <= found
    assert {("acts", method, metric) for method in ACTION_ROWS for metric in ("1shot", "2shot")} <= found
    assert study.plan()["steps"] == []


def test_every_experiment_builds_with_no_encoding(study, tmp_path):
    study = study.copy(tmp_path / "study")
    # A process for each would take a minute. Snakemake would still run any whose declared outputs are not all there.
    for step in (step for step in EXPERIMENT_STEPS if step.name not in ("reversal", "augmentations")):
        assert study.call("step", step.name).frames == 0
    for name in ("pics", "cctv", "acts"):
        study.call("audit", name)
    assert study.run("framewake", "run", "all", "--cores", "1").frames == 0
    assert {log.stem for log in study.root.glob("logs/*")} == {"reversal", "augmentations", "audit.other", "all"}
    assert "Wrote" not in study.call("run", "all").text
    for step in EXPERIMENT_STEPS:
        assert step.index == step.receipt or study.rows(step.index)
    drawn = {file.parent.name for file in study.root.glob("results/figures/*/*.png")}
    assert drawn >= {step.name for step in EXPERIMENT_STEPS} - {"ablation", "components", "reversal"}
    figures = len(list(study.root.glob("results/figures/*/*.png")))
    assert (study.root / "results/report.html").read_text().count("data:image/png") == figures
    assert study.plan()["experiments_not_current"] == []
    second = study.run("dvc", "repro", "experiments/dvc.yaml:ablation")
    assert (second.frames, second.trained) == (0, [])
    study.set(seq={"sweeps": {"ce_weight": [3]}})
    assert "`framewake run sweeps`" in study.call("plan").stdout


def test_editing_a_description_encodes_that_text_alone(study, tmp_path):
    study = study.copy(tmp_path / "study")
    (study.root / "corpus").mkdir()
    (study.root / "corpus/acts.yaml").write_text("act_4: someone waves\n")
    outcome = study.build()
    assert (outcome.frames, "encoded 1 texts" in outcome.text) == (0, True)
    assert "zero_shot" in outcome.trained
    assert "zero_shot" in (study.root / "logs/finetune_tsam.acts.log").read_text()
    assert "frozen" not in outcome.trained


def test_image_predictions_equal_the_evaluation_s(study):
    run = chosen_run(Workspace(study.root), "pics").run
    files = [f"media/pics/{item_id}" for item_id in run.prediction("id")]
    outcome = study.call("predict", "pics", files[0], "params.yaml", "absent.jpg", *files[1:], status=1)
    assert "Cannot read params.yaml" in outcome.stderr
    assert "Cannot read absent.jpg" in outcome.stderr
    labels = [label.replace("=", "'=") for label in run.prediction("classes")[run.prediction("predicted")[0]]]
    assert [(row["path"], row["label"]) for row in printed(outcome)] == list(zip(files, labels, strict=True))
    assert [float(row["probability"]) for row in printed(outcome)] == pytest.approx(
        run.prediction("probability")[0], abs=1e-4
    )


def test_anomaly_predictions_equal_the_evaluation_s(study):
    trained = chosen_run(Workspace(study.root), "cctv")
    files = [study.root / "media/cctv" / item_id for item_id in trained.run.prediction("id")]
    rows = [row for answer in Predictor(trained).predict(files) for row in answer.rows]
    assert [row["score"] for row in rows] == pytest.approx(trained.run.prediction("score"), abs=1e-4)
    assert [(row["frame"], row["time"]) for row in rows[:20]] == [(n + 1, pytest.approx(n / 10)) for n in range(20)]
    above = {(row["path"], row["frame"]) for row in rows if row["score"] >= 0.5}
    found = [row for answer in Predictor(trained).predict(files, intervals=True) for row in answer.rows]
    assert {(row["path"], n) for row in found for n in range(row["start_frame"], row["end_frame"] + 1)} == above


def test_new_actions_are_told_apart_from_one_example_each(study, tmp_path):
    clips = {"wave": study.root / "media/acts/test/act_4/16.mp4", "007": study.root / "media/acts/test/act_5/20.mp4"}
    for label, clip in clips.items():
        (tmp_path / label).mkdir()
        shutil.copy(clip, tmp_path / label)
    predictor = Predictor(chosen_run(Workspace(study.root), "acts", "tsam_side"))
    answers = list(predictor.predict(clips.values(), support=tmp_path, text=False, top_k=5))
    assert [[row["label"] for row in answer.rows] for answer in answers] == [["wave", "007"], ["007", "wave"]]
    (with_text,) = predictor.predict([clips["wave"]], support=tmp_path, top_k=2)
    assert sum(row["probability"] for row in with_text.rows) == pytest.approx(1)
    assert with_text.rows != answers[0].rows


def test_an_exported_run_predicts_without_the_workspace(study, tmp_path):
    study = study.copy(tmp_path / "study")
    picture = shutil.copy(study.root / "media/pics/cat/0.png", tmp_path)
    (expected,) = Predictor(chosen_run(Workspace(study.root), "pics")).predict([picture], top_k=3)
    study.call("export", "pics", tmp_path / "exported", "--run")
    shutil.rmtree(study.root)
    assert {file.suffix for file in (tmp_path / "exported").rglob("*.*")} == {".json", ".safetensors"}
    assert list(load_predictor(tmp_path / "exported").predict([picture], top_k=3)) == [expected]
    assert {row["label"] for row in expected.rows} == set(CLASSES)
    (row,) = printed(Study(tmp_path).run("framewake", "predict", "exported", "0.png"))
    assert float(row["probability"]) == pytest.approx(expected.rows[0]["probability"], abs=1e-5)


def test_features_survive_export_and_import(study, tmp_path):
    study = study.copy(tmp_path / "study")
    study.call("export", "cctv", "cctv.h5")
    study.call("import", "cctv_h5", "cctv.h5", "--task", "anomaly")
    study.call("export", "cctv", "cctv-npy")
    study.call("import", "cctv_npy", "cctv-npy", "--task", "anomaly")
    study.call("export", "pics", "pics.h5")
    study.call("import", "pics_h5", "pics.h5", "--task", "images")
    for name in ("cctv_h5", "cctv_npy", "pics_h5"):
        for stores in zip(study.stores(name.partition("_")[0]), study.stores(name), strict=True):
            original, imported = (open_store(store).to_xarray() for store in stores)
            if "trajectories" in original:  # of the files that train under both the scan's split and the final one
                both = sorted(set(original["item"].values) & set(imported["item"].values))
                assert len(both) > 12
                original, imported = original.sel(item=both), imported.sel(item=both)
            assert imported.equals(original)

    # I3D's form: a file for each video, with 10 crops of each segment. The abnormal segments stand out.
    (tmp_path / "i3d").mkdir()
    for n in range(8):
        features = np.random.default_rng(n).normal(1, 0.1, size=(5, 10, 16))
        features[1:3, :, 0] += 9 * (n % 2)
        np.save(tmp_path / f"i3d/{n}_i3d.npy", features)
    labels = ("--labels", "media/cctv/manifest.csv")
    refused = study.call("import", "i3d", tmp_path / "i3d", "--task", "anomaly", *labels, status=1)
    assert "--stride" in refused.stderr
    study.call("import", "i3d", tmp_path / "i3d", "--task", "anomaly", *labels, "--stride", "4")
    own = {"video": {"stride": 4}, "augment": {"seed": 0}}  # a shared setting leaves imported stores alone
    study.set(video={"stride": 2}, augment={"seed": 1}, datasets={"cctv": own, "pics": own})
    assert study.run_steps().frames == 0
    values = {(row["dataset"], row["method"], row["metric"]): row["value"] for row in study.rows()}
    assert float(values["i3d", "seq", "auc"]) == 100
    assert ("pics_h5", "seq", "accuracy") in values


def test_verify_live_tells_agreement_from_disagreement(study, tmp_path):
    study = study.copy(tmp_path / "study")
    cosines = study.call("verify", "--live").stdout.count("lowest cosine")
    assert (
        cosines
        == len(json.loads(study.call("inspect", "--json").stdout))
        == len(list(study.root.glob("features/*/*.zarr")))
    )
    for n in range(4):
        write_video(study.root / f"media/cctv/{n}.mp4", 20, seed=50 + n)
    assert "other features now" in study.call("verify", "cctv", "--live", status=1).stdout
