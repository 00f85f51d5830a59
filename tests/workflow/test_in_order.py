"""`framewake run` with no Snakemake."""

import re

import pytest

from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.run import _needs_snakemake
from support.media import write_image
from support.study import TABLE


def pictures(study):
    return set(re.findall(r"data:image/jpeg;base64,[\w+/=]+", (study.root / "results/report.html").read_text()))


def test_it_builds_what_snakemake_does_and_leaves_it_nothing(finished):
    table = finished.table()
    finished.run("rm", "-r", "features", "runs", "results", "logs", ".framewake")
    assert finished.run("framewake", "run").frames and finished.table() == table
    assert {log.stem for log in finished.root.glob("logs/*")} == {"extract.pics", "train.pics", "table", "report"}
    assert "encoded" in (finished.root / "logs/extract.pics.log").read_text()
    assert "Nothing to be done" in finished.run("snakemake").text


def test_a_new_label_loads_no_slow_library_and_a_changed_picture_is_drawn_again(finished):
    finished.set(datasets={"pics": {"methods": ["logistic", "discriminant"]}})
    finished.call("run")
    report = (finished.root / "results/report.html").read_text()
    (finished.root / "media/pics/dog").rename(finished.root / "media/pics/wolf")
    outcome = finished.run("python", "-X", "importtime", "-m", "framewake", "run")
    assert outcome.trained == ["discriminant", "logistic"] and " pydantic\n" in outcome.stderr
    assert not [name for name in ("torch", "sklearn", "snakemake", "numba") if f" {name}\n" in outcome.stderr]
    assert "wolf" in (finished.root / "results/report.html").read_text() and "wolf" not in report

    before = pictures(finished)
    write_image(finished.root / "media/pics/cat/0.png", seed=999)
    finished.call("run")
    cached = pictures(finished)
    for name in (".framewake/thumbnails.json", "results/report.html"):
        (finished.root / name).unlink()
    finished.call("run")
    assert before != cached == pictures(finished)


def test_a_target_takes_only_its_own_steps(finished):
    finished.set(datasets={"more": {"task": "images", "path": "media/pics", "backbone": "hf:model"}})
    finished.set(seq={"gamma": 0.5})
    jobs = Plan(Workspace(finished.root)).jobs_to_run
    assert jobs([("train", "pics")]) == [("scan", ""), ("train", "pics")]
    assert jobs([("extract", "")]) == [("scan", ""), ("extract", "more")]
    assert [step for step, _ in jobs([("report", ""), ("ablation", "")])][-3:] == ["table", "ablation", "report"]


def test_a_step_s_error_is_in_its_log(finished):
    (finished.root / TABLE).unlink()
    (finished.root / TABLE).mkdir()
    assert "table1.csv" in finished.run("framewake", "run", status=1).stderr
    assert "Error" in (finished.root / "logs/table.log").read_text()


@pytest.mark.parametrize("change", ["Snakefile", "profiles/default/config.yaml", "jobs", "SNAKEMAKE_PROFILE"])
def test_whatever_concerns_snakemake_brings_it_in(finished, monkeypatch, change):
    assert not _needs_snakemake(Workspace(finished.root))
    if change == "jobs":
        finished.set(extract={"jobs": 2})
    elif change.isupper():
        monkeypatch.setenv(change, "cluster")
    else:
        with (finished.root / change).open("a") as file:
            file.write("# edited\n")
    assert _needs_snakemake(Workspace(finished.root))
