"""Starting Snakemake from this environment."""

import signal
import subprocess
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from uuid import uuid4

import psutil

from framewake.console import say
from framewake.errors import FramewakeError, suggest
from framewake.files import write_text
from framewake.plan.audits import DUPLICATES, OUTLIERS
from framewake.plan.graph import PREDICTIONS, STEPS
from framewake.plan.workspace import PARAMS, Workspace

_SECONDS_TO_STOP = 60


def run_snakemake(workspace: Workspace, arguments: list[str]) -> int:
    """`arguments` are targets, and then Snakemake's own options. Gives the exit status."""
    if not workspace.active:
        raise FramewakeError(f"No dataset in {PARAMS} has a path. Give one with `framewake add NAME PATH --task TASK`.")
    if not (workspace.root / "Snakefile").is_file():
        raise FramewakeError(f"{workspace.root} has no Snakefile. `framewake init .` there writes what is missing.")
    targets = list(takewhile(lambda argument: not argument.startswith("-"), arguments))
    options = arguments[len(targets) :]
    rules = [_target(workspace, target) for target in targets]
    # Snakemake has no plain words for a full disk or a read-only folder, so this write meets them first.
    write_text(workspace.state / "flags" / "run", uuid4().hex, durable=False)
    # The report shows whatever figures are built, so it goes after the other targets, in a pass of its own.
    others = [rule for rule in rules if rule != "report"]
    for names in [others, ["report"]] if others and "report" in rules else [rules]:
        if status := _run([sys.executable, "-m", "framewake.steps.quiet_snakemake", *names, *options], workspace.root):
            return status
    return 0


def _run(command: list[str], folder: Path) -> int:
    """Gives the exit status. If this process is told to stop, it first stops all that it started."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # the child inherits this, until it has a handler
    process = subprocess.Popen(command, cwd=folder)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        status = process.wait()
    except (KeyboardInterrupt, SystemExit):
        _stop(process.pid)
        say("Stopped. Finished work is kept: run the same command again to go on.")
        raise
    if status < 0:
        raise FramewakeError(f"Snakemake was ended by a signal ({signal.strsignal(-status)}). Run the command again.")
    return status


def _stop(pid: int) -> None:
    """Snakemake signals none of its local jobs. Each step saves its finished rows as it ends."""
    with suppress(psutil.NoSuchProcess):
        snakemake = psutil.Process(pid)
        family = [snakemake, *snakemake.children(recursive=True)]
        snakemake.send_signal(signal.SIGINT)  # on which it cancels a cluster's jobs
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        with suppress(psutil.TimeoutExpired):
            snakemake.wait(_SECONDS_TO_STOP)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _target(workspace: Workspace, name: str) -> str:
    """The rule or file that Snakemake tracks for a name: any output of a step stands for that step."""
    targets = {"all": "all"}
    for step in STEPS.values():
        targets |= dict.fromkeys((step.name, *(() if step.per_dataset else step.outputs)), step.name)
        targets |= {(index := step.index.format(dataset=dataset)): index for dataset in workspace.active}
    for dataset in workspace.active:
        targets[f"{PREDICTIONS}/{dataset}.csv"] = "table"
        targets |= {(file := f"results/audit/{dataset}/{table}"): file for table in (DUPLICATES, OUTLIERS)}
    if name not in targets:
        raise FramewakeError(
            f"There is no target '{name}'. {suggest(name, targets if '/' in name else ['all', *STEPS])}"
        )
    return targets[name]
