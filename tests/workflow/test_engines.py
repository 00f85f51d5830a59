"""Snakemake and DVC share one cache."""

import json
import shutil

from ruamel.yaml import YAML

from framewake.plan.graph import AUDIT, EXPERIMENT_STEPS, MAIN_STEPS
from framewake.workflow import engine_files
from support.study import ENGINES, TABLE, TRAINING_IMAGES, Outcome, Study


def test_dvc_s_stages_are_the_plan_s_steps():
    main, experiments = (YAML().load(engine_files()[name])["stages"] for name in ("dvc.yaml", "experiments/dvc.yaml"))
    assert experiments == {step.name: {"cmd": f"framewake run {step.name}"} for step in EXPERIMENT_STEPS}
    assert list(main) == [step.name for step in (*MAIN_STEPS, AUDIT)]
    for step in (*MAIN_STEPS, AUDIT):
        stage = main[step.name].get("do", main[step.name])
        outputs = (entry for kind in ("outs", "metrics") for entry in stage.get(kind, ()))
        kept = {path for entry in outputs for path, options in entry.items() if options.get("persist")}
        assert kept == {path.format(dataset="${key}") for path in step.outputs}


def test_dvc_does_nothing_after_snakemake_and_then_lists_only_what_must_always_run(recorded, finished_original):
    second = Outcome(0, (finished_original.root.parent / "second-run.log").read_text(), "")
    assert (second.frames, second.trained, recorded.table()) == (0, [], finished_original.table())
    always = ["scan", *(f"experiments/dvc.yaml:{step.name}" for step in EXPERIMENT_STEPS)]
    assert json.loads(recorded.run("dvc", "status", "--json").stdout) == {name: ["always changed"] for name in always}


def test_snakemake_does_nothing_after_dvc(finished):
    table = finished.table()
    finished.run("rm", "-r", "features", "runs", "results", ".framewake", ".snakemake")
    assert finished.build("dvc").frames == 30 + TRAINING_IMAGES * 3
    assert finished.table() == table
    assert "Nothing to be done" in finished.run("snakemake").text


def test_a_clone_without_the_media_trains(recorded, tmp_path):
    recorded.run("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    recorded.commit()
    recorded.run("dvc", "push")
    recorded.run("git", "clone", "-q", ".", tmp_path / "clone")
    clone = Study(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert not (clone.root / "media").exists()
    assert clone.table() == recorded.table()
    assert "Nothing to be done" in clone.build("snakemake").text
    for engine, gamma in ((["snakemake"], 0.5), (["dvc", "repro"], 0.7)):
        clone.set(seq={"gamma": gamma})
        outcome = clone.run(*engine, "train")
        assert (outcome.frames, outcome.trained) == (0, ["seq"])
        assert "of the last scan serve" in outcome.text
    clone.set(augment={"schedules": 2})
    assert "the media are not here" in clone.build(status=1).text


def test_dvc_experiments_keep_shards_that_dvc_never_committed(recorded):
    recorded.commit()
    recorded.set(augment={"schedules": 2})
    assert recorded.run_steps("extract").frames == TRAINING_IMAGES * 3

    outcome = recorded.run("dvc", "exp", "run", "-S", "seq.seeds=1")
    assert (outcome.frames, len(outcome.trained)) == (0, 4)
    assert {row["seeds"] for row in recorded.rows()} == {"1"}
    assert "seq.seeds" in recorded.run("dvc", "params", "diff").stdout
    metrics = json.loads(recorded.run("dvc", "metrics", "diff", "--all", "--json").stdout)["results/metrics.json"]
    assert {"old", "new"} <= set(metrics["pics.hf:model.seq.accuracy"])
    recorded.run("dvc", "plots", "show")
    assert "curves.csv" in (recorded.root / "dvc_plots/index.html").read_text()


def test_a_dataset_with_no_path_is_skipped_with_a_note(recorded):
    table = recorded.table()
    recorded.set(datasets={"later": {"task": "actions", "path": None}})
    for engine in ENGINES:
        assert "with no path in params.yaml: later" in recorded.build(engine).text
    assert recorded.table() == table


def test_an_edited_table_is_written_again(finished):
    table = finished.table()
    (finished.root / TABLE).write_text("edited")
    shutil.rmtree(finished.root / ".snakemake")
    assert (finished.build().trained, finished.table()) == ([], table)


def test_the_report_shows_a_figure_that_is_asked_for_with_it(finished):
    finished.run("framewake", "run", "report", "head_weights")
    assert "data:image/png" in (finished.root / "results/report.html").read_text()
