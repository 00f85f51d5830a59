"""The entries of `predict` in params.yaml."""

import re

import pytest

from support.media import write_image

CSV = "results/predict/june.csv"


@pytest.fixture
def study(finished):
    for n in range(6):
        write_image(finished.root / f"new/{n}.png", seed=900 + n)
    (finished.root / "new/bad.png").write_text("<html>")
    finished.set(extract={"jobs": 2}, predict={"june": {"model": "pics", "path": "new", "top_k": 2}})
    return finished


def assert_equals_the_command(study):
    printed = study.call("predict", "pics", "new", "--top-k", "2", status=1).stdout
    (study.root / "printed.csv").write_text(printed)
    for ours, theirs in zip(study.rows(CSV), study.rows("printed.csv"), strict=True):
        assert float(ours.pop("probability")) == pytest.approx(float(theirs.pop("probability")), abs=2e-3)
        assert ours == theirs


def test_parts_share_the_files_and_a_later_run_answers_only_what_a_kill_or_a_change_left(study):
    def answered():
        return sum(log.read_text().count("\n") for log in study.root.glob(".framewake/predict/june/*/*.jsonl"))

    for part in (0, 1):
        study.call("step", "predict", "june", "--part", part)
    assert answered() == 6 and not (study.root / CSV).exists()
    log = max(study.root.glob(".framewake/predict/june/*/*.jsonl"), key=lambda log: log.stat().st_size)
    log.write_bytes(log.read_bytes()[:-9])
    assert "bad.png: it is a web page" in study.call("step", "predict", "june").stderr and answered() == 7
    write_image(study.root / "new/0.png", seed=1)
    (study.root / "new/1.png").unlink()
    study.call("step", "predict", "june")
    assert answered() == 8
    assert_equals_the_command(study)

    before = study.rows(CSV)
    is_seq = "Using seq" in study.call("predict", "pics", "new/0.png").stderr
    study.set(predict={"june": {"method": "baseline" if is_seq else "seq"}})
    study.call("step", "predict", "june")
    assert answered() == 5 and study.rows(CSV) != before


@pytest.mark.slow
def test_snakemake_trains_first_spreads_the_parts_and_then_has_nothing_to_do(study):
    study.set(datasets={"pics": {"methods": ["logistic"]}})
    options = ("-n", "--set-resources", "extract_part:mem_mb=1234")
    jobs = re.findall(r"rule predict_part:\n(?: .*\n)+", study.run("snakemake", "predict", *options).text)
    assert len(jobs) == 2 and all("mem_mb=1234" in job for job in jobs)
    assert study.run("framewake", "run", "predict").trained == ["logistic"]
    assert_equals_the_command(study)
    assert "Nothing to be done" in study.run("snakemake", CSV).text
    write_image(study.root / "new/more.png")
    assert "rule predict_entry" in study.run("snakemake", CSV, "-n").text
