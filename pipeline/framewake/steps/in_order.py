"""Running the stale steps one after another, in this process. That spares each of them the loading of its libraries."""

import io
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path

from framewake.errors import FramewakeError, explain
from framewake.files import write_text
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.dispatch import run_step

_PRINT_LAST_LINE = 'while read -r line; do last=$line; done; [ -z "$last" ] || echo "$last" >&2'


def run_in_order(root: Path, targets: list[tuple[str, str]]) -> None:
    """Each target is a step, with a dataset or with "" for all of them."""
    with Workspace(root).lock(), _message_if_killed() as if_killed, redirect_stderr(_Tee()) as errors:
        plan = Plan(Workspace(root))
        plan.check_resources()
        for step, dataset in plan.jobs_to_run(targets):
            name = f"{step} {dataset}".strip()
            if_killed(
                f"The step '{name}' was stopped by a signal. The usual cause is that memory ran out. "
                "Finished work is kept: run the same command again."
            )
            with errors.logged(root / "logs" / f"{name.replace(' ', '.')}.log"):
                # A new Workspace reads params.yaml again, so a step notices an edit during the run.
                run_step(Workspace(root), step, dataset, in_workflow=True, plan=plan)


class _Tee(io.TextIOBase):
    """Standard error, with a copy in the current step's log. A library may keep hold of it after that step."""

    def __init__(self) -> None:
        self._shown = sys.stderr
        self._log: Path | None = None

    def write(self, text: str) -> int:
        self._copy(text)
        return self._shown.write(text)

    def flush(self) -> None:
        if not self._shown.closed:
            self._shown.flush()

    @contextmanager
    def logged(self, log: Path) -> Iterator[None]:
        write_text(log, "", durable=False)
        self._log = log
        try:
            yield
        except (FramewakeError, OSError, MemoryError) as error:
            self._copy(f"Error: {explain(error)}\n")
            raise
        finally:
            self._log = None

    def _copy(self, text: str) -> None:
        if self._log:
            with suppress(OSError), self._log.open("a", encoding="utf-8", errors="backslashreplace") as log:
                log.write(text)


@contextmanager
def _message_if_killed() -> Iterator[Callable[[str], None]]:
    """Yield what sets a line that a shell prints if this process is killed, as it then cannot speak for itself."""
    command = ["/bin/sh", "-c", _PRINT_LAST_LINE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as shell:

        def tell(line: str) -> None:
            assert shell.stdin
            with suppress(BrokenPipeError):  # a scheduler signals every process of a job
                shell.stdin.write(f"{line}\n".encode())

        try:
            yield tell
        finally:
            tell("")
