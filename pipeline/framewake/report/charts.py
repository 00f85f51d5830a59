"""The geometry of the report's small charts. The template draws them as inline SVG, which needs no plotting library."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from framewake.report.table_runs import Measure, TableRun
from framewake.stretches import true_stretches

MAX_POINTS = 200  # of one line; more would add bytes and no detail
_FALSE_ALARMS = (0, 1, 5, 10, 25)  # percent


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[float]

    def at(self, value: float) -> float:
        """A value's place, in percent of the axis."""
        return round(100 * (min(max(value, self.low), self.high) - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True)
class Line:
    name: str
    points: str  # for an SVG polyline in a 100 × 100 box


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[Line]


def axis_over(low: float, high: float) -> Axis:
    """An axis that covers the range, and starts and ends on round ticks."""
    if math.isclose(low, high, abs_tol=1e-12):
        low, high = (low - 1, high) if low >= 1 else (low, high + 1)
    rough = (high - low) / 4
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * multiple for multiple in (1, 2, 5, 10) if unit * multiple >= rough)
    ticks = [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return Axis(ticks[0], ticks[-1], ticks)


def score_axis(measures: Sequence[Measure]) -> Axis:
    """One axis for the intervals of several percentages."""
    ends = [m.value + side * (m.ci95 or 0) for m in measures if m.value is not None for side in (-1, 1)]
    return axis_over(max(min(ends, default=0), 0), min(max(ends, default=100), 100))


def training_charts(group: Sequence[TableRun]) -> list[Chart]:
    """A chart for each name of a curve, with a line for each method that recorded it."""
    curves: dict[str, dict[int, np.ndarray]] = {}
    for position, entry in enumerate(group):
        for name, recorded in entry.run.record["curves"].items():
            points = np.array(recorded, dtype=float).reshape(-1, 2)
            points = points[np.isfinite(points).all(axis=1)]
            if len(points) > 1:
                kept = np.linspace(0, len(points) - 1, min(len(points), MAX_POINTS)).round().astype(int)
                curves.setdefault(name, {})[position] = points[kept]
    charts = []
    for name, lines in curves.items():
        x, y = (axis_over(values.min(), values.max()) for values in np.concatenate(list(lines.values())).T)
        drawn = [Line(group[n].method, _polyline(points, x, y)) for n, points in lines.items()]
        charts.append(Chart(name.replace("_", " "), x, y, drawn))
    return charts


def tradeoff_chart(group: Sequence[TableRun]) -> Chart | None:
    """Misses against false alarms, for each method that gives scores."""
    percent = Axis(0, 100, [0, 25, 50, 75, 100])
    curves = ((entry.method, entry.results.tradeoff()) for entry in group)
    lines = [Line(name, _polyline(points[:, 1:], percent, percent)) for name, points in curves if points is not None]
    return Chart("Misses (%) by false alarms (%)", percent, percent, lines) if lines else None


def tradeoff_rows(entry: TableRun) -> list[list[float]]:
    """The lowest threshold under each of a few false-alarm rates, with its false alarms and misses."""
    if (points := entry.results.tradeoff()) is None:
        return []
    rows = np.unique(np.searchsorted(points[:, 1], _FALSE_ALARMS, side="right") - 1)
    return points[rows[rows >= 0]].tolist()


def timeline(scores: np.ndarray, truth: np.ndarray) -> tuple[str, list[tuple[float, float]]]:
    """A video's 0-1 scores as a polyline that keeps their peaks, and its true intervals as (start, width)."""
    frames, unit = Axis(0, len(scores), []), Axis(0, 1, [])
    starts = np.linspace(0, len(scores), min(len(scores), MAX_POINTS), endpoint=False).astype(int)
    peaks = np.maximum.reduceat(scores, starts)
    points = np.column_stack([[*starts, len(scores)], [*peaks, peaks[-1]]])
    edges = true_stretches(truth)
    return _polyline(points, frames, unit), [(frames.at(start), frames.at(stop - start)) for start, stop in edges]


def _polyline(points: np.ndarray, x: Axis, y: Axis) -> str:
    return " ".join(f"{x.at(across):.1f},{100 - y.at(up):.1f}" for across, up in points.tolist())
