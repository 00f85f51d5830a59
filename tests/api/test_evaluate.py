"""`framewake evaluate`."""

import csv
import io
import shutil

import pytest
from typer.testing import CliRunner

from framewake import FramewakeError
from framewake.api.trained import chosen_run
from framewake.cli import application
from framewake.plan.workspace import Workspace
from framewake.steps.export import export_model


def evaluate(*arguments, status=0):
    result = CliRunner().invoke(application(), ["evaluate", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status and result.stdout.startswith("metric,value,ci95,n\n")
    return {row["metric"]: row for row in csv.DictReader(io.StringIO(result.stdout))}


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text())))


@pytest.mark.parametrize(
    ("kind", "path"),
    [("images", "media"), ("videos", "media/test"), ("anomalous_stills", "media"), ("anomalous_videos", "media")],
)
def test_the_test_files_get_the_table_s_scores_and_training_files_are_left_out(
    kind, path, trained, tmp_path, monkeypatch
):
    monkeypatch.chdir(root := trained(kind))
    found = evaluate("d", path, "--output", tmp_path)
    saved = {each["metric"]: each for each in chosen_run(Workspace(root), "d").run.record["scores"] if not each["part"]}
    assert len(found) >= 3 and next(iter(found)) == next(iter(saved))
    for metric, row in found.items():
        assert (float(row["value"]), int(row["n"])) == (
            pytest.approx(saved[metric]["value"], abs=0.5),
            saved[metric]["n_test"],
        )


def test_an_export_names_its_mistakes_and_unreadable_files(trained, tmp_path, monkeypatch):
    root = trained("images")
    export_model(Workspace(root), "d", tmp_path / "model", method=None, support=None, subset=None)
    monkeypatch.chdir(tmp_path)
    new = shutil.copytree(root / "media/test", tmp_path / "new")
    (new / "cat").rename(new / "Cat")
    (new / "owl").rename(new / "=fox")
    (new / "dog/broken.png").write_text("no picture")
    shutil.copy(root / "media/train/dog/0.png", new / "dog")
    accuracy = evaluate("./model", "new", status=1)["accuracy"]
    assert (accuracy["value"], accuracy["n"]) == ("66.67", "6") and float(accuracy["ci95"]) > 20
    output = tmp_path / "results/evaluations/model/new"
    mistakes = rows(output / "mistakes.csv")
    assert sorted(row["path"] for row in mistakes) == ["'=fox/8.png", "'=fox/9.png"]
    fox = ",".join(str([row["predicted"] for row in mistakes].count(name)) for name in ("cat", "dog", "owl"))
    assert (output / "confusion.csv").read_text().splitlines()[1:] == [f"'=fox,{fox}", "cat,2,0,0", "dog,0,2,0"]
    assert evaluate("./model", "new/Cat")["accuracy"]["n"] == "2"
    with pytest.raises(FramewakeError, match="one of the model's labels"):
        evaluate("./model", "new/=fox")


def test_actions_are_scored_against_their_examples(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(root := trained("actions"))
    for name in ("act_4/16.mp4", "act_5/20.mp4"):
        (example := tmp_path / "examples" / name).parent.mkdir(parents=True)
        shutil.copy(root / "media/test" / name, example)
    accuracy = evaluate("d", "media/test", "--support", tmp_path / "examples", "--output", tmp_path)["accuracy"]
    assert accuracy["n"] == "6"
    assert float(accuracy["value"]) == pytest.approx(100 - 100 * len(rows(tmp_path / "mistakes.csv")) / 6, abs=0.01)
