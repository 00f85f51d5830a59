"""How scores, differences and their caveats are written for people."""

from collections.abc import Iterable, Sequence

from framewake.datasets.listing import counted
from framewake.report.differences import HIGHER, LOWER, WITHIN_NOISE, Difference, difference
from framewake.report.table_runs import WITHOUT_DUPLICATES, Measure, TableRun, best_row, featured, grouped
from framewake.rounding import one_decimal
from framewake.tasks.metrics import metric_title

EMPTY = "–"


def number(value: float | None) -> str:
    return EMPTY if value is None else one_decimal(value)


def with_interval(measure: Measure | None) -> str:
    if measure is None or measure.value is None:
        return EMPTY
    return number(measure.value) if measure.ci95 is None else f"{number(measure.value)} ± {number(measure.ci95)}"


def signed(found: Difference | None) -> str:
    """Such as `+1.2 (+0.3 to +2.1)`."""
    if found is None:
        return EMPTY
    value, *ends = (one_decimal(each, sign="+") for each in (found.value, *(found.interval or ())))
    return f"{value} ({' to '.join(ends)})" if ends else value


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def headline(group: Sequence[TableRun]) -> list[tuple[Measure, Difference | None, float | None]]:
    """Each main score of the model that `predict` uses, with its gain over the control, and chance."""
    chosen = best_row(group)
    rivals = {each.method: each for each in group if not each.run.record["left_out"]}
    control = rivals.get(chosen.control) or next(iter(rivals.values()), chosen)
    found = []
    for each in (each for each in chosen.measures if each.headline):
        gain = None if control.method == chosen.method else difference(each, control.measure(each.metric))
        found.append((each, gain, chosen.results.chance(each.metric)))
    return found


def comparisons(group: Sequence[TableRun]) -> dict[str, str]:
    """For each headline metric, how the method that predictions use stands against the others."""
    chosen, sentences = featured(group), {}
    for measure in (each for each in chosen.measures if each.headline):
        found = (difference(measure, other.measure(measure.metric)) for other in group if other is not chosen)
        if sentence := _comparison(chosen.method, list(filter(None, found))):
            sentences[metric_title(measure.metric)] = sentence
    return sentences


def _comparison(method: str, differences: list[Difference]) -> str:
    by_verdict = grouped(differences, lambda found: found.verdict)
    clauses = [
        f"{number(abs(found.value))} points {side} {found.against.entry.method}"
        for verdict, side in ((HIGHER, "above"), (LOWER, "below"))
        for found in by_verdict.get(verdict, [])
    ]
    sentences = [f"{method} is {listed(clauses)}."] if clauses else []
    if close := [found.against.entry.method for found in by_verdict.get(WITHIN_NOISE, [])]:
        sentences.append(f"{'It' if clauses else method} is within noise of {listed(close)}.")
    return " ".join(sentences)


def caveats(entry: TableRun) -> list[str]:
    """Warnings for a score that says less than it seems to, with their remedies. The scan warns about the files."""
    scores, found = [each for each in entry.measures if each.headline and each.value is not None], []
    if not scores:
        return []
    if weak := next((each for each in scores if each.triviality), None):
        found.append(
            f"{metric_title(weak.metric)} of {entry.method} is {with_interval(weak)}, which is {weak.triviality}. "
            "Check the labels, and whether each class has enough training and test files."
        )
    if entry.tests_picked_files:
        found.append(
            "There is no estimate yet for the unlabelled files: the scores come from files that were picked for "
            f"labelling, which are no random sample. `framewake explore {entry.dataset}` mixes in random files. If you "
            f"drew yours at random, give them the status `random` in labels/{entry.dataset}.csv."
        )
    if entry.leaked:
        first, cleaned = next(
            ((each, other) for each in scores if (other := entry.measure(each.metric, WITHOUT_DUPLICATES))),
            (scores[0], None),
        )
        rest = "undefined" if cleaned is None or cleaned.value is None else number(cleaned.value)
        have, them = ("has", "it") if len(entry.leaked) == 1 else ("have", "them")
        found.append(
            f"{counted(len(entry.leaked), 'test file')} {have} a near-duplicate in the training or validation data, "
            "or a file of the same recording or burst. "
            f"{metric_title(first.metric)} of {entry.method} is {rest} without {them}, and {number(first.value)} with "
            f"{them}. `framewake audit {entry.dataset}` lists the closest pairs."
        )
    return found
