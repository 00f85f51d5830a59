"""How metrics, figures and differences are written for people."""

from collections.abc import Iterable, Sequence

from framewake.report.differences import HIGHER, LOWER, WITHIN_NOISE, Difference, difference
from framewake.report.table_runs import Measure, TableRun, grouped
from framewake.tasks.metrics import metric_title

EMPTY = "–"


def number(value: float | None) -> str:
    return EMPTY if value is None else f"{value:z.1f}"


def with_interval(measure: Measure | None) -> str:
    if measure is None or measure.value is None:
        return EMPTY
    return number(measure.value) if measure.ci95 is None else f"{number(measure.value)} ± {number(measure.ci95)}"


def signed(found: Difference | None) -> str:
    """Such as `+1.2 (+0.3 to +2.1)`."""
    if found is None:
        return EMPTY
    bounds = " ({:+z.1f} to {:+z.1f})".format(*found.interval) if found.interval else ""
    return f"{found.value:+z.1f}{bounds}"


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def comparisons(entries: Sequence[TableRun]) -> dict[str, list[str]]:
    """For each headline metric, sentences that set each method that has priority against the rows above it."""
    sentences: dict[str, list[str]] = {}
    for position, entry in enumerate(entries):
        for measure in entry.measures:
            if entry.declared.priority > 0 and measure.headline:
                found = (difference(measure, other.measure(measure.metric)) for other in entries[:position])
                if sentence := _comparison(entry.method, list(filter(None, found))):
                    sentences.setdefault(metric_title(measure.metric), []).append(sentence)
    return sentences


def _comparison(method: str, differences: list[Difference]) -> str:
    by_verdict = grouped(differences, lambda found: found.verdict)
    clauses = [
        f"{abs(found.value):.1f} points {side} {found.against.entry.method}"
        for verdict, side in ((HIGHER, "above"), (LOWER, "below"))
        for found in by_verdict.get(verdict, [])
    ]
    sentences = [f"{method} is {listed(clauses)}."] if clauses else []
    if close := [found.against.entry.method for found in by_verdict.get(WITHIN_NOISE, [])]:
        sentences.append(f"{'It' if clauses else method} is within noise of {listed(close)}.")
    return " ".join(sentences)
