"""The figures of TSAM's experiments, from saved runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from framewake.methods.base import Tagged
from framewake.rounding import one_decimal
from framewake.store.runs import Run
from framewake.tasks.metrics import metric_title

Record = dict[str, Any]  # one saved score

_LABEL_LENGTH = 40
_ACCURACY = "accuracy (%), with 95% intervals"


def components_figure(runs: Tagged) -> Figure:
    """Table 2 as bars."""
    metrics = _headline_metrics(runs[0][0])
    bars = {metric_title(metric): [_score(run, metric) for run, _ in runs] for metric in metrics}
    return _bars([run.record["method"] for run, _ in runs], bars, f"{runs[0][0].record['dataset']}: components")


def reversal_figure(runs: Tagged) -> Figure:
    """Table 3 as bars."""
    metric = _headline_metrics(runs[0][0])[0]
    cases = {"as filmed": "", "queries reversed": "_reversed_queries", "both reversed": "_reversed_both"}
    bars = {name: [_score(run, metric + suffix) for run, _ in runs] for name, suffix in cases.items()}
    title = f"{runs[0][0].record['dataset']}: reversed clips, {metric_title(metric)}"
    return _bars([run.record["method"] for run, _ in runs], bars, title)


def transfer_figure(rows: Tagged) -> Figure:
    """Fig. 4, from runs that `evaluate_run` tested on another dataset. Each has the tag `trained_on`."""
    several_backbones = len({run.record["backbone"] for run, _ in rows}) > 1
    found: dict[str, dict[str, Record]] = {}
    for run, tags in rows:
        metric, record = _headline_metrics(run)[0], run.record
        name = f"{tags['trained_on']} → {record['dataset']}, {metric_title(metric)}"
        name += f"\n{_short(record['backbone'])}" if several_backbones else ""
        found.setdefault(name, {})[record["method"]] = _score(run, metric)
    methods = dict.fromkeys(run.record["method"] for run, _ in rows)
    bars = {method: [scores.get(method) for scores in found.values()] for method in methods}
    return _bars(list(found), bars, "Trained on one dataset, tested on another")


def adapters_figure(runs: Tagged) -> Figure:
    """Fig. 5."""
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    counts = [tags["adapters"] for _, tags in runs]
    for metric in _headline_metrics(runs[0][0]):
        values, errors = _values([_score(run, metric) for run, _ in runs])
        axes.errorbar(counts, values, errors, marker="o", capsize=3, label=metric_title(metric))
    axes.set(xticks=counts, xlabel="adapters, from the last block backwards", ylabel=_ACCURACY)
    axes.set_title(f"{runs[0][0].record['dataset']}: number of adapters", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def tsne_figure(runs: Tagged) -> Figure:
    """Fig. 6: test clips under each method's own distance. Their mean frames would hide what order adds."""
    from sklearn.manifold import TSNE

    classes, labels, rows = (_array(runs[0][0], name) for name in ("classes", "label", "sample_rows"))
    shown = np.unique(labels[rows])
    figure = Figure(figsize=(3.3 * len(runs) + 2.8, 3.7), layout="constrained")
    for axes, (run, _) in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs, strict=True):
        projection = TSNE(perplexity=min(30, (len(rows) - 1) / 3), metric="precomputed", init="random", random_state=0)
        points = projection.fit_transform(_array(run, "sample_distance"))
        marks = [
            axes.scatter(*points[labels[rows] == label].T, s=16, color=colormaps["tab10"](n), marker="o^sDv"[n % 5])
            for n, label in enumerate(shown)
        ]
        axes.set(xticks=[], yticks=[], title=run.record["method"])
    legend = figure.legend(
        marks, [_short(classes[label]) for label in shown], loc="outside right center", frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle(f"{runs[0][0].record['dataset']}: t-SNE of test clips, by each method's distance", parse_math=False)
    return figure


def transport_figure(runs: Tagged) -> Figure:
    """The plans between one support clip and a query of its class, that query reversed, and another class's."""
    figure = Figure(figsize=(10.5, 3.2 * len(runs) + 0.5), layout="constrained")
    for row, (run, _) in zip(figure.subplots(len(runs), 3, squeeze=False), runs, strict=True):
        plans, distances = _array(run, "transport_plan"), _array(run, "transport_distance")
        own, _, other = _array(run, "classes")[_array(run, "label")[_array(run, "transport_rows")]]
        titles = ("same class", "same query, reversed", _short(other, 28))
        for axes, plan, distance, title in zip(row, plans, distances, titles, strict=True):
            edge = len(plan) + 0.5
            image = axes.imshow(plan, vmin=0, vmax=plans.max(), cmap="Blues", extent=(0.5, edge, edge, 0.5))
            axes.set_title(f"{title}\ndistance {distance:.2f}", fontsize=10, parse_math=False)
            axes.set_xlabel("support frame")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(9, integer=True, min_n_ticks=1))
        row[0].set_ylabel(f"{run.record['method']}\nquery frame")
        figure.colorbar(image, ax=row, label="mass moved", shrink=0.85)
    figure.suptitle(f"{runs[0][0].record['dataset']}: transport to a clip of '{_short(own)}'", parse_math=False)
    return figure


def _bars(names: Sequence[str], series: Mapping[str, Sequence[Record | None]], title: str) -> Figure:
    """One group of bars for each name, with a bar from each series."""
    figure = Figure(figsize=(7.5, 1.4 + 0.2 * len(names) * (len(series) + 1)), layout="constrained")
    axes: Axes = figure.subplots()
    height = 0.8 / len(series)
    for index, (label, scores) in enumerate(series.items()):
        values, errors = _values(scores)
        places = np.arange(len(names)) - 0.4 + (index + 0.5) * height
        axes.barh(places, values, height, xerr=errors, label=label)
        for place, value, error in zip(places, values, errors, strict=True):
            if np.isfinite(value):
                axes.text(value + error + 1, place, one_decimal(value), va="center", fontsize=8)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlim=(0, 108), xticks=range(0, 101, 20), ylim=(len(names) - 0.5, -0.5), xlabel=_ACCURACY)
    axes.set_title(title, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(series), frameon=False)
    return figure


def _headline_metrics(run: Run) -> list[str]:
    """From the fewest shots up."""
    metrics = (score["metric"] for score in run.record["scores"] if score["headline"])
    return sorted(metrics, key=lambda metric: int(metric.removesuffix("shot")))


def _score(run: Run, metric: str) -> Record:
    return next(score for score in run.record["scores"] if score["metric"] == metric)


def _values(scores: Sequence[Record | None]) -> tuple[np.ndarray, np.ndarray]:
    """Values and half-intervals. An absent score is NaN, which draws nothing."""
    values = np.array([score and score["value"] for score in scores], dtype=float)
    return values, np.array([(score and score["ci95"]) or 0 for score in scores], dtype=float)


def _array(run: Run, name: str) -> np.ndarray:
    array = run.prediction(name)
    assert array is not None, f"{run.folder} saved no {name}"
    return array


def _short(text: str, length: int = _LABEL_LENGTH) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
