"""The plan, the progress and the closing table."""

import re

from framewake import console
from framewake.cli.scores import read_scores, show_scores
from framewake.plan.workspace import Workspace
from framewake.store.runs import Run
from support.media import write_image


def test_a_run_refreshes_an_audit_and_the_plan_says_so(recorded):
    assert "Nothing to do" in recorded.call("plan").stdout
    (recorded.root / "media/pics/dog").rename(recorded.root / "media/pics/wolf")
    recorded.run_steps()
    assert [step["step"] for step in recorded.plan()["steps"]] == ["audit", "report"]
    outcome = recorded.run("framewake", "run")
    assert {row["label"] for row in recorded.rows("results/audit/pics/labels.csv")} >= {"cat", "wolf"}
    assert "Nothing to do" in recorded.call("plan").stdout
    assert "Unchanged: pics." in outcome.stdout and "accuracy" not in outcome.stdout


def test_good_photos_alone_end_in_their_threshold_and_other_datasets_are_not_shown_again(finished, capsys):
    for n in range(12):
        write_image(finished.root / f"media/good/{n}.png", seed=500 + n)
    entry = {"task": "anomaly", "path": "media/good", "backbone": "hf:model", "methods": ["nearest"]}
    finished.set(datasets={"good": entry})
    before = read_scores(Workspace(finished.root))
    finished.run_steps()
    show_scores(Workspace(finished.root), before)
    shown = capsys.readouterr().out
    (run,) = finished.root.glob("runs/main/good/nearest-*")
    assert f"{Run(run).record['chosen']['threshold']:.4g}" in shown
    assert not re.search(r" -\s", shown) and "baseline" not in shown and "Unchanged: pics." in shown


def test_warming_up_does_not_count_towards_the_time_left(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(console.time, "monotonic", lambda: now[0])
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    with console.progress("Encoding", 7001, "frames") as advance:
        for seconds, frames in ((100, 1), (10, 1000), (60, 6000)):
            now[0] += seconds
            advance(frames)
    assert capsys.readouterr().err.splitlines()[:2] == [
        "Encoding: 1/7,001 frames, ? frames/s, ? left",
        "Encoding: 1,001/7,001 frames, 100.00 frames/s, 01:00 left",
    ]


def test_one_progress_inside_another_moves_no_cursor_in_a_log(monkeypatch, capsys):
    monkeypatch.setattr(console, "_QUIET_SECONDS", 0)
    for _ in console.tracked("Training", range(2), "steps"):
        list(console.tracked("Embedding", range(2), "clips"))
    lines = capsys.readouterr().err.splitlines()
    assert {line.partition(":")[0] for line in lines} == {"Training", "Embedding"}
