"""The trained model: its scores, its answer for a new file, and its export."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framewake.api.dataset import encoded_pairs
from framewake.api.trained import chosen_run
from framewake.errors import FramewakeError
from framewake.plan.workspace import MAIN, Workspace
from framewake.report.pictures import data_address
from framewake.tasks import rules_of
from framewake.tasks.metrics import metric_title
from framewake.web.explore.jobs import COMMAND

if TYPE_CHECKING:
    from framewake.api.predictor import Predictor

_MOST_ROWS = 50


def summary(workspace: Workspace, name: str) -> dict[str, Any]:
    from framewake.report.table_runs import best_row
    from framewake.report.wording import caveats
    from framewake.steps.results import entry

    try:
        chosen = chosen_run(workspace, name).run
    except FramewakeError as error:
        has_runs = any(workspace.runs(MAIN, name).glob("*/run.json"))
        return {"ready": False, "reason": str(error).removesuffix(" Use `framewake run` first.") if has_runs else ""}
    runs = [(pair, run) for pair in encoded_pairs(workspace, name) for run in pair.runs() if run.folder.is_dir()]
    entries = [replace(entry(*each), leaked=frozenset(each[0].split.leaked), position=n) for n, each in enumerate(runs)]
    best, rows = replace(best_row(entries), remarks=()) if entries else None, []
    for each in [best, *entries] if best else ():
        score = next((score for score in each.measures if score.headline), None)
        if score and (score.value is not None or each is best):
            about = {
                "method": each.run.record["method"],
                "backbone": each.backbone,
                "metric": metric_title(score.metric),
            }
            rows.append(about | {"value": score.value, "ci95": score.ci95, "tested": score.n_test, "note": score.note})
    about = {"ready": True, "method": chosen.record["method"], "backbone": chosen.record["backbone"]}
    return about | {"scores": rows, "caveats": caveats(best) if best else []}


class Trial:
    """Keeps the model loaded between dropped files, for as long as it is the current one."""

    def __init__(self) -> None:
        self._loaded: tuple[str, Predictor] | None = None

    def answer(self, workspace: Workspace, name: str, path: Path) -> dict[str, Any]:
        from framewake.api.predictor import Predictor

        trained = chosen_run(workspace, name)
        if not self._loaded or self._loaded[0] != trained.identity:
            self._loaded = trained.identity, Predictor(trained)
        predictor, maps = self._loaded[1], path.parent / "maps"
        options: dict[str, Any] = {"top_k": 5}
        if rules_of(workspace.dataset(name)).has_normal_class:
            options = {"maps": maps, "intervals": predictor.medium == "video"}
        [found] = predictor.predict([path], **options)
        if found.error:
            raise FramewakeError(f"Cannot read the file: {found.error}.")
        rows = [{key: value for key, value in row.items() if key not in ("path", "map")} for row in found.rows]
        heat = next(iter(sorted(maps.glob("*.heat.png"))), None)
        return {"rows": rows[:_MOST_ROWS], "heat": heat and data_address(heat.read_bytes(), "png")}


def export(workspace: Workspace, name: str, folder: Path, *, as_onnx: bool) -> Path:
    """Writes NAME.onnx, or NAME.zip with the folder that `predict` takes. It runs in a process of its own."""
    target = folder / (f"{name}.onnx" if as_onnx else f"{name}-model")
    command = [*COMMAND, "export", name, str(target), "--run"]
    done = subprocess.run(command, cwd=workspace.root, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise FramewakeError(done.stderr.rpartition("Error: ")[2].strip() or "The export was stopped.")
    return target if as_onnx else Path(shutil.make_archive(str(target), "zip", folder, target.name))
