"""An entry of `predict` in params.yaml, which Snakemake may spread over several jobs.

Each job keeps a log with one line of JSON for each answered file. A file is known by its name, size and date, so a
later run answers only those that are new or changed.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import chdir, nullcontext, suppress
from pathlib import Path

from framewake.api.models import open_model
from framewake.console import say, warn
from framewake.errors import FramewakeError
from framewake.files import hash_value, replacing
from framewake.plan.graph import PREDICTED
from framewake.plan.workspace import Workspace
from framewake.report.text import csv_line
from framewake.runtime.answers import Options
from framewake.runtime.new_files import name_of, with_folders_opened
from framewake.runtime.predictor import is_onnx
from framewake.steps.gpus import claim_gpu
from framewake.steps.predict import identity


def predict_entry(workspace: Workspace, name: str, part: int | None = None) -> None:
    """One of `extract.jobs` shares. With no `part`, whatever is still unanswered, and then the CSV file."""
    entry = workspace.params.prediction(name)
    support = entry.support and entry.support.expanduser()
    options = Options(entry.top_k, support, intervals=entry.intervals, subset=entry.subset, threshold=entry.threshold)
    with chdir(workspace.root), nullcontext() if is_onnx(entry.model) else claim_gpu(workspace):
        predictor = open_model(os.path.expanduser(entry.model), entry.method)
        columns, logs = predictor.columns(options), workspace.state / "predict" / name / identity(predictor, options)
        files = [name_of(file, 0) for file in with_folders_opened([os.path.expanduser(entry.path)], predictor.medium)]
        if part is not None:
            files = [file for file in files if int(hash_value(file), 16) % workspace.params.extract.jobs == part]
        keys = {file: _key(file) for file in files}
        wanted = set(keys.values())
        lines = {key: text for key, text in _logged(logs) if key in wanted}
        logs.mkdir(parents=True, exist_ok=True)
        with (logs / f"{part}.jsonl").open("a") as log:
            for answer in predictor.answers([file for file in files if keys[file] not in lines], options):
                if answer.error:
                    warn(f"Cannot read {answer.path}: {answer.error}")
                    continue
                key, text = keys[answer.path], "".join(csv_line([row[c] for c in columns]) for row in answer.rows)
                lines[key] = text
                log.write(f"\n{json.dumps([key, text])}")  # the line break also ends a line that a kill cut short
                log.flush()
    if part is not None:
        return
    if not lines:
        raise FramewakeError(f"No file of '{name}' could be answered. Check its path, {entry.path}, in params.yaml.")
    target = workspace.root / PREDICTED.format(name=name)
    with (
        replacing(target) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as csv,
    ):
        csv.write(csv_line(columns))
        csv.writelines(lines.get(key, "") for key in keys.values())
    for other in set(logs.parent.iterdir()) - {logs}:  # of earlier models
        shutil.rmtree(other, ignore_errors=True)
    say(f"Wrote {workspace.relative(target)}, with answers for {len(lines):,} of {len(files):,} files.")


def _key(file: str) -> str:
    """The inode is left out, as the nodes of a cluster need not agree on it."""
    with suppress(OSError):
        parts = sorted(Path(file).iterdir()) if os.path.isdir(file) else [file]
        return hash_value([file, [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(os.stat, parts)]])
    return hash_value(file)


def _logged(logs: Path) -> Iterator[list[str]]:
    for log in sorted(logs.glob("*.jsonl")):
        with log.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    yield json.loads(line)
