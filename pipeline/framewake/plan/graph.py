"""The steps, as the plan needs them. The Snakefile and dvc.yaml spell out the same graph, and tests compare them."""

from dataclasses import dataclass

from framewake.methods.base import Experiment
from framewake.methods.registry import experiments


@dataclass(frozen=True)
class Step:
    """`framewake step NAME [DATASET]`. Paths start at the workspace, and may hold `{dataset}`."""

    name: str
    needs: tuple[str, ...]
    index: str  # the small file that Snakemake tracks, and deletes before the job; never a store
    outputs: tuple[str, ...]  # what it writes, as DVC and the receipts track it

    @property
    def per_dataset(self) -> bool:
        return "{dataset}" in self.index

    @property
    def receipt(self) -> str:
        return _receipt(self.name)


def _receipt(name: str) -> str:
    return f"results/receipts/{name}.json"


def _experiment(experiment: Experiment) -> Step:
    name, needs = experiment.name, ("train" if experiment.reads_runs else "scan",)
    outputs = (f"results/figures/{name}", _receipt(name))
    if not experiment.has_table:
        return Step(name, needs, _receipt(name), outputs)
    files = tuple(f"results/{name}.{suffix}" for suffix in ("csv", "md", "tex"))
    return Step(name, needs, files[0], (*files, *outputs))


LABELS, DUPLICATES, OUTLIERS = "labels.csv", "duplicates.csv", "outliers.csv"  # the files of an audit
PREDICTIONS = "results/predictions"
PREDICTED = "results/predict/{name}.csv"  # for each entry of `predict` in params.yaml
# DVC cannot depend on the experiments' figures, which may be absent. So the report depends on the scan's list of them.
FIGURE_LIST = ".framewake/figures.json"
_TABLES = tuple(
    f"results/{name}"
    for name in (
        "table1.csv",
        "table1.md",
        "table1.tex",
        "differences.csv",
        "details.csv",
        "metrics.json",
        "curves.csv",
    )
)

MAIN_STEPS = (
    Step("scan", (), "data/manifests/index.json", ("data/manifests",)),
    Step("extract", ("scan",), "features/{dataset}/index.json", ("features/{dataset}",)),
    Step("train", ("extract",), "runs/main/{dataset}/index.json", ("runs/main/{dataset}",)),
    Step("table", ("train",), _TABLES[0], (*_TABLES, PREDICTIONS, _receipt("table"))),
    Step("report", ("table",), "results/report.html", ("results/report.html", _receipt("report"))),
)
AUDIT = Step("audit", ("extract",), "results/audit/{dataset}/labels.csv", ("results/audit/{dataset}",))
EXPERIMENT_STEPS = tuple(map(_experiment, experiments().values()))
STEPS = {step.name: step for step in (*MAIN_STEPS, AUDIT, *EXPERIMENT_STEPS)}


def upstream(step: Step) -> list[str]:
    """Every step that must be current before this one, in order."""
    return list(dict.fromkeys(name for need in step.needs for name in (*upstream(STEPS[need]), need)))
