"""`framewake run`: the stale steps in this process or, where it has something to add, through Snakemake."""

import os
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
from framewake.plan.graph import DUPLICATES, OUTLIERS, PREDICTED, PREDICTIONS, STEPS
from framewake.plan.workspace import PARAMS, Workspace
from framewake.steps.in_order import run_in_order
from framewake.workflow import engine_files, shipped_rules

_SECONDS_TO_STOP = 60


def run_targets(workspace: Workspace, arguments: list[str]) -> int:
    """`arguments` are targets, and then Snakemake's own options. Gives the exit status."""
    if not (workspace.active or workspace.params.predict):
        raise FramewakeError(f"No dataset in {PARAMS} has a path. Give one with `framewake add NAME PATH --task TASK`.")
    if not (workspace.root / "Snakefile").is_file():
        raise FramewakeError(f"{workspace.root} has no Snakefile. `framewake init .` there writes what is missing.")
    names = list(takewhile(lambda argument: not argument.startswith("-"), arguments))
    targets, options = [_target(workspace, name) for name in names], arguments[len(names) :]
    # Snakemake has no plain words for a full disk or a read-only folder, so this write meets them first.
    write_text(workspace.state / "flags" / "run", uuid4().hex, durable=False)
    try:
        if options or _needs_snakemake(workspace) or any(step not in ("all", *STEPS) for step, _ in targets):
            return _run_snakemake(workspace, targets, options)
        run_in_order(workspace.root, [(step, "") for step in STEPS] if "all" in names else targets or [("report", "")])
    except (KeyboardInterrupt, SystemExit):
        say("Stopped. Finished work is kept: run the same command again to go on.")
        raise
    return 0


def _needs_snakemake(workspace: Workspace) -> bool:
    """As shipped, the workflow runs one job at a time, and starting Snakemake takes longer than most experiments."""
    shipped, profile = engine_files(), "profiles/default/config.yaml"

    def text(name: str) -> str:
        return (workspace.root / name).read_text("utf-8", "replace") if (workspace.root / name).is_file() else ""

    is_edited = text("Snakefile") not in (shipped["Snakefile"], shipped_rules()) or text(profile) != shipped[profile]
    return is_edited or workspace.params.extract.jobs > 1 or bool(os.environ.get("SNAKEMAKE_PROFILE"))


def _run_snakemake(workspace: Workspace, targets: list[tuple[str, str]], options: list[str]) -> int:
    rules = [STEPS[step].index.format(dataset=dataset) if dataset else step for step, dataset in targets]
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


def _target(workspace: Workspace, name: str) -> tuple[str, str]:
    """The step that a name stands for, and its dataset or "" for all. Any output of a step stands for that step."""
    own = ("all", "predict", *(PREDICTED.format(name=entry) for entry in workspace.params.predict))  # Snakemake's
    targets = {name: (name, "") for name in own}
    for step in STEPS.values():
        targets |= dict.fromkeys((step.name, *(() if step.per_dataset else step.outputs)), (step.name, ""))
    for dataset in workspace.active:
        targets |= {
            step.index.format(dataset=dataset): (step.name, dataset) for step in STEPS.values() if step.per_dataset
        }
        targets |= {f"results/audit/{dataset}/{table}": ("audit", dataset) for table in (DUPLICATES, OUTLIERS)}
        targets[f"{PREDICTIONS}/{dataset}.csv"] = "table", ""
    if name not in targets:
        raise FramewakeError(
            f"There is no target '{name}'. {suggest(name, targets if '/' in name else ['all', 'predict', *STEPS])}"
        )
    return targets[name]
