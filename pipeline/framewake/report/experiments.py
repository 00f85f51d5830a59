"""An experiment's variants, each set against one reference."""

from collections.abc import Iterator, Sequence

from framewake.methods.registry import experiments
from framewake.report import table_layouts
from framewake.report.differences import Difference, difference, reversal_change
from framewake.report.published import quoted_notes
from framewake.report.table_runs import Measure, TableRun, measures_of
from framewake.report.text_table import Column, Table
from framewake.report.wording import signed, with_interval
from framewake.tasks.metrics import metric_title

MAIN_RUNS = "main"  # the main table's runs are in runs/main/<dataset>/


def tag_names(entries: Sequence[TableRun]) -> list[str]:
    return list(dict.fromkeys(name for entry in entries for name in entry.tags))


def tag_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _reference(group: Sequence[TableRun]) -> TableRun:
    """The fullest method that the main table has too, or else the first variant. Test scores have no say."""
    main = [entry for entry in group if entry.run.folder.parent.parent.name == MAIN_RUNS]
    return max(main, key=lambda entry: entry.place, default=group[0])


def _is_same_run(entry: TableRun, other: TableRun) -> bool:
    return entry.run.folder == other.run.folder


def compared(name: str, group: Sequence[TableRun]) -> Iterator[tuple[Measure, Difference | None]]:
    """The scores that an experiment reports for one dataset and backbone, each with its difference if it has one."""
    reference = _reference(group)
    for measure in measures_of(group):
        if experiments()[name].against_itself:
            yield measure, reversal_change(measure)
        elif not measure.part:
            against = None if _is_same_run(measure.entry, reference) else reference.measure(measure.metric)
            yield measure, difference(measure, against)


def experiment_table(name: str, group: Sequence[TableRun]) -> Table:
    """The variants of one dataset and backbone."""
    if experiments()[name].against_itself and (table := table_layouts.reversal_table(group)):
        return table
    tags, metrics, reference = tag_names(group), table_layouts.headline_metrics(group), _reference(group)
    columns = [Column(_title(heading), numeric=False) for heading in ("method", *tags)]
    columns += [Column(title, metric_title(metric)) for metric in metrics for title in ("score", "difference")]
    rows = []
    for entry in group:
        row = [entry.method, *(tag_text(entry.tags.get(tag)) for tag in tags)]
        for metric in metrics:
            gap = signed(difference(entry.measure(metric), reference.measure(metric)))
            row += [with_interval(entry.measure(metric)), "reference" if _is_same_run(entry, reference) else gap]
        rows.append(row)
    notes = [table_layouts.INTERVALS, table_layouts.PAIRED]
    notes += table_layouts.data_notes(group) + table_layouts.score_notes(group, metrics)
    notes += quoted_notes(name, reference.manifest.benchmark)
    return Table(f"{_title(name)} (%)", columns, [rows], notes, table_layouts.subject_of(reference))
