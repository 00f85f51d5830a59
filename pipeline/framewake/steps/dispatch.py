"""Running one step of the graph, for any engine."""

import gc
import os
from contextlib import nullcontext

from framewake.cores import available_cores
from framewake.errors import FramewakeError, suggest
from framewake.plan.graph import STEPS
from framewake.plan.status import Plan
from framewake.plan.workspace import Workspace
from framewake.steps.audit import audit_step
from framewake.steps.experiments import experiment
from framewake.steps.extract import extract, extract_part
from framewake.steps.results import report, table
from framewake.steps.scan import scan
from framewake.steps.train import train


def run_step(
    workspace: Workspace,
    name: str,
    dataset: str,
    *,
    part: int | None = None,
    rule: str = "",
    in_workflow: bool = False,
    plan: Plan | None = None,
) -> None:
    """A workflow holds the workspace for its jobs. The step's own lock guards against one that outlived a kill."""
    if name not in (*STEPS, "predict"):
        raise FramewakeError(f"There is no step '{name}'. {suggest(name, STEPS)}")
    if name in STEPS and STEPS[name].per_dataset and dataset not in workspace.params.datasets:
        raise FramewakeError(f"The step '{name}' needs a dataset. {suggest(dataset, workspace.params.datasets)}")
    os.environ.setdefault("OMP_NUM_THREADS", str(available_cores()))  # as Snakemake does, so that the two agree
    gc.set_threshold(10_000)  # by default, a fifth of importing torch is spent in searches for cycles
    with nullcontext() if in_workflow else workspace.lock(), workspace.lock(f"{name}.{dataset}.{part}"):
        if name == "predict":  # `dataset` is an entry of that section
            from framewake.steps.predict_parts import predict_entry

            predict_entry(workspace, dataset, part)
        elif part is not None:
            extract_part(workspace, dataset, part)
        elif name == "scan":
            scan(workspace, plan)
        elif name == "extract":
            extract(workspace, dataset)
        elif name == "train":
            train(workspace, dataset, rule)
        elif name == "audit":
            audit_step(workspace, dataset)
        elif name == "table":
            table(workspace)
        elif name == "report":
            report(workspace)
        else:
            experiment(workspace, name)
