"""Warnings for a score that says less than it seems to. Those about the files alone come from the scan."""

from framewake.datasets.listing import counted
from framewake.report.table_runs import WITHOUT_DUPLICATES, TableRun
from framewake.report.wording import number, with_interval
from framewake.tasks.metrics import metric_title


def caveats(entry: TableRun) -> list[str]:
    """Each is a few sentences, with its remedy."""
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
