"""The main table on a terminal."""

import csv
import re
from contextlib import suppress
from pathlib import Path

from framewake.cli.display import show_columns
from framewake.datasets.checks import labels_advice
from framewake.errors import FramewakeError
from framewake.methods.registry import BEST
from framewake.plan.graph import STEPS
from framewake.plan.resolve import saved_dataset, saved_manifest
from framewake.plan.trial import trial_advice
from framewake.plan.workspace import Workspace
from framewake.rounding import one_decimal

Scores = dict[str, list[dict[str, str]]]  # the lines of a result file, by dataset and backbone
_ROOM = 95  # under this score, another backbone is worth a trial


def read_scores(workspace: Workspace) -> Scores:
    """The main table. Where it has no value for a dataset, as for good photos alone, the other scores stand in."""
    scores, details = _blocks(workspace.root / STEPS["table"].index), _blocks(workspace.results / "details.csv")
    for title, rows in scores.items():
        if not any(row["value"] for row in rows):
            rows += [row for row in details.get(title, ()) if row["value"] and not row.get("part")]
    return scores


def show_scores(workspace: Workspace, before: Scores) -> None:
    """Print each dataset whose scores differ from those `before` the run, with its metrics side by side."""
    scores = read_scores(workspace)
    changed = {rows[0]["dataset"] for title, rows in scores.items() if rows != before.get(title)}
    for title, rows in scores.items():
        if rows[0]["dataset"] in changed:
            print(f"\n{title}")
            _show_block(rows)
            _show_advice(workspace, rows)
    unchanged = dict.fromkeys(name for rows in scores.values() if (name := rows[0]["dataset"]) not in changed)
    print(f"\nUnchanged: {', '.join(unchanged)}." if unchanged else "")
    for name in sorted(set(workspace.active).difference(rows[0]["dataset"] for rows in scores.values())):
        if (manifest := saved_manifest(workspace, name)) and manifest.awaits_labels:
            print(f"{name}: {labels_advice(name, manifest)}")
    print(f"See {STEPS['table'].index} and {STEPS['report'].index}.")


def _show_advice(workspace: Workspace, rows: list[dict[str, str]]) -> None:
    best = next((float(row["value"]) for row in rows if row["method"] == BEST and row["value"]), _ROOM)
    with suppress(FramewakeError):  # params.yaml may have been edited during the run
        if best < _ROOM and (advice := trial_advice(workspace, saved_dataset(workspace, rows[0]["dataset"]))):
            print(f"  {advice}")


def _blocks(file: Path) -> Scores:
    blocks: Scores = {}
    if file.is_file():
        with file.open(encoding="utf-8", errors="replace", newline="") as lines:
            for row in csv.DictReader(lines):
                if "value" in row:  # the user may have overwritten the file
                    blocks.setdefault(f"{row.get('dataset')} ({row.get('backbone')})", []).append(row)
    return blocks


def _show_block(rows: list[dict[str, str]]) -> None:
    """A metric that no method has a value for gets no column. The notes of `best` then say why, and what there is."""
    metrics, cells = list(dict.fromkeys(row["metric"] for row in rows if row["value"])), dict[str, dict[str, str]]()
    for row in rows:
        chosen = re.search(r"same as (\S+), chosen", row["note"])
        found = cells.setdefault(f"{row['method']}: {chosen[1]}" if chosen else row["method"], {})
        interval = f" ± {one_decimal(float(row['ci95']))}" if row["ci95"] else ""
        found[row["metric"]] = one_decimal(float(row["value"])) + interval if row["value"] else "-"
    if metrics:
        show_columns([("", *metrics), *((m, *(row.get(k, "") for k in metrics)) for m, row in cells.items())], "  ")
    if any(row["metric"] not in metrics for row in rows):
        notes = (note for row in rows if row["method"] == BEST for note in row["note"].split("; "))
        print(f"  {BEST}: {'; '.join(dict.fromkeys(filter(None, notes))) or rows[0]['note']}")
