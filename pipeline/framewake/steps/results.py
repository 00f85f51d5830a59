"""The main table and the report."""

from typing import TYPE_CHECKING

from framewake.console import say
from framewake.errors import FramewakeError
from framewake.plan.graph import STEPS
from framewake.plan.receipts import Receipt, built_figures
from framewake.plan.resolve import saved_dataset
from framewake.plan.runs import DatasetBackbone, WantedRun, with_backbones
from framewake.plan.workspace import PARAMS, Workspace
from framewake.store.runs import Run

if TYPE_CHECKING:
    from framewake.report.table_runs import TableRun

_THUMBNAIL_SIDE = 160


def saved_pairs(workspace: Workspace) -> list[DatasetBackbone]:
    return [pair for name in workspace.active for pair in with_backbones(workspace, saved_dataset(workspace, name))]


def entry(pair: DatasetBackbone, run: WantedRun) -> "TableRun":
    from framewake.report.table_runs import TableRun

    return TableRun(pair.resolved.name, pair.info.name, Run(run.folder), pair.manifest, run.variant.tags)


def table(workspace: Workspace) -> None:
    pairs = saved_pairs(workspace)
    receipt = Receipt(workspace, STEPS["table"], pairs)
    if not receipt.is_current():
        from framewake.report.tables import write_main_tables

        write_main_tables([entry(pair, run) for pair in pairs for run in pair.runs()], workspace.results)
        receipt.save()
        say(f"Wrote {STEPS['table'].index}")


def report(workspace: Workspace) -> None:
    pairs = saved_pairs(workspace)
    receipt = Receipt(workspace, STEPS["report"], pairs)
    if receipt.is_current():
        return
    from framewake.media.thumbnails import thumbnail
    from framewake.report.page import write_report

    def picture(shown: "TableRun", item_id: str) -> bytes | None:
        try:
            return thumbnail(workspace.root / shown.manifest.root / item_id, _THUMBNAIL_SIDE)
        except FramewakeError:  # the media need not be at hand
            return None

    write_report(
        [entry(pair, run) for pair in pairs for run in pair.runs()],
        workspace.root / STEPS["report"].index,
        figures=built_figures(workspace, pairs),
        thumbnail=picture,
        notes=workspace.skip_notes,
        params_text=(workspace.root / PARAMS).read_text(encoding="utf-8-sig"),
    )
    receipt.save()
    say(f"Wrote {STEPS['report'].index}")
