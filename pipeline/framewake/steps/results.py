"""The main table and the report."""

from dataclasses import replace
from typing import TYPE_CHECKING

from framewake.audit.findings import MOST_ITEMS_UNASKED, Audit
from framewake.console import say, warn
from framewake.plan.graph import PREDICTIONS, STEPS
from framewake.plan.receipts import built_figures, result_receipt
from framewake.plan.resolve import saved_dataset
from framewake.plan.runs import DatasetBackbone, WantedRun, with_backbones
from framewake.plan.workspace import Workspace
from framewake.steps.audit import audit_of
from framewake.steps.thumbnails import Thumbnails
from framewake.store.runs import Run

if TYPE_CHECKING:
    from framewake.report.table_runs import TableRun


def saved_pairs(workspace: Workspace) -> list[DatasetBackbone]:
    return [pair for name in workspace.active for pair in with_backbones(workspace, saved_dataset(workspace, name))]


def entry(pair: DatasetBackbone, run: WantedRun) -> "TableRun":
    from framewake.report.table_runs import TableRun

    return TableRun(pair.resolved.name, pair.info.name, Run(run.folder), pair.manifest, run.variant.tags)


def table(workspace: Workspace) -> None:
    pairs = saved_pairs(workspace)
    receipt = result_receipt(workspace, STEPS["table"], pairs)
    if receipt.is_current():
        return
    from framewake.report.table_runs import best_row, by_dataset
    from framewake.report.tables import write_main_tables, write_predictions
    from framewake.report.wording import caveats

    entries = _entries(pairs, _audits(pairs))
    write_predictions(entries, workspace.root / PREDICTIONS)
    write_main_tables(entries, workspace.results)
    receipt.save()
    for name, group in by_dataset(entries).items():
        for caveat in caveats(best_row(group)):
            warn(f"{name}: {caveat}")
    say(f"Wrote {STEPS['table'].index}")


def report(workspace: Workspace) -> None:
    pairs = saved_pairs(workspace)
    receipt = result_receipt(workspace, STEPS["report"], pairs)
    if receipt.is_current():
        return
    from framewake.report.page import write_report

    audits, thumbnails = _audits(pairs), Thumbnails(workspace, pairs)
    write_report(
        _entries(pairs, audits),
        workspace.root / STEPS["report"].index,
        audits=audits,
        figures=built_figures(workspace, pairs),
        thumbnail=thumbnails,
        notes=workspace.skip_notes,
        params=workspace.params,
    )
    thumbnails.save()
    receipt.save()
    say(f"Wrote {STEPS['report'].index}")


def _audits(pairs: list[DatasetBackbone]) -> dict[str, Audit]:
    """By each dataset's first backbone, so that all its rows leave out the same files."""
    audits = {}
    for name, pair in {pair.resolved.name: pair for pair in reversed(pairs)}.items():
        if len(pair.manifest.items) <= MOST_ITEMS_UNASKED:
            audits[name] = audit_of(pair)
        else:
            say(f"{name}: over {MOST_ITEMS_UNASKED:,} items, so only `framewake audit {name}` looks for duplicates.")
    return audits


def _entries(pairs: list[DatasetBackbone], audits: dict[str, Audit]) -> "list[TableRun]":
    def leaked(pair: DatasetBackbone) -> frozenset[str]:
        """The test files that have a near-duplicate or a related file in another split. Folds keep those together."""
        audit = None if pair.split.folds else audits.get(pair.resolved.name)
        return frozenset(pair.split.leaked).union(audit.leaked if audit else ())

    entries = [replace(entry(pair, run), leaked=leaked(pair)) for pair in pairs for run in pair.runs()]
    return [replace(each, position=n) for n, each in enumerate(entries)]
