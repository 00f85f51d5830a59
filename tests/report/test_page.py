from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from framewake.datasets.findings import warnings_about
from framewake.params import DatasetParams, Params
from framewake.report.charts import axis_over, timeline, training_charts
from framewake.report.page import class_rows, write_report
from framewake.report.table_runs import featured
from framewake.report.wording import comparisons
from framewake.store.runs import RunResult, Score
from framewake.tasks import rules_of
from support.reports import CLIP, entry, every_task, image_result, manifest, mean_score, thumbnail

MARKUP = '"><script>alert(1)</script><img/src=x>{{7*7}}'


class Page(HTMLParser):
    def __init__(self, folder, entries, **options):
        super().__init__()
        options = {"audits": {}, "figures": [], "thumbnail": thumbnail, "notes": [], "params": Params()} | options
        write_report(entries, folder / "report.html", **options)
        self.tags, self.addresses, self.text = [], [], ""
        self.feed((folder / "report.html").read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    return every_task(tmp_path_factory.mktemp("runs"), [MARKUP, "dog", "fish"])


def predicting(folder, task, method="seq", validation=None, **arrays):
    predictions = {name: np.array(value) for name, value in arrays.items()}
    return entry(
        folder, manifest(task), method, RunResult([Score("any", 1, 1, 1)], validation, predictions=predictions)
    )


def test_names_stay_text_and_nothing_is_linked(entries, tmp_path):
    figures = [tmp_path / "sweeps" / "pets.png", tmp_path / "transfer" / "transfer.png"]
    for figure in figures:
        figure.parent.mkdir()
        Image.new("RGB", (4, 4)).save(figure)
    params = Params(datasets={"pets": {"task": "images", "path": f"path: {MARKUP}"}})
    page = Page(tmp_path, entries, figures=figures, notes=[f"note {MARKUP}"], params=params)
    assert "script" not in page.tags
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    for text in (f"note {MARKUP}", f"path: {MARKUP}", f"train/{MARKUP}/broken.jpg", "the file is empty", "2.9.1"):
        assert text in page.text
    assert sum(address.startswith("data:image/png") for address in page.addresses) == 2
    assert page.text.index("sweeps/pets.png") < page.text.index("Other figures") < page.text.index("transfer.png")


def test_the_settings_are_shown_without_this_machine_s_folders(tmp_path):
    written = {"task": "images", "path": "/home/ada/my work/pets/", "splits": "~ada/lists", "size": 112}
    written |= {"backbone": ["hf:/home/ada/model", "timm:resnet50=../../ada/last.pth", CLIP], "video": {"stride": 7}}
    notes = ("Found the files by name, such as 'a.jpg' for '/home/ada lee/a.jpg'.", "For 'C:\\Users\\ada\\b.jpg'.")
    data = manifest("images", root="/home/ada", notes=notes, skipped={"c.mp4": "cannot open /home/ada/c.mp4"})
    run = entry(tmp_path, data, "seq", [Score("accuracy", 90, 1, 1)], settings={"steps": [{"memory": "/home/ada/x"}]})
    text = Page(tmp_path, [run], params=Params(datasets={"pets": written})).text
    assert "ada" not in text
    for shown in ("path…/pets/", "size112", "video.stride7", "split.seed0", "resnet50=…/last.pth", CLIP, "…/c.mp4"):
        assert shown in text


def test_a_class_with_no_test_file_gets_one_warning(tmp_path):
    data = manifest("images", ("cat", "dog", "ocelot"), 30)
    data = replace(data, items=tuple(item for item in data.items if (item.label, item.split) != ("ocelot", "test")))
    data = replace(data, warnings=tuple(warnings_about(data.items, (), {}, rules_of(DatasetParams(task="images")))))
    assert "1 warning" in Page(tmp_path, [entry(tmp_path, data, "seq", image_result(data, 0.99))]).text


def test_only_the_made_up_videos_are_called_synthetic(entries, tmp_path):
    assert Page(tmp_path, entries).text.count("This data is synthetic") == 2
    digits = entry(tmp_path, manifest("images", root="data/demo/digits"), "seq", [Score("accuracy", 90, 1, 1)])
    assert "synthetic" not in Page(tmp_path, [digits]).text


def test_mistakes_are_shown_without_the_media(entries, tmp_path):
    page = Page(tmp_path, entries, thumbnail=lambda *_: None)
    assert "taken for" in page.text
    assert "img" not in page.tags


def test_an_empty_report_says_what_to_do(tmp_path):
    assert "framewake add" in Page(tmp_path, []).text


def test_a_benchmark_shows_the_published_figures(tmp_path):
    data = manifest("images", benchmark="flowers102", official=True)
    text = Page(tmp_path, [entry(tmp_path, data, "baseline", [Score("accuracy", 90, 1, 1)], backbone=CLIP)]).text
    assert "baseline 90.0 97.6" in text
    assert "SR-GNN (quoted)" in text


def test_findings_tell_gains_and_losses_from_noise(tmp_path):
    right = {"baseline": 60, "views": 95, "trajectories": 79, "seq": 80}
    scores = {method: [mean_score("accuracy", np.arange(100) < count)] for method, count in right.items()}
    group = [entry(tmp_path, manifest("images"), method, score) for method, score in scores.items()]
    assert comparisons(group) == {
        "Accuracy": "seq is 20.0 points above baseline and 15.0 points below views. It is within noise of trajectories."
    }


def test_the_featured_run_is_chosen_on_validation_data_alone(tmp_path):
    scores = {"baseline": (90, 10), "seq": (80, 99)}
    group = [
        entry(tmp_path, manifest("images"), method, RunResult([Score("accuracy", test, 1, 1)], validation))
        for method, (validation, test) in scores.items()
    ]
    assert featured(group).method == "baseline"


def test_image_classes_and_mistakes_count_every_seed(tmp_path):
    arrays = {"id": list("wxyz"), "classes": ["cat", "dog", "unseen"], "label": [0, 0, 1, 1]}
    arrays |= {"predicted": [[0, 1, 2, 1], [0, 0, 2, 0]], "probability": [[1, 0.9, 0.5, 1], [1, 1, 0.7, 0.4]]}
    run = predicting(tmp_path, "images", **arrays)
    assert [(row.label, row.files, row.accuracy) for row in class_rows([run])[1]] == [
        ("dog", 2, [25]),
        ("cat", 2, [75]),
    ]
    assert [(each.id, each.label, each.answer, each.detail) for each in run.results.mistakes()] == [
        ("y", "dog", "taken for unseen", "60% sure; wrong with 2 of 2 seeds"),
        ("x", "cat", "taken for dog", "90% sure; wrong with 1 of 2 seeds"),
        ("z", "dog", "taken for cat", "40% sure; wrong with 1 of 2 seeds"),
    ]


def test_clips_are_weighted_by_how_often_they_were_asked(tmp_path):
    arrays = {"id": list("wxyz"), "classes": ["in", "out"], "label": [0, 0, 1, 1], "confused_with": [1, 1, -1, -1]}
    run = predicting(tmp_path, "actions", "frozen", asked=[1, 99, 10, 0], right=[0, 10, 10, 0], **arrays)
    assert [(row.label, row.accuracy) for row in class_rows([run])[1]] == [("in", [10]), ("out", [100])]
    assert [(each.id, each.answer) for each in run.results.mistakes()] == [(id, "mostly taken for out") for id in "xw"]


@pytest.mark.parametrize("truth", [{}, {"truth": [0, 0, 0, 0, 1, 1, 1, 1]}])
def test_only_videos_that_are_ranked_wrongly_are_mistakes(tmp_path, truth):
    arrays = {"id": ["calm", "busy", "missed", "found"], "label": ["normal", "normal", "fight", "fight"]}
    run = predicting(tmp_path, "anomaly", offsets=[0, 2, 4, 6, 8], score=[1, 1, 6, 2, 3, 3, 9, 9], **arrays, **truth)
    assert [(each.id, each.detail) for each in run.results.mistakes()] == [
        ("missed", "25% of normal frames score higher"),
        ("busy", "25% of anomalous frames score lower"),
    ]


def test_an_axis_covers_any_range_with_a_few_ticks():
    generator = np.random.default_rng(0)
    ranges = np.sort(generator.normal(size=(300, 2)) * 10.0 ** generator.integers(-6, 7, (300, 1)))
    for low, high in [*ranges, (100, 100), (0, 0), (-3, -3)]:
        axis = axis_over(low, high)
        assert axis.low <= low <= high <= axis.high
        assert 2 <= len(axis.ticks) <= 7


def test_long_curves_are_thinned_and_gaps_left_out(tmp_path):
    curves = {"loss": [(n, np.nan if n == 3 else 1 / n) for n in range(1, 5000)], "undefined": [(1, np.nan)]}
    (chart,) = training_charts([entry(tmp_path, manifest("images"), "seq", RunResult([], curves=curves))])
    points = np.array([point.split(",") for point in chart.lines[0].points.split()], dtype=float)
    assert len(points) <= 200
    assert points[0, 1] == 0  # the top of the chart
    assert np.isfinite(points).all()


def test_a_long_videos_timeline_keeps_a_one_frame_peak():
    frames = np.arange(100_000)
    points, intervals = timeline((frames == 12_345).astype(float), frames >= 75_000)
    assert (points.count(",0.0"), intervals) == (1, [(75, 25)])
