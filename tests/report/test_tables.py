import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from framewake.errors import FramewakeError
from framewake.report.tables import write_experiment_tables, write_main_tables
from framewake.store.runs import Score
from support.reports import BACKBONE, CLIP, anomaly_result, entry, every_task, manifest, mean_score

MAIN_FILES = {"table1.csv", "table1.md", "table1.tex", "differences.csv", "details.csv", "metrics.json", "curves.csv"}
IMAGES = manifest("images")


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def find(rows, **cells):
    (row,) = (row for row in rows if cells.items() <= row.items())
    return row


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    return every_task(tmp_path_factory.mktemp("runs"), ["cat", "dog", "fish"])


@pytest.fixture(scope="module")
def results(entries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    write_main_tables(entries, folder)
    return folder


def test_every_file_exists_without_entries(tmp_path):
    write_main_tables([], tmp_path)
    write_experiment_tables("sweeps", [], tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == MAIN_FILES | {"sweeps.csv", "sweeps.md", "sweeps.tex"}
    assert (tmp_path / "table1.csv").read_text() == (
        "dataset,task,backbone,method,metric,value,ci95,seeds,n_test,paper,note,supervision,skipped,duplicates\n"
    )
    assert json.loads((tmp_path / "metrics.json").read_text()) == {}


def test_a_row_holds_the_score_and_half_its_interval(tmp_path):
    data = manifest("images", skipped={"a": "empty", "b": "empty"}, duplicates=(("c", "d"),))
    write_main_tables([entry(tmp_path, data, "seq", [mean_score("accuracy", np.arange(400) < 300)])], tmp_path)
    row, _ = read(tmp_path / "table1.csv")
    assert float(row.pop("ci95")) == pytest.approx(196 * np.sqrt(0.75 * 0.25 / 400), rel=0.1)
    assert list(row.values()) == [
        "pets",
        "images",
        BACKBONE,
        "seq",
        "accuracy",
        "75.00",
        "1",
        "400",
        "",
        "",
        "",
        "2",
        "1",
    ]
    scores = {"seq": {"accuracy": 75}, "best": {"accuracy": 75}}
    assert json.loads((tmp_path / "metrics.json").read_text()) == {"pets": {BACKBONE: scores, "chosen": scores}}


def test_the_order_of_the_entries_changes_no_byte(entries, results, tmp_path):
    write_main_tables(entries[::-1], tmp_path)
    for name in MAIN_FILES:
        assert (tmp_path / name).read_bytes() == (results / name).read_bytes(), name


def test_headline_scores_are_in_the_table_and_the_others_in_the_details(results):
    table, details = read(results / "table1.csv"), read(results / "details.csv")
    assert len({(row["dataset"], row["method"], row["metric"]) for row in table}) == len(table) == 5 + 4 * 3 + 6 * 2
    assert find(table, dataset="intruders", method="seq", metric="auc")["supervision"] == "frames"
    assert find(table, dataset="pets", method="seq")["note"] == ""
    empty = find(table, method="zero_shot", metric="1shot")
    assert (empty["value"], empty["note"]) == ("", "synthetic data; the backbone has no text tower")
    assert {"", "type:walker", "scenario:shop"} <= {row["part"] for row in details}
    assert "park: undefined with no anomaly." in (results / "table1.md").read_text(encoding="utf-8")


def test_curves_are_tidy(entries, results):
    step, value = entries[0].run.record["curves"]["loss"][4]
    row = find(read(results / "curves.csv"), run=f"pets/{BACKBONE}/baseline", curve="loss", step=str(step))
    assert float(row["value"]) == pytest.approx(value, rel=1e-5)


def test_pairing_finds_a_gain_that_the_two_intervals_hide(tmp_path):
    units = np.arange(1000)
    outcomes = {"baseline": units < 500, "views": units >= 490, "trajectories": units < 520, "seq": units < 500}
    scored = [entry(tmp_path, IMAGES, method, [mean_score("accuracy", right)]) for method, right in outcomes.items()]
    write_main_tables(scored, tmp_path)
    rows = [row for row in read(tmp_path / "differences.csv") if row["method"] != "best"]
    assert len(rows) == 6
    gain = find(rows, method="trajectories", against="baseline")
    assert (gain["difference"], gain["verdict"]) == ("2.00", "higher")
    assert scored[0].measures[0].ci95 > 2
    # The textbook interval of a paired mean: 2% of the units differ.
    half = 196 * np.sqrt(0.02 * 0.98 / 1000)
    assert [float(gain["low"]), float(gain["high"])] == pytest.approx([2 - half, 2 + half], abs=0.15)
    assert find(rows, method="views", against="baseline")["verdict"] == "within noise"
    assert find(rows, method="seq", against="baseline")["verdict"] == "within noise"
    loss = find(rows, method="seq", against="trajectories")
    assert (loss["difference"], loss["verdict"]) == ("-2.00", "lower")


def test_scores_that_cannot_be_paired_get_no_verdict(tmp_path):
    scores = {
        "baseline": mean_score("accuracy", np.zeros(10)),
        "views": mean_score("accuracy", np.ones(11)),
        "seq": Score("accuracy", 50, 1, 10),
    }
    write_main_tables([entry(tmp_path, IMAGES, method, [score]) for method, score in scores.items()], tmp_path)
    assert [(row["low"], row["verdict"]) for row in read(tmp_path / "differences.csv")] == [("", "no interval")] * 6


def test_backbones_share_a_table_but_not_a_name(tmp_path):
    score = [mean_score("accuracy", np.ones(4))]
    two = [entry(tmp_path, IMAGES, "seq", score, backbone=backbone) for backbone in (BACKBONE, CLIP)]
    write_main_tables(two, tmp_path)
    assert len(read(tmp_path / "table1.csv")) == 4
    assert f"| pets with {CLIP}: Accuracy |" in (tmp_path / "table1.md").read_text(encoding="utf-8")
    with pytest.raises(FramewakeError, match="both called"):
        write_main_tables([two[0], entry(tmp_path, IMAGES, "seq", score)], tmp_path)


def test_labels_stay_text_in_every_format(tmp_path):
    data = manifest("anomaly", ("normal", "50%_|&<b>"))
    write_main_tables([entry(tmp_path, data, "seq", anomaly_result(data, 0.5), backbone="=1+1")], tmp_path)
    assert read(tmp_path / "table1.csv")[0]["backbone"] == "'=1+1"
    assert r"| 50%\_\|\&\<b\>: AUC |" in (tmp_path / "table1.md").read_text(encoding="utf-8")
    assert r"{50\%\_\textbar{}\&\textless{}b\textgreater{}}" in (tmp_path / "table1.tex").read_text(encoding="utf-8")


def test_an_experiment_is_compared_with_the_main_run(tmp_path):
    def variant(value, right, runs):
        score, tags = mean_score("accuracy", np.arange(100) < right), {"setting": "gamma", "value": value, "on": True}
        return entry(tmp_path, IMAGES, "seq", [score], tags=tags, runs=runs)

    variants = [variant(0.01, 60, "sweeps"), variant(0.1, 80, "main"), variant(1.0, 81, "sweeps")]
    write_experiment_tables("sweeps", variants, tmp_path)
    columns = ("setting", "tag_value", "on", "value", "difference", "verdict")
    assert [[row[column] for column in columns] for row in read(tmp_path / "sweeps.csv")] == [
        ["gamma", "0.01", "yes", "60.00", "-20.00", "lower"],
        ["gamma", "0.1", "yes", "80.00", "", ""],
        ["gamma", "1.0", "yes", "81.00", "1.00", "within noise"],
    ]
    assert (tmp_path / "sweeps.md").read_text(encoding="utf-8").count("| reference |") == 1


def test_reversal_sets_each_run_against_itself(entries, tmp_path):
    write_experiment_tables("reversal", [each for each in entries if each.method in ("otam", "tsam")], tmp_path)
    rows = read(tmp_path / "reversal.csv")
    forwards, backwards = (find(rows, method="otam", metric=name) for name in ("1shot", "1shot_reversed_queries"))
    assert float(backwards["difference"]) == pytest.approx(float(backwards["value"]) - float(forwards["value"]))
    assert (backwards["verdict"], forwards["verdict"]) == ("lower", "")
    assert find(rows, method="otam", metric="1shot_reversed_both")["difference"] == "0.00"
    assert "Queries reversed" in (tmp_path / "reversal.tex").read_text(encoding="utf-8")


def test_writing_tables_and_the_page_needs_no_heavy_library():
    code = "import sys, framewake.report.tables, framewake.report.page; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "matplotlib", "pandas", "scipy"} & set(loaded)
