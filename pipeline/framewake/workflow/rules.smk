"""One rule for each step of framewake.plan.graph."""

from framewake.params.file import DATASET_NAME
from framewake.plan.graph import EXPERIMENT_STEPS, STEPS
from framewake.plan.snakemake_flow import PART, Flow

flow = Flow(is_main_process=workflow.is_main_process, ancient=ancient)
encoders = workflow.resource_settings.resources.get("encoder")
threads_per_encoder = flow.threads(workflow.resource_settings.cores, int(getattr(encoders, "value", encoders) or 1))


wildcard_constraints:
    dataset=DATASET_NAME,
    part=r"\d+",


onstart:
    flow.start()


rule extract:
    """Stage 1 alone."""
    input:
        flow.indexes("scan") + flow.indexes("extract"),


rule train:
    """Stage 1 and the runs of the main table."""
    input:
        flow.indexes("scan") + flow.indexes("train"),


rule audit:
    """Doubtful labels, near-duplicates and outliers."""
    input:
        flow.indexes("scan") + flow.indexes("audit"),


rule all:
    """Every table, experiment and figure, and then the report that shows them."""
    localrule: True
    input:
        flow.indexes("table") + flow.indexes("audit") + [step.index for step in EXPERIMENT_STEPS],
    log:
        "logs/all.log",
    shell:
        flow.command("report")


for step in STEPS.values():

    rule:
        name:
            f"{step.name}_dataset" if step.per_dataset else step.name
        localrule: not step.heavy
        input:
            lambda wildcards, step=step: flow.inputs(step, wildcards.get("dataset", "")),
        output:
            step.index,
        log:
            f"logs/{step.name}" + ".{dataset}" * step.per_dataset + ".log",
        params:
            step=step.name,
            dataset=lambda wildcards: wildcards.get("dataset", ""),
        threads: threads_per_encoder if step.heavy else 1
        resources:
            encoder=int(step.heavy),
        shell:
            flow.command("{params.step} {params.dataset}")


rule extract_part:
    """One of `extract.jobs` independent shares of a dataset's encoding."""
    input:
        lambda wildcards: flow.inputs(STEPS["extract"], wildcards.dataset, is_part=True),
    output:
        touch(PART),
    log:
        "logs/extract.{dataset}.{part}.log",
    threads: threads_per_encoder
    resources:
        encoder=1,
    retries: 2 if workflow.is_main_process else 0  # a cluster job runs Snakemake too, which would retry in place
    shell:
        flow.command("extract {wildcards.dataset} --part {wildcards.part}")
