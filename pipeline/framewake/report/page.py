"""Writes report.html: one file, with no script, that loads nothing."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from framewake import __version__
from framewake.audit.findings import Audit
from framewake.datasets.listing import counted
from framewake.datasets.manifest import SPLITS, UNLABELLED
from framewake.methods.colours import colour_of
from framewake.methods.papers import paper_of, papers
from framewake.methods.registry import experiments
from framewake.params import Params
from framewake.report import charts, published, table_layouts, wording
from framewake.report.differences import method_differences
from framewake.report.pictures import Gallery, Thumbnail, data_address
from framewake.report.settings import dataset_settings, run_settings, without_folders
from framewake.report.table_runs import (
    TableRun,
    best_row,
    comparable_groups,
    featured,
    grouped,
    how_chosen,
    in_table_order,
)
from framewake.report.text import write_document
from framewake.tasks import task_named

MAX_LISTED = 200  # skipped files or duplicates of one dataset; its manifest has them all
_MOST_CLASSES = 200


@dataclass(frozen=True)
class ClassRow:
    label: str
    files: int
    accuracy: list[float | None]  # one for each method, in percent


def write_report(
    entries: Sequence[TableRun],
    path: Path,
    *,
    audits: Mapping[str, Audit],
    figures: Sequence[Path],
    thumbnail: Thumbnail,
    notes: Sequence[str],
    params: Params,
) -> None:
    """Write the page for the main table's entries.

    `figures` are PNG files named `<experiment>/<dataset>[.<more>].png`. A dataset with no labels has an audit and no
    entry. `notes` are shown at the top.
    """
    by_dataset = grouped((entry for entry in in_table_order(entries) if not entry.is_best), lambda entry: entry.dataset)
    pictures = grouped(sorted(figures), lambda figure: figure.name.partition(".")[0])
    datasets = [
        _dataset(by_dataset.get(name, []), audits.get(name), pictures.get(name, []), Gallery(name, thumbnail))
        for name in sorted({*by_dataset, *audits})
    ]
    page = _environment().get_template("report.html.j2")
    other_figures = [_figure(figure) for name, some in pictures.items() if name not in by_dataset for figure in some]
    settings = {name: dataset_settings(dataset) for name, dataset in params.datasets.items()}
    write_document(path, page.render(datasets=datasets, other_figures=other_figures, notes=notes, settings=settings))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("framewake.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, max_listed=MAX_LISTED, wording=wording, papers=papers())
    environment.globals.update(colour_of=colour_of, counted=counted, how_chosen=how_chosen)
    environment.filters.update(paper_value=published.paper_value, breakable=_breakable, without_folders=without_folders)
    return environment


def _breakable(name: str) -> Markup:
    """A label or a path, escaped, that may wrap after an underscore or a slash."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])", name))


def _figure(path: Path) -> dict[str, str]:
    experiment = path.parent.name
    return {
        "caption": experiments()[experiment].caption if experiment in experiments() else "",
        "name": f"{experiment}/{path.name}",
        "source": data_address(path.read_bytes(), "png"),
    }


def _dataset(entries: list[TableRun], audit: Audit | None, figures: list[Path], gallery: Gallery) -> dict[str, Any]:
    manifests = [entry.manifest for entry in entries] + ([audit.manifest] if audit else [])
    counts, chosen = Counter(item.split for item in manifests[0].items), featured(entries) if entries else None
    return {
        "name": gallery.dataset,
        "manifest": manifests[0],
        "task": task_named(manifests[0].task, manifests[0].medium),
        "chosen": chosen,
        "headline": wording.headline([each for each in entries if each.backbone == chosen.backbone]) if chosen else [],
        "caveats": wording.caveats(best_row(entries)) if entries else [],
        "folds": len(chosen.run.record.get("folds", ())) if chosen else 0,
        "groups": gallery.groups(manifests[0]),
        "findings": audit and gallery.findings(audit),
        "files": {split: counts[split] for split in (*SPLITS, UNLABELLED)},
        # Which files decode does not depend on the backbone, but how far each one's extraction got may.
        "skipped": sorted({id: why for each in manifests for id, why in each.skipped.items()}.items()),
        "figures": [_figure(figure) for figure in figures],
        "sections": [_section(group, gallery) for group in comparable_groups(entries)],
    }


def _section(group: list[TableRun], gallery: Gallery) -> dict[str, Any]:
    """All that the page shows of one dataset and backbone."""
    chosen, metrics = featured(group), table_layouts.headline_metrics(group)
    scores = {metric: [found for entry in group if (found := entry.measure(metric))] for metric in metrics}
    class_methods, classes = class_rows(group)
    return {
        "entries": group,
        "featured": chosen,
        "scores": [(metric, measures, charts.score_axis(measures)) for metric, measures in scores.items()],
        "score_notes": table_layouts.score_notes(group, metrics),
        "comparisons": wording.comparisons(group),
        "differences": [gap for gap in method_differences(group) if gap.measure.headline],
        "quoted": table_layouts.main_tables(group)[0] if paper_of(chosen.manifest.benchmark) else None,
        "details": table_layouts.detail_tables(group),
        "charts": charts.training_charts(group),
        "class_methods": class_methods,
        "classes": len(classes),
        "class_rows": classes[:_MOST_CLASSES],
        "tradeoff": charts.tradeoff_chart(group),
        "thresholds": charts.tradeoff_rows(chosen),
        "heat_maps": gallery.heat_maps(chosen),
        "confusions": gallery.confusions(chosen),
        "mistakes": gallery.mistakes(chosen),
        "settings": {key: run_settings(group, key) for key in ("settings", "chosen", "recipe", "versions")},
    }


def class_rows(group: Sequence[TableRun]) -> tuple[list[str], list[ClassRow]]:
    """The methods that saved predictions, and a row for each test class: the featured run's weakest first."""
    by_method = {entry.method: found for entry in group if (found := entry.results.class_accuracy())}
    leading = by_method.get(featured(group).method, {})
    rows = [
        ClassRow(label, files, [found[label][1] if label in found else None for found in by_method.values()])
        for label, (files, _) in sorted(leading.items(), key=lambda item: (item[1][1], item[0]))
    ]
    return list(by_method), rows
