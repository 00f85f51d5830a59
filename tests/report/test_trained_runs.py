"""The report reads runs by the names of their arrays and scores, so test it on what training really saves."""

import csv

import pytest

from framewake.report.error_analysis import class_rows, worst_mistakes
from framewake.report.page import write_report
from framewake.report.tables import write_main_tables
from framewake.report.wording import METHODS
from support import actions, seq
from support.models import tiny_siglip
from support.reports import entry, thumbnail

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    images = seq.image_data(folder, seq.images(), noise=1.5)
    videos = seq.video_data(folder, seq.videos(), noise=1.5)
    clips = actions.action_data(folder, tiny_siglip(folder / "siglip"))
    trained = {
        "images": (images, seq.train(images)),
        "anomaly": (videos, seq.train(videos)),
        "actions": (
            clips,
            actions.train_variants(clips, folder, actions.variants_of(clips, steps=2, validate_every=1)),
        ),
    }
    return {
        task: {method: entry(folder, data.manifest, method, result, dataset=task) for method, result in results.items()}
        for task, (data, results) in trained.items()
    }


@pytest.mark.parametrize(("task", "method", "metric"), [("images", "seq", "accuracy"), ("actions", "frozen", "1shot")])
def test_the_classes_average_to_the_runs_score(groups, task, method, metric):
    run = groups[task][method]
    _, rows = class_rows([run])
    assert sum(row.accuracy[0] for row in rows) / len(rows) == pytest.approx(run.measure(metric).value, abs=1)


@pytest.mark.parametrize(("task", "method"), [("images", "seq"), ("anomaly", "seq"), ("actions", "frozen")])
def test_mistakes_name_test_files_with_their_labels(groups, task, method):
    run = groups[task][method]
    mistakes = {(mistake.id, mistake.label) for mistake in worst_mistakes(run)}
    assert mistakes
    assert mistakes <= {(item.id, item.label) for item in run.manifest.split("test")}


def test_every_method_and_detail_reaches_the_tables_and_the_page(groups, tmp_path):
    entries = [run for group in groups.values() for run in group.values()]
    assert {run.method for run in entries} == METHODS.keys()
    write_main_tables(entries, tmp_path)
    write_report(entries, tmp_path / "report.html", figures=[], thumbnail=thumbnail, notes=[], params_text="")
    with open(tmp_path / "table1.csv", encoding="utf-8") as file:
        assert {row["supervision"] for row in csv.DictReader(file) if row["task"] == "anomaly"} == {"frames"}
    for name in ("table1.md", "report.html"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        for heading in ("By anomaly type", "By scenario", "Delay (frames)", "False alarms (%)", "Queries reversed"):
            assert heading in text, (name, heading)
