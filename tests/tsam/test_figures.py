from pkgutil import resolve_name

import numpy as np
import pytest

from framewake.methods.tsam.spec import EXPERIMENTS
from framewake.store.runs import Run
from support.actions import score_of

FIGURES = {experiment.name: experiment.draw for experiment in EXPERIMENTS}


def bar_lengths(figure):
    figure.draw_without_rendering()
    return [bar.get_width() for bar in figure.axes[0].patches]


def test_every_experiment_has_a_figure():
    assert all(callable(resolve_name(experiment.figure)) for experiment in EXPERIMENTS)


def test_bars_show_the_scores(dino_runs):
    runs = [(dino_runs[method], {}) for method in ("frozen", "tsam")]
    metrics = {"components": ["1shot", "2shot"], "reversal": ["1shot", "1shot_reversed_queries", "1shot_reversed_both"]}
    for name, shown in metrics.items():
        expected = [score_of(run, metric) for metric in shown for run, _ in runs]
        assert bar_lengths(FIGURES[name](runs)) == pytest.approx(expected)


def test_transfer_leaves_a_gap_for_an_absent_method(dino_runs):
    frozen, tsam = dino_runs["frozen"], dino_runs["tsam"]
    figure = FIGURES["transfer"](
        [(frozen, {"trained_on": "a"}), (tsam, {"trained_on": "a"}), (tsam, {"trained_on": "b"})]
    )
    np.testing.assert_allclose(bar_lengths(figure), [score_of(frozen), np.nan, score_of(tsam), score_of(tsam)])


def test_the_adapter_curve_follows_the_tags(dino_runs):
    runs = [(dino_runs["frozen"], {"adapters": 0}), (dino_runs["tsam"], {"adapters": 2})]
    line = FIGURES["adapters"](runs).axes[0].lines[0]
    assert line.get_xydata().tolist() == [[tags["adapters"], score_of(run)] for run, tags in runs]


def test_an_ordered_plan_lies_on_the_diagonal(dino_runs):
    figure = FIGURES["transport"]([(dino_runs["ordered_only"], {})])
    assert figure.axes[0].images[0].get_array().argmax(1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["tsne", "transport"])
def test_class_names_are_never_mathtext(dino_runs, monkeypatch, name):
    saved, classes = Run.prediction, np.array([rf"_{n} $\nonsense$" for n in range(4)])
    monkeypatch.setattr(Run, "prediction", lambda run, key: classes if key == "classes" else saved(run, key))
    figure = FIGURES[name]([(dino_runs["tsam"], {})])
    figure.draw_without_rendering()
    assert all(len(legend.get_texts()) == 4 for legend in figure.legends)
