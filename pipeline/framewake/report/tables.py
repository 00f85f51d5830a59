"""Writes the result files. docs/tables.md describes each of their columns."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from framewake.errors import FramewakeError
from framewake.files import write_text
from framewake.report.differences import Difference, backbone_differences, method_differences
from framewake.report.experiments import compared, experiment_table, tag_names, tag_text
from framewake.report.published import paper_value
from framewake.report.table_layouts import main_tables
from framewake.report.table_runs import (
    Measure,
    TableRun,
    best_row,
    by_dataset,
    comparable_groups,
    featured,
    grouped,
    in_table_order,
    measures_of,
)
from framewake.report.text import write_csv
from framewake.report.text_table import write_tables
from framewake.rounding import DECIMALS

CHOSEN_BACKBONE = "chosen"
_RUN = ("dataset", "task", "backbone", "method")
_SCORE = ("metric", "value", "ci95", "seeds", "n_test")
_GAP = ("against", "difference", "low", "high", "verdict")
MAIN_COLUMNS = (*_RUN, *_SCORE, "paper", "note", "supervision", "skipped", "duplicates")
DETAIL_COLUMNS = (*_RUN, "part", *_SCORE, "paper", "note")
DIFFERENCE_COLUMNS = (*_RUN, "metric", *_GAP, "against_backbone")
CURVE_COLUMNS = ("run", "curve", "step", "value")


def write_main_tables(entries: Sequence[TableRun], folder: Path) -> None:
    """Write table1.csv, .md and .tex, differences.csv, details.csv, metrics.json and curves.csv."""
    entries = in_table_order(entries)
    _check_names(entries)
    headline = [measure for measure in measures_of(entries) if measure.headline]
    details = [measure for measure in measures_of(entries) if not measure.headline]
    gaps = (
        _score_row(gap.measure) | _gap_row(gap) for gap in method_differences(entries) + backbone_differences(entries)
    )
    write_csv(folder / "differences.csv", DIFFERENCE_COLUMNS, gaps)
    write_csv(folder / "details.csv", DETAIL_COLUMNS, map(_score_row, details))
    write_csv(folder / "curves.csv", CURVE_COLUMNS, _curve_rows(entries))
    write_text(folder / "metrics.json", json.dumps(_metrics(headline), indent=2) + "\n")
    write_tables(main_tables(entries), folder, "table1")
    write_csv(folder / "table1.csv", MAIN_COLUMNS, map(_score_row, headline))


def write_predictions(entries: Sequence[TableRun], folder: Path) -> None:
    """Write <dataset>.csv: what the model that `predict` uses says of each test file, or each fold's choice."""
    folder.mkdir(parents=True, exist_ok=True)
    chosen = {folder / f"{dataset}.csv": best_row(group) for dataset, group in by_dataset(entries).items()}
    for file in set(folder.glob("*.csv")) - set(chosen):
        file.unlink()
    for file, entry in chosen.items():
        rows = sorted(entry.results.rows(), key=lambda row: str(row["path"]))
        marked = (row | {"near_duplicate": int(row["path"] in entry.leaked)} for row in rows)
        write_csv(file, [*(rows[0] if rows else ("path", "label")), "near_duplicate"], marked)


def write_experiment_tables(name: str, entries: Sequence[TableRun], folder: Path) -> None:
    """Write <name>.csv, .md and .tex. Variants keep the order in which they are given."""
    groups = comparable_groups(sorted(entries, key=lambda entry: (entry.dataset, entry.backbone)))
    after_tags = (*_SCORE, *_GAP, "note")
    tags = {tag: f"tag_{tag}" if tag in (*_RUN, *after_tags) else tag for tag in tag_names(entries)}
    rows = (
        _score_row(measure) | _gap_row(gap) | {tags[tag]: tag_text(value) for tag, value in measure.entry.tags.items()}
        for group in groups
        for measure, gap in compared(name, group)
    )
    write_tables([experiment_table(name, group) for group in groups], folder, name)
    write_csv(folder / f"{name}.csv", (*_RUN, *tags.values(), *after_tags), rows)


def _check_names(entries: Sequence[TableRun]) -> None:
    for (dataset, backbone, _), same in grouped(entries, lambda e: (e.dataset, e.backbone, e.method)).items():
        if len(same) > 1:
            raise FramewakeError(
                f"Two backbones of '{dataset}' are both called '{backbone}', so a table cannot tell their rows apart. "
                "List each backbone once, and give local weights different names."
            )


def _decimal(value: float | None) -> str | None:
    return None if value is None else f"{value:z.{DECIMALS}f}"


def _score_row(measure: Measure) -> dict[str, object]:
    entry = measure.entry
    return {
        "dataset": entry.dataset,
        "task": entry.task.name,
        "backbone": entry.backbone,
        "method": entry.method,
        "part": measure.part,
        "metric": measure.metric,
        "value": _decimal(measure.value),
        "ci95": _decimal(measure.ci95),
        "seeds": measure.seeds,
        "n_test": measure.n_test,
        "paper": paper_value(measure),
        "note": "; ".join(filter(None, ["synthetic data" if entry.is_synthetic else "", measure.note])),
        "supervision": entry.supervision,
        "skipped": len(entry.manifest.skipped),
        "duplicates": len(entry.manifest.duplicates),
    }


def _gap_row(gap: Difference | None) -> dict[str, object]:
    if gap is None:
        return {}
    low, high = gap.interval or (None, None)
    cells = (gap.against.entry.method, _decimal(gap.value), _decimal(low), _decimal(high), gap.verdict)
    return dict(zip(_GAP, cells, strict=True)) | {"against_backbone": gap.against.entry.backbone}


def _curve_rows(entries: Sequence[TableRun]) -> Iterator[dict[str, object]]:
    for entry in (entry for entry in entries if not entry.is_best):
        run = f"{entry.dataset}/{entry.backbone}/{entry.method}"
        for curve, points in entry.run.record["curves"].items():
            for step, value in points:
                yield {"run": run, "curve": curve, "step": f"{step:.10g}", "value": f"{value:.6g}"}


def _metrics(measures: Sequence[Measure]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for measure in measures:
        if measure.value is not None:
            entry = measure.entry
            scores = nested.setdefault(entry.dataset, {}).setdefault(entry.backbone, {}).setdefault(entry.method, {})
            scores[measure.metric] = round(measure.value, DECIMALS)
    # Under a key that names no backbone, `dvc metrics diff` shows what a swap of backbones changed.
    for dataset, some in grouped(measures, lambda measure: measure.entry.dataset).items():
        backbone = featured(measure.entry for measure in some).backbone
        if backbone in nested.get(dataset, {}):
            nested[dataset][CHOSEN_BACKBONE] = nested[dataset][backbone]
    return nested
