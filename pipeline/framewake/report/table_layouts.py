"""The main results as tables, in the layout that each task asks for, under any published rows."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from framewake.methods.papers import Quote, paper_of, papers
from framewake.methods.registry import experiments
from framewake.report.differences import REVERSED, reversal_change
from framewake.report.published import departure, quoted_notes, quotes
from framewake.report.table_runs import WITHOUT_DUPLICATES, TableRun, comparable_groups, featured, grouped, measures_of
from framewake.report.text_table import Cells, Column, Table
from framewake.report.wording import listed, number, signed, with_interval
from framewake.tasks.classify.scores import BALANCED_REMARK
from framewake.tasks.metrics import metric_title

INTERVALS = "± is half the width of a 95% bootstrap interval."
PAIRED = "A difference comes with its paired 95% interval, and is within noise where that includes 0."
_METHOD = Column("Method", numeric=False)
_SIDE_BY_SIDE = 4  # image datasets in one table
_MOST_TAGS = 200
_PART_TITLES = {"type": "anomaly type", "scenario": "scenario", "subset": "subset"}  # each kind, as a title names it
_TEST_FILES = {"": "all test files", WITHOUT_DUPLICATES: "without"}


def main_tables(entries: Sequence[TableRun]) -> list[Table]:
    """Every table of table1.md, from entries in table order."""
    columns = {benchmark: position for position, benchmark in enumerate(b for p in papers() for b in p.backbones)}
    ordered = sorted(entries, key=lambda entry: columns.get(entry.manifest.benchmark, len(columns)))
    by_layout = grouped(ordered, lambda entry: entry.task.table_layout)
    images = comparable_groups(by_layout.get("side_by_side", []))
    tables = [_image_table(images[first : first + _SIDE_BY_SIDE]) for first in range(0, len(images), _SIDE_BY_SIDE)]
    tables += [table for group in images for table in detail_tables(group)]
    for group in comparable_groups(by_layout.get("one_dataset", [])):
        tables += [_dataset_table(group), *detail_tables(group)]
    if actions := by_layout.get("by_backbone"):
        tables.append(_action_table(actions))
        tables += [table for group in comparable_groups(actions) for table in detail_tables(group)]
    return tables


def detail_tables(group: Sequence[TableRun]) -> list[Table]:
    """The scores of one dataset and backbone that are not in the main table."""
    parts = [_part_table(group, kind) for kind in _PART_TITLES]
    tables = [_unduplicated_table(group), *parts, _alarm_table(group), reversal_table(group), _tag_table(group)]
    return [table for table in tables if table]


def subject_of(entry: TableRun) -> str:
    return f"{entry.dataset} with {entry.backbone}"


def data_notes(entries: Sequence[TableRun]) -> list[str]:
    """What a reader must know about the data behind a table."""
    notes = []
    for dataset, (entry, *_) in grouped(entries, lambda entry: entry.dataset).items():
        counts = {"Skipped files": len(entry.manifest.skipped), "Duplicates": len(entry.manifest.duplicates)}
        notes += [f"{dataset} is synthetic data."] if entry.is_synthetic else []
        notes += [f"{name} in {dataset}: {count}." for name, count in counts.items() if count]
    return notes


def score_notes(entries: Sequence[TableRun], metrics: Sequence[str]) -> list[str]:
    """Each remark on these whole-set scores, once, with the methods that it is about."""
    notes, groups = [], comparable_groups(entries)
    for group in groups:
        shown = [each for each in measures_of(group) if each.metric in metrics and not each.part]
        remarks = [(remark, each.entry.method) for each in shown for remark in each.note.split("; ") if remark]
        remarks = [pair for pair in remarks if not pair[0].startswith(BALANCED_REMARK)]  # the details have it
        for note in _sentences(remarks, [entry.method for entry in group]):
            notes.append(f"On {subject_of(group[0])}: {note}" if len(groups) > 1 else note)
    return notes


def _sentences(remarks: Sequence[tuple[str, str]], everything: Sequence[str]) -> Iterator[str]:
    """From pairs of a remark and what it is about: each remark once, with its subjects unless those are everything."""
    for remark, pairs in grouped(remarks, lambda pair: pair[0]).items():
        text, about = remark.removesuffix("."), dict.fromkeys(subject for _, subject in pairs)
        yield f"{text[:1].upper()}{text[1:]}." if set(about) == set(everything) else f"{listed(about)}: {text}."


def headline_metrics(entries: Sequence[TableRun]) -> list[str]:
    return list(dict.fromkeys(measure.metric for measure in measures_of(entries) if measure.headline))


def _notes(entries: Sequence[TableRun], metrics: Sequence[str]) -> list[str]:
    return [INTERVALS, *_quote_notes(entries), *data_notes(entries), *score_notes(entries, metrics)]


def _quote_notes(entries: Sequence[TableRun]) -> list[str]:
    benchmarks = [entry for entry in entries if paper_of(entry.manifest.benchmark)]
    cited = dict.fromkeys(paper.citation for entry in benchmarks if (paper := paper_of(entry.manifest.benchmark)))
    reasons = {subject_of(entry): departure(entry) for entry in benchmarks if departure(entry)}
    return [
        *(f"Rows marked as quoted are copied from {citation}, and were not run here." for citation in cited),
        *(f"{title} {reason}, so it does not compare with the quoted rows." for title, reason in reasons.items()),
    ]


def _quoted(quote: Quote) -> str:
    return f"{quote.method} (quoted)"


def _image_table(groups: Sequence[Sequence[TableRun]]) -> Table:
    """The datasets stand side by side, since each has competitors of its own."""
    entries = [entry for group in groups for entry in group]
    columns, published, ours, backbones = [], [], [], []
    for group in groups:
        first, benchmark = group[0], group[0].manifest.benchmark
        is_ambiguous = any(entry.dataset == first.dataset and entry.backbone != first.backbone for entry in entries)
        heading = subject_of(first) if is_ambiguous else first.dataset
        columns += [Column("Method", heading, numeric=False), Column("Accuracy", heading)]
        backbones += [] if is_ambiguous else [f"{first.dataset} uses {first.backbone}."]
        rows = quotes({benchmark})
        published.append([[_quoted(quote), number(quote.value(benchmark, "accuracy"))] for quote in rows])
        ours.append([[entry.method, with_interval(entry.measure("accuracy"))] for entry in group])
    blocks = [_side_by_side(published), _side_by_side(ours)]
    title = entries[0].task.title if len({entry.task for entry in entries}) == 1 else "Classification"
    return Table(f"{title} (%)", columns, blocks, backbones + _notes(entries, ["accuracy"]))


def _side_by_side(tables: list[list[Cells]]) -> list[Cells]:
    return [[cell for pair in pairs for cell in pair] for pairs in zip_longest(*tables, fillvalue=["", ""])]


def _dataset_table(group: Sequence[TableRun]) -> Table:
    metrics, benchmark = headline_metrics(group), group[0].manifest.benchmark
    supervised = any(entry.supervision for entry in group)
    columns = [_METHOD, *[Column("Supervision", numeric=False)] * supervised]
    columns += [Column(metric_title(metric)) for metric in metrics]
    published = [
        [_quoted(quote), *[""] * supervised, *(number(quote.value(benchmark, metric)) for metric in metrics)]
        for quote in quotes({benchmark})
    ]
    ours = [[e.method, *[e.supervision] * supervised, *(with_interval(e.measure(m)) for m in metrics)] for e in group]
    notes = _notes(group, metrics)
    return Table(f"{group[0].task.title} (%)", columns, [published, ours], notes, subject_of(group[0]))


def _tag_table(group: Sequence[TableRun]) -> Table | None:
    """Of the run that predictions use."""
    chosen, metrics = featured(entry for entry in group if not entry.is_best), ("ap", "precision", "recall", "f1")
    if not (tags := chosen.results.by_tag()):
        return None
    columns = [Column("Tag", numeric=False), Column("Test files"), Column("Threshold")]
    columns += [Column(metric_title(metric)) for metric in metrics]
    rows = [[t["tag"], f"{t['files']:,}", f"{t['threshold']:.2f}", *(number(t[m]) for m in metrics)] for t in tags]
    notes = ["The hardest tags come first. details.csv has every tag and method, with intervals."]
    return Table(f"Each tag, by {chosen.method} (%)", columns, [rows[:_MOST_TAGS]], notes, subject_of(chosen))


def _part_table(group: Sequence[TableRun], kind: str) -> Table | None:
    """The scores by one kind of part. Its cells have no room for intervals, which are in details.csv."""
    measures = [each for each in measures_of(group) if each.part.startswith(f"{kind}:")]
    if not measures:
        return None
    noun, benchmark = _PART_TITLES[kind], group[0].manifest.benchmark
    metrics = list(dict.fromkeys(each.metric for each in measures))
    names = {part: part.removeprefix(f"{kind}:") for part in sorted({each.part for each in measures})} | {"": "Overall"}
    cells = [(metric, part) for part in names for metric in metrics]
    columns = [_METHOD, *(Column(metric_title(metric), names[part]) for metric, part in cells)]
    published = [
        [_quoted(quote), *(number(quote.value(benchmark, *cell)) for cell in cells)]
        for quote in quotes({benchmark}, kind)
    ]
    ours = [
        [entry.method, *(number(found.value if (found := entry.measure(*cell)) else None) for cell in cells)]
        for entry in group
    ]
    notes = _quote_notes(group) if published else []
    notes += _sentences([(each.note, names[each.part]) for each in measures if each.note], list(names.values())[:-1])
    return Table(f"By {noun} (%)", columns, [published, ours], notes, subject_of(group[0]))


def _unduplicated_table(group: Sequence[TableRun]) -> Table | None:
    cleaned = [each for each in measures_of(group) if each.part == WITHOUT_DUPLICATES]
    if not cleaned:
        return None
    cells = [(metric, part) for metric in dict.fromkeys(each.metric for each in cleaned) for part in _TEST_FILES]
    columns = [Column(_TEST_FILES[part], metric_title(metric)) for metric, part in cells]
    rows = [[entry.method, *(with_interval(entry.measure(*cell)) for cell in cells)] for entry in group]
    remarks = [(each.note, each.entry.method) for each in cleaned if each.note]
    notes = list(_sentences(remarks, [each.entry.method for each in cleaned]))
    return Table("Without near-duplicates (%)", [_METHOD, *columns], [rows], notes, subject_of(group[0]))


def _alarm_table(group: Sequence[TableRun]) -> Table | None:
    """The whole-set scores that are not in the main table, such as those of alarms at a threshold."""
    whole = (each.metric for each in measures_of(group) if not each.headline and not each.part)
    if not (metrics := [metric for metric in dict.fromkeys(whole) if REVERSED not in metric]):
        return None
    columns = [_METHOD, *(Column(metric_title(metric)) for metric in metrics)]
    rows = [[entry.method, *(with_interval(entry.measure(metric)) for metric in metrics)] for entry in group]
    title = "Alarms" if "false_alarms" in metrics else "Further scores (%)"
    return Table(title, columns, [rows], [INTERVALS, *score_notes(group, metrics)], subject_of(group[0]))


def reversal_table(group: Sequence[TableRun]) -> Table | None:
    """How much each method loses when clips are played backwards."""
    backwards = [each for each in measures_of(group) if REVERSED in each.metric]
    if not backwards:
        return None
    metric, reversals = backwards[0].metric.partition(REVERSED)[0], dict.fromkeys(each.metric for each in backwards)
    columns = [_METHOD, Column("Forwards")]
    for reversal in reversals:
        heading = f"{reversal.partition(REVERSED)[2].capitalize()} reversed"
        columns += [Column("score", heading), Column("difference", heading)]
    rows = []
    for entry in dict.fromkeys(each.entry for each in backwards):
        row = [entry.method, with_interval(entry.measure(metric))]
        for measure in map(entry.measure, reversals):
            row += [with_interval(measure), signed(reversal_change(measure) if measure else None)]
        rows.append(row)
    names = (name for name, experiment in experiments().items() if experiment.against_itself)
    notes = [INTERVALS, PAIRED, *(note for name in names for note in quoted_notes(name, group[0].manifest.benchmark))]
    return Table(f"Reversed clips, {metric_title(metric)} (%)", columns, [rows], notes, subject_of(group[0]))


def _action_table(entries: Sequence[TableRun]) -> Table:
    """A row for each method and backbone, and columns for each dataset."""
    by_dataset = grouped(entries, lambda entry: entry.dataset)
    benchmarks = {dataset: group[0].manifest.benchmark for dataset, group in by_dataset.items()}
    cells = [(dataset, metric) for dataset, group in by_dataset.items() for metric in headline_metrics(group)]
    columns = [_METHOD, Column("Backbone", numeric=False)]
    columns += [Column(metric_title(metric), dataset) for dataset, metric in cells]
    published = [
        [_quoted(quote), quote.pretraining, *(number(quote.value(benchmarks[name], metric)) for name, metric in cells)]
        for quote in quotes(set(benchmarks.values()))
    ]
    blocks = [published]
    for backbone, group in sorted(grouped(entries, lambda entry: entry.backbone).items()):
        found = {(each.entry.method, each.entry.dataset, each.metric): each for each in measures_of(group)}
        methods = dict.fromkeys(entry.method for entry in sorted(group, key=lambda entry: entry.place))
        blocks.append([[m, backbone, *(with_interval(found.get((m, *cell))) for cell in cells)] for m in methods])
    notes = _notes(entries, headline_metrics(entries))
    return Table("Few-shot action recognition (%)", columns, blocks, notes)
