"""The graph as DVC stages. The files hold no dataset's name, so adding one changes neither."""

import io
from typing import Any

from ruamel.yaml import YAML

from framewake.plan.graph import AUDIT, CURVES, EXPERIMENT_STEPS, FIGURE_LIST, MAIN_STEPS, METRICS, STEPS, Step
from framewake.plan.workspace import PARAMS

_HEADER = "# Written by `framewake init` from the graph that Snakemake also runs. Settings belong in params.yaml.\n"


def dvc_files() -> dict[str, str]:
    """Path → text. Experiments have a file of their own, so that a bare `dvc repro` leaves them out.

    Their stages declare no files, and leave it to framewake to find what is stale. DVC does not version their results,
    and would list every file of every experiment that was never run, in `dvc status` and `dvc dag` alike.
    """
    main: dict[str, Any] = {"stages": {step.name: _stage(step) for step in (*MAIN_STEPS, AUDIT)}}
    main["plots"] = [{CURVES: {"x": "step", "y": "value", "template": "scatter"}}]
    experiments = {"stages": {step.name: {"cmd": f"framewake run {step.name}"} for step in EXPERIMENT_STEPS}}
    return {"dvc.yaml": _text(main), "experiments/dvc.yaml": _text(experiments)}


def _stage(step: Step) -> dict[str, Any]:
    stage: dict[str, Any] = {"cmd": f"framewake step {step.name}" + " ${key}" * step.per_dataset}
    if step.name == "scan":
        # The media cannot be a dependency, since a clone may lack them. So this stage always looks for itself.
        stage |= {"params": [{PARAMS: None}], "always_changed": True, "outs": [{FIGURE_LIST: {"cache": False}}]}
    else:
        stage["deps"] = [_dependency(STEPS[name], step) for name in dict.fromkeys(("scan", *step.needs))]
        stage["deps"] += [FIGURE_LIST, PARAMS] if step.name == "report" else []
    for path in step.outputs:  # without `persist`, DVC would delete a store before the step that adds to it
        entry = {path.format(dataset="${key}"): {"persist": True}}
        stage.setdefault("metrics" if path == METRICS else "outs", []).append(entry)
    return {"foreach": "${datasets}", "do": stage} if step.per_dataset else stage


def _dependency(upstream: Step, step: Step) -> str:
    folder = upstream.outputs[0].removesuffix("/{dataset}")
    return f"{folder}/${{key}}" if step.per_dataset else folder


def _text(document: dict[str, Any]) -> str:
    writer, text = YAML(), io.StringIO()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(document, text)
    return _HEADER + text.getvalue()
