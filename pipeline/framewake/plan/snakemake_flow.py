"""The graph as Snakemake's rules need it.

Snakemake's own memory is wrong in a fresh clone, and after DVC has run. So a stale step gets a newly written
flag as an input, and every other input is marked ancient: only the plan decides what runs.
"""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from framewake.console import say
from framewake.errors import FramewakeError, explain
from framewake.files import is_protected, replacing, write_text
from framewake.plan.graph import STEPS, Step, upstream
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace, available_cores

PART = ".framewake/parts/{dataset}/{part}"


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (FramewakeError, OSError, MemoryError) as error:
        say(f"Error: {explain(error)}")
        os._exit(1)  # Snakemake would wrap an exception, SystemExit included, in a traceback


class Flow:
    def __init__(self, *, is_main_process: bool, ancient: Callable[[str], str]) -> None:
        self.workspace, self._ancient, self._held = Workspace(Path.cwd()), ancient, ExitStack()
        with _plain_errors():
            self.datasets = Workspace.find().active
            self._plan = Plan(self.workspace) if is_main_process else None
            if self._plan:
                self._plan.check_disk()
                self._unprotect_outputs()

    def _unprotect_outputs(self) -> None:
        """Snakemake refuses to replace a read-only output, such as a link to DVC's cache. It gets a copy."""
        for index in (self.workspace.root / path for name in STEPS for path in self.indexes(name)):
            if index.is_file() and (is_protected(index) or not os.access(index, os.W_OK)):
                with replacing(index) as partial:
                    shutil.copyfile(index, partial)
                    os.utime(partial, ns=(index.stat().st_atime_ns, index.stat().st_mtime_ns))

    def indexes(self, name: str) -> list[str]:
        step = STEPS[name]
        return [step.index.format(dataset=dataset) for dataset in self.datasets] if step.per_dataset else [step.index]

    @_plain_errors()
    def inputs(self, step: Step, dataset: str = "", *, is_part: bool = False) -> list[str]:
        needs = upstream(step)
        files = [
            path for n in needs for path in ([STEPS[n].index.format(dataset=dataset)] if dataset else self.indexes(n))
        ]
        if not (self._plan and self._plan.reasons(step.name, dataset)):
            return list(map(self._ancient, files))
        jobs = self.workspace.params.extract.jobs
        if (
            step.name == "extract"
            and jobs > 1
            and not is_part
            and any(missing.jobs for missing in self._plan.missing[dataset])
        ):
            files += [PART.format(dataset=dataset, part=part) for part in range(jobs)]
        flag = self.workspace.state / "flags" / f"{step.name}.{dataset}".rstrip(".")
        write_text(flag, uuid4().hex, durable=False)  # Snakemake overlooks a newer input whose checksum is the same
        return [*files, self.workspace.relative(flag)]

    def command(self, arguments: str) -> str:
        """A rule's shell text. It uses Snakemake's own Python, so the environment need not be activated."""
        python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
        # The shell and tee outlive a signal to stop, so that Snakemake waits while the step saves its rows.
        log = "(trap '' INT TERM HUP; exec tee {log:q}) >&2"
        return f"trap : INT TERM HUP; {python} -m framewake step {arguments} --in-workflow 2>&1 | {log}"

    def threads(self, cores: int | None, encoders: int) -> int:
        """Snakemake does not clamp `--cores` to the machine, and more threads than cores are slower than fewer."""
        return max(min(cores or available_cores(), available_cores()) // encoders, 1)

    @_plain_errors()
    def start(self) -> None:
        """Hold the workspace until Snakemake ends."""
        self._held.enter_context(self.workspace.lock())
