"""Encoding and training, in a process of their own, so that the page stays quick and outlives their failures."""

import re
import subprocess
import sys
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from framewake.api.label_file import LabelFile
from framewake.console import say
from framewake.datasets.own_labels import own_label
from framewake.errors import FramewakeError
from framewake.plan.resolve import ResolvedDataset, resolve_dataset, saved_dataset
from framewake.plan.stores import backbone_stores, missing_rows
from framewake.plan.workspace import Workspace

COMMAND = (sys.executable, "-m", "framewake")
_STEP = "Step: "
_PROGRESS = re.compile(r"[^:]+: ([\d,]+)/([\d,]+) \w+, ")  # as `console.progress` writes it
_SAVE_SECONDS, _SECONDS_TO_STOP = 10.0, 30


def work(workspace: Workspace, name: str, *, train: bool) -> None:
    """The steps that either engine would run for this dataset. Without `train`, only those that the page needs."""
    steps = (
        ["scan", "extract", "train", *["table"] * (workspace.active == [name])] if train else _lacking(workspace, name)
    )
    if not steps:
        return
    from framewake.steps.dispatch import run_step
    from framewake.store import writer

    writer.SAVE_SECONDS = _SAVE_SECONDS  # the page sees features only once they are saved
    say(_STEP + steps[0])
    with workspace.lock():
        for step in steps:
            say(_STEP + step)
            run_step(workspace, step, name if step in ("extract", "train") else "", in_workflow=True)


def _lacking(workspace: Workspace, name: str) -> list[str]:
    """New labels alone need no step, as the page reads their file itself."""
    try:
        saved = saved_dataset(workspace, name, exact=False)
    except FramewakeError:
        return ["scan", "extract"]
    now = resolve_dataset(workspace, name)
    missing = missing_rows(workspace, now, backbone_stores(workspace, now, now.dataset.backbone[0])[0])
    if missing.jobs or missing.reused or missing.faults or (missing.outdated and _files(now) - _files(saved)):
        return ["scan", "extract"]
    # An excluded file stays in the saved scan until the next run, so that the page can take it back.
    changed = {item_id for item_id, _, _ in _files(now) ^ _files(saved)}
    file = LabelFile(workspace, name, changed, has_tags=saved.manifest.has_tags)
    file.read()
    return ["scan"] * bool(changed - {item_id for item_id, row in file.rows.items() if own_label(row) is None})


def _files(resolved: ResolvedDataset) -> set[tuple[str, str, str]]:
    manifest = resolved.manifest
    return {(item.id, item.hash, manifest.former_labels.get(item.id, item.label)) for item in manifest.items}


@dataclass
class _Job:
    number: int
    trains: bool
    process: "subprocess.Popen[str]"
    state: str = "running"  # then done, failed or stopped
    step: str = ""
    share: float | None = None
    log: deque[str] = field(default_factory=lambda: deque(maxlen=200))

    def read(self) -> None:
        assert self.process.stdout
        for line in filter(None, map(str.rstrip, self.process.stdout)):
            if line.startswith(_STEP):
                self.step, self.share = line.removeprefix(_STEP), None
                continue
            if found := _PROGRESS.match(line):
                done, total = (int(number.replace(",", "")) for number in found.groups())
                self.share = done / max(total, 1)
                if self.log and _PROGRESS.match(self.log[-1]):
                    self.log.pop()
            self.log.append(line)
        status = self.process.wait()
        self.state = "failed" if status and self.state == "running" else "stopped" if status else "done"


class Jobs:
    """One at a time. A new one takes over from the last, whose finished work is kept."""

    def __init__(self, root: Path, name: str) -> None:
        self._root, self._name, self._lock = root, name, Lock()
        self._job: _Job | None = None

    @property
    def is_running(self) -> bool:
        return self._job is not None and self._job.state == "running"

    def check(self) -> None:
        if self._job is None:
            self.start(train=False)

    def start(self, *, train: bool) -> None:
        with self._lock:
            self.stop()
            process = subprocess.Popen(
                [*COMMAND, "explore-job", self._name, *["--train"] * train],
                cwd=self._root,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
            self._job = _Job(self._job.number + 1 if self._job else 1, train, process)
            Thread(target=self._job.read, daemon=True).start()

    def stop(self) -> None:
        if (job := self._job) and job.state == "running":
            job.state = "stopped"
            job.process.terminate()
            try:
                job.process.wait(_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                job.process.kill()

    def status(self) -> dict[str, Any] | None:
        if not (job := self._job):
            return None
        return {key: getattr(job, key) for key in ("number", "trains", "state", "step", "share")} | {"log": [*job.log]}
