"""The figures of SEQ's experiments, from saved runs."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from framewake.datasets.manifest import NORMAL
from framewake.methods.base import Tagged
from framewake.methods.colours import colour_of
from framewake.rounding import one_decimal
from framewake.store.runs import Run
from framewake.stretches import true_stretches
from framewake.tasks.classify.model import BySubset

_TERMS = {"alignment": "alignment", "cross_entropy": "cross-entropy", "smoothness": "smoothness"}
_SYMBOLS = {"ce_weight": "α", "smooth_weight": "β", "gamma": "γ", "supports": "N", "steps": "τ"}
_WEIGHT_CLASSES, _WEIGHT_CHANNELS = 32, 48
_ABNORMAL_VIDEOS, _NORMAL_VIDEOS, _CURVE_POINTS = 6, 3, 2000
_LABEL_LENGTH = 36


def ablation_figure(runs: Tagged) -> Figure:
    """The first headline metric under each choice of the loss's terms."""
    names = [" + ".join(title for tag, title in _TERMS.items() if tags[tag]) for _, tags in runs]
    return _titled(_rows_figure(runs, names), runs, "terms of the loss")


def parts_figure(runs: Tagged) -> Figure:
    return _titled(_rows_figure(runs, [tags["change"] for _, tags in runs]), runs, "one change at a time")


def _rows_figure(runs: Tagged, names: Sequence[str]) -> Figure:
    figure = Figure(figsize=(7.5, 1.2 + 0.4 * len(runs)), layout="constrained")
    axes = figure.subplots()
    values, errors = _values([run for run, _ in runs])
    axes.errorbar(values, range(len(runs)), xerr=errors, fmt="o", capsize=3)
    axes.set_yticks(range(len(runs)), names)
    axes.set(ylim=(len(runs) - 0.5, -0.5), xlabel=_axis_title(runs[0][0]))
    # Rows without cross-entropy can lie so far off that the others' gaps are too small to read.
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(range(len(runs)), [one_decimal(value) if np.isfinite(value) else "" for value in values])
    beside.tick_params(length=0)
    axes.grid(axis="x", alpha=0.3)
    return figure


def sweeps_figure(runs: Tagged) -> Figure:
    """Fig. 4: a panel for each setting, with its values evenly spaced."""
    settings = list(dict.fromkeys(tags["setting"] for _, tags in runs))
    figure = Figure(figsize=(1.5 + 2.1 * len(settings), 3.2), layout="constrained")
    panels = figure.subplots(1, len(settings), sharey=True, squeeze=False)[0]
    for axes, setting in zip(panels, settings, strict=True):
        swept = dict(sorted({tags["value"]: run for run, tags in runs if tags["setting"] == setting}.items()))
        axes.errorbar(range(len(swept)), *_values(list(swept.values())), marker="o", capsize=3)
        axes.set_xticks(range(len(swept)), [f"{value:g}" for value in swept])
        axes.set(xlabel=f"{setting} ({_SYMBOLS[setting]})", xlim=(-0.4, len(swept) - 0.6))
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel(_axis_title(runs[0][0]))
    return _titled(figure, runs, "one setting at a time")


def head_weights_figure(runs: Tagged) -> Figure:
    """Fig. 5: the same corner of each method's weights, from the first seed, on one colour scale."""
    corners = [_first_head(run)[:_WEIGHT_CLASSES, :_WEIGHT_CHANNELS] for run, _ in runs]
    limit = max(float(np.percentile(np.abs(corners), 99.5)), 1e-9)
    classes = runs[0][0].record["chosen"]["classes"]
    figure = Figure(figsize=(2.5 + 4 * len(runs), 2 + 0.13 * len(corners[0])), layout="constrained")
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for axes, (run, _), corner in zip(panels, runs, corners, strict=True):
        image = axes.imshow(corner, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
        axes.set(title=run.record["method"], xlabel=f"the first {corner.shape[1]} channels")
    names = [_short(name) for name in classes[:_WEIGHT_CLASSES]]
    panels[0].set_yticks(range(len(names)), names, parse_math=False, fontsize=7)
    panels[0].set_ylabel(f"{len(names)} of {len(classes)} classes")
    figure.colorbar(image, ax=panels, label="weight")
    return _titled(figure, runs, "weights of the head")


def anomaly_scores_figure(runs: Tagged) -> Figure:
    """Fig. 6: test videos that are picked by label and name, and never by their scores."""
    first = runs[0][0]
    ids, labels, offsets = (_prediction(first, name) for name in ("id", "label", "offsets"))
    scores = {run.record["method"]: _prediction(run, "score") for run, _ in runs}
    truth, shown = first.prediction("truth"), _examples(ids, labels)
    columns = min(len(shown), 3)
    rows = ceil(len(shown) / columns)
    figure = Figure(figsize=(2 + 3 * columns, 0.9 + 2.1 * rows), layout="constrained")
    for place, video in enumerate(shown, start=1):
        axes, frames = figure.add_subplot(rows, columns, place), slice(*offsets[video : video + 2])
        _draw_video(axes, {m: s[frames] for m, s in scores.items()}, None if truth is None else truth[frames])
        axes.axhline(first.record["chosen"]["threshold"], color="0.3", linestyle=":", linewidth=1, label="threshold")
        axes.set_title(f"{_short(labels[video])}\n{_short(ids[video])}", parse_math=False, fontsize=9)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return _titled(figure, runs, "anomaly scores, averaged over seeds")


def sheet_figure(pixels: np.ndarray, names: Sequence[str]) -> Figure:
    """Fig. 2, from uint8 `(images, schedules, steps, size, size, 3)`: a panel an image, a row a schedule."""
    images, schedules, steps, size = pixels.shape[:4]
    columns = min(images, max(15 // steps, 1))
    rows, gap = ceil(images / columns), max(size // 32, 1)
    figure = Figure(figsize=(columns * (0.8 * steps + 0.6), rows * (0.8 * schedules + 0.8)), layout="constrained")
    for place, (tiles, name) in enumerate(zip(pixels, names, strict=True), start=1):
        axes, side = figure.add_subplot(rows, columns, place), size + 2 * gap
        framed = np.pad(tiles, [(0, 0), (0, 0), (gap, gap), (gap, gap), (0, 0)], constant_values=255)
        mosaic = framed.swapaxes(1, 2).reshape(schedules * side, steps * side, 3)
        axes.imshow(mosaic, extent=(0.5, steps + 0.5, schedules - 0.5, -0.5))
        axes.set(xticks=range(1, steps + 1), yticks=range(schedules), xlabel="step", ylabel="schedule", frame_on=False)
        axes.tick_params(length=0)
        axes.set_title(_short(name), parse_math=False, fontsize=10)
    return figure


def _first_head(run: Run) -> np.ndarray:
    """Of the first subset and seed, `(classes, C)`."""
    return next(iter(BySubset.parts(run.saved()).values())).weights["weight"][0]


def _draw_video(axes: Axes, scores: dict[str, np.ndarray], truth: np.ndarray | None) -> None:
    length = len(next(iter(scores.values())))
    # A long video is drawn as the highest score of each stretch, so that no alarm is lost.
    starts = np.arange(0, length, ceil(length / _CURVE_POINTS))
    for method, values in scores.items():
        heights, edges = np.maximum.reduceat(values, starts), np.append(starts, length) + 0.5
        axes.stairs(heights, edges, baseline=None, color=colour_of(method), linewidth=1.3, label=method)
    if truth is not None:
        spans = true_stretches(truth)
        bars = [(start + 0.5, stop - start) for start, stop in spans]
        axes.broken_barh(bars, (-0.03, 1.06), color="0.87", zorder=0, label="true anomaly")
    axes.set(xlim=(0.5, length + 0.5), ylim=(-0.03, 1.03), xlabel="frame", ylabel="score", yticks=[0, 0.5, 1])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.spines[["top", "right"]].set_visible(False)


def _examples(ids: np.ndarray, labels: np.ndarray) -> list[int]:
    """Abnormal videos, taking each type in turn, and then normal ones."""
    by_name = np.argsort(ids)
    turns = [(turn, int(n)) for label in set(labels) for turn, n in enumerate(by_name[labels[by_name] == label])]
    ordered = [n for _, n in sorted(turns, key=lambda pair: (pair[0], labels[pair[1]]))]
    abnormal, normal = ([n for n in ordered if (labels[n] == NORMAL) == wanted] for wanted in (False, True))
    return abnormal[:_ABNORMAL_VIDEOS] + normal[:_NORMAL_VIDEOS]


def _prediction(run: Run, name: str) -> np.ndarray:
    values = run.prediction(name)
    assert values is not None, f"every anomaly run saves {name}"
    return values


def _headline(run: Run) -> dict[str, Any]:
    return next(score for score in run.record["scores"] if score["headline"])


def _values(runs: Sequence[Run]) -> tuple[np.ndarray, np.ndarray]:
    """The runs' figures and the half-widths of their intervals. An empty one is NaN, which is not drawn."""
    values, errors = (np.array([_headline(run)[key] for run in runs], float) for key in ("value", "ci95"))
    return values, errors


def _axis_title(run: Run) -> str:
    return f"{_headline(run)['metric']} (%), with 95% intervals"


def _titled(figure: Figure, runs: Tagged, subject: str) -> Figure:
    figure.suptitle(f"{runs[0][0].record['dataset']}: {subject}", parse_math=False)
    return figure


def _short(text: str) -> str:
    return text if len(text) <= _LABEL_LENGTH else "…" + text[1 - _LABEL_LENGTH :]
