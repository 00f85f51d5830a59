from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pytest

from framewake.methods.registry import experiments
from framewake.methods.seq.figures import sheet_figure
from framewake.methods.seq.spec import EXPERIMENTS
from framewake.report.figures import save_figure
from support.seq import experiment, image_data, images, saved, train, video_data, videos

NOT_MATHTEXT = r"$\frac{$"


def drawn(name, data, folder, **seq):
    variants = experiment(name, data.dataset.task, data.manifest.items, epochs=1, **seq)
    results = enumerate(zip(variants, train(data, variants), strict=True))
    runs = [(saved(folder / str(n), variant, result, data), variant.tags) for n, (variant, result) in results]
    figure = experiments()[name].draw(runs)
    save_figure(figure, folder / "figure.png")
    return figure, [run for run, _ in runs]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return image_data(tmp_path_factory.mktemp("images"), images(labels=["a", "b", NOT_MATHTEXT]))


def test_every_experiment_has_a_figure():
    assert all(callable(resolve_name(each.figure)) for each in EXPERIMENTS)


def test_the_ablation_shows_each_run_by_its_terms(pictures, tmp_path):
    figure, runs = drawn("ablation", pictures, tmp_path)
    axes = figure.axes[0]
    assert list(axes.lines[0].get_xdata()) == [run.record["scores"][0]["value"] for run in runs]
    assert axes.get_yticklabels()[2].get_text() == "alignment + smoothness"


def test_the_sweeps_have_a_panel_for_each_setting(pictures, tmp_path):
    sweeps = {"ce_weight": [0], "smooth_weight": [], "gamma": [], "supports": [], "steps": [2]}
    figure, runs = drawn("sweeps", pictures, tmp_path, sweeps=sweeps)
    assert [axes.get_xlabel() for axes in figure.axes] == ["ce_weight (α)", "steps (τ)"]
    assert list(figure.axes[0].lines[0].get_ydata()) == [run.record["scores"][0]["value"] for run in runs[:2]]


def test_head_weights_share_one_colour_scale(pictures, tmp_path):
    figure, runs = drawn("head_weights", pictures, tmp_path)
    left, right = (axes.images[0] for axes in figure.axes[:2])
    assert left.get_clim() == right.get_clim()
    np.testing.assert_array_equal(right.get_array(), runs[1].weights()["weight"][0])


@pytest.mark.parametrize("timed", [True, False])
def test_anomaly_scores_show_each_type_and_the_true_intervals(timed, tmp_path):
    items = [replace(each, label=each.label.replace("fire", NOT_MATHTEXT)) for each in videos()]
    data = video_data(tmp_path, items, None if timed else [replace(each, intervals=()) for each in items])
    figure, _ = drawn("anomaly_scores", data, tmp_path)
    assert [axes.get_title().split("\n")[0] for axes in figure.axes] == [NOT_MATHTEXT, "theft"] * 3 + ["normal"] * 3
    spans = [path.get_extents().intervalx for bars in figure.axes[0].collections for path in bars.get_paths()]
    assert [list(span) for span in spans] == ([[29.5, 61.5]] if timed else [])


def test_the_sheet_has_schedules_down_and_steps_across(tmp_path):
    pixels = np.zeros((2, 3, 4, 8, 8, 3), np.uint8)
    pixels[1, 2, 1] = 99
    figure = sheet_figure(pixels, ["a", NOT_MATHTEXT])
    save_figure(figure, tmp_path / "sheet.png")
    rows, columns, _ = np.nonzero(figure.axes[1].images[0].get_array() == 99)
    assert (set(rows // 10), set(columns // 10)) == ({2}, {1})
