"""What the Snakefile asks of framewake: which rules have work to do, and the command that runs a step.

Snakemake's own memory is wrong in a fresh clone, and after DVC has run. So a stale step gets a newly written flag
file as a further input, and the inputs of a current step are marked ancient: only the plan decides what runs.
"""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from snakemake.io import ancient

from framewake.console import say
from framewake.cores import available_cores
from framewake.errors import FramewakeError, explain
from framewake.files import hash_value, is_protected, replacing, stamps_below, write_text
from framewake.methods.registry import all_methods
from framewake.params.file import DATASET_NAME
from framewake.plan.graph import AUDIT, EXPERIMENT_STEPS, PREDICTED, STEPS
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace

Files = str | Callable[[Plan, str], list[str]]  # a path, which may hold `{dataset}`, or what gives a dataset's paths


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (FramewakeError, OSError, MemoryError) as error:
        say(f"Error: {explain(error)}")
        os._exit(1)  # Snakemake would wrap an exception, SystemExit included, in a traceback


class Flow:
    DATASET_NAME = DATASET_NAME

    @_plain_errors()
    def __init__(self, workflow: Any) -> None:
        self._workspace, self._workflow, self._held, self._is_locked = Workspace.find(), workflow, ExitStack(), False
        self.datasets, self.experiments = self._workspace.active, [step.name for step in EXPERIMENT_STEPS]
        self.threads = _threads_per_encoder(workflow.resource_settings)
        _share_settings(workflow.resource_settings)
        # A cluster's job reads the Snakefile too, but is told what to run.
        self._plan = Plan(self._workspace) if workflow.is_main_process else None
        self.trained_datasets = self._plan.trained_datasets if self._plan else []
        if self._plan:
            self._plan.check_resources()
            self._unprotect_outputs()

    def inputs(self, step: str, *files: Files) -> Callable[[Any], list[str]]:
        """A rule's input function. In a rule with no wildcard, `{dataset}` stands for every dataset.

        Name the files of all earlier steps, not only of the last: Snakemake looks no further than an ancient file.
        """

        @_plain_errors()
        def for_job(wildcards: Any) -> list[str]:
            # `onstart` would be too late: another run replaces files while Snakemake reads their dates.
            if self._plan and self._workflow.executor_plugin and not self._workflow.dryrun:
                self.lock_workspace()
            dataset = wildcards.get("dataset", "")
            datasets = [dataset] if dataset else self.datasets
            paths = list(dict.fromkeys(path for each in files for name in datasets for path in self._paths(each, name)))
            if not self._must_run(step, dataset):
                return list(map(ancient, paths))
            flag = self._workspace.state / "flags" / f"{step}.{dataset}".rstrip(".")
            write_text(flag, uuid4().hex, durable=False)  # Snakemake overlooks a newer input with the same checksum
            return [*paths, self._workspace.relative(flag)]

        return for_job

    @staticmethod
    def parts(plan: Plan, dataset: str) -> list[str]:
        """The outputs of `extract_part`, where the encoding is to be split."""
        jobs = plan.workspace.params.extract.jobs
        is_split = jobs > 1 and plan.will_encode(dataset)
        return [f".framewake/parts/{dataset}/{part}" for part in range(jobs) if is_split]

    @staticmethod
    def trained_by(rule: str) -> Files:
        """The output of an earlier training rule, where the dataset has methods for it."""
        return lambda plan, dataset: [f"runs/main/{dataset}/{rule}.json"] * (rule in plan.training_rules(dataset))

    @staticmethod
    def outdated_audits(plan: Plan, dataset: str) -> list[str]:
        return [AUDIT.index.format(dataset=dataset)] if dataset in plan.outdated_audits else []

    def prediction_inputs(self, *files: str) -> Callable[[Any], list[str]]:
        """The `files` of the model's dataset, and one that changes when the entry or any of its files does."""
        return lambda wildcards: _prediction_inputs(self._workspace, wildcards.name, files) if self._plan else []

    def prediction_parts(self, wildcards: Any) -> list[str]:
        jobs = self._workspace.params.extract.jobs if self._plan else 1
        return [f".framewake/predicted/{wildcards.name}/{part}" for part in range(jobs) if jobs > 1]

    @_plain_errors()
    def predictions(self, _: Any) -> list[str]:
        if not (names := self._workspace.params.predict):
            raise FramewakeError("params.yaml names nothing to predict. Add `predict: {NAME: {model: M, path: DIR}}`.")
        return [PREDICTED.format(name=name) for name in names]

    def command(self, arguments: str) -> str:
        """A rule's shell text. It uses Snakemake's own Python, so the environment need not be activated."""
        python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
        # The shell and tee outlive a signal to stop, so that Snakemake waits while the step saves its rows.
        log = "(trap '' INT TERM HUP; exec tee {log:q}) >&2"
        return f"trap : INT TERM HUP; {python} -m framewake step {arguments} --in-workflow 2>&1 | {log}"

    @_plain_errors()
    def lock_workspace(self) -> None:
        """Hold the workspace until Snakemake ends."""
        self._is_locked = self._is_locked or self._held.enter_context(self._workspace.lock())

    def _paths(self, files: Files, dataset: str) -> list[str]:
        if isinstance(files, str):
            return [files.format(dataset=dataset)]
        return files(self._plan, dataset) if self._plan else []

    def _must_run(self, step: str, dataset: str) -> bool:
        if not (plan := self._plan):
            return False
        if step in STEPS:
            return (step, dataset) in plan.jobs_to_run([(step, dataset)])
        return step in plan.training_rules(dataset) and plan.is_stale(step, dataset)

    def _unprotect_outputs(self) -> None:
        """Snakemake refuses to replace a read-only output, such as a link to DVC's cache. It gets a copy."""
        patterns = ("data/manifests/*.json", "features/*/*.json", "runs/main/*/*.json", "results/**/*.*")
        for file in (file for pattern in patterns for file in sorted(self._workspace.root.glob(pattern))):
            if file.is_file() and (is_protected(file) or not os.access(file, os.W_OK)) and self._is_ours(file):
                with replacing(file) as partial:
                    shutil.copyfile(file, partial)
                    os.utime(partial, ns=(file.stat().st_atime_ns, file.stat().st_mtime_ns))

    def _is_ours(self, file: Path) -> bool:
        outputs = (path.partition("{")[0] for step in STEPS.values() for path in step.outputs)
        return self._workspace.relative(file).startswith(tuple(outputs))


@cache  # each part asks, and the folder may hold millions of files
@_plain_errors()
def _prediction_inputs(workspace: Workspace, name: str, files: tuple[str, ...]) -> list[str]:
    entry = workspace.params.prediction(name)
    is_dataset = entry.model in workspace.params.datasets
    watched = filter(None, (entry.path, entry.support, None if is_dataset else entry.model))
    paths = [workspace.root / os.path.expanduser(str(path)) for path in watched]
    if missing := [path for path in paths if not path.exists()]:
        raise FramewakeError(f"predict.{name} in params.yaml names {missing[0]}, which does not exist. Correct it.")
    state = hash_value([entry.model_dump(mode="json"), stamps_below(paths)])
    write_text(flag := workspace.state / "flags" / f"predict.{name}", state, durable=False)
    return [*(path.format(dataset=entry.model) for path in files if is_dataset), workspace.relative(flag)]


def _share_settings(settings: Any) -> None:
    """A rule with no threads or resources of its own in a profile gets those of the rule that it resembles."""
    alike = dict.fromkeys({method.trained_by for method in all_methods() if method.trained_by}, "train_dataset")
    alike |= {"predict_part": "extract_part", "predict_entry": "extract_dataset"}
    for field in ("overwrite_threads", "overwrite_resources"):
        given = dict(getattr(settings, field))
        if shared := {rule: given[other] for rule, other in alike.items() if other in given}:
            setattr(settings, field, shared | given)


def _threads_per_encoder(settings: Any) -> int:
    """Snakemake does not clamp `--cores` to the machine, and more threads than cores are slower than fewer."""
    encoders = settings.resources.get("encoder")
    cores = min(settings.cores or available_cores(), available_cores())
    return max(cores // int(getattr(encoders, "value", encoders) or 1), 1)
