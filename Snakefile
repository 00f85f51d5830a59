"""framewake's workflow.

    snakemake --cores 8                       # the tables and the report
    snakemake --cores 8 results/table1.csv    # or any other result

Stage 1 runs a frozen backbone over the media, once, into Zarr stores. Stage 2 reads only those stores.
Settings are in params.yaml. The package ships this file as workflow/rules.smk, which a workspace's Snakefile includes.

A file's date cannot tell whether a result is current: a clone and DVC both change it, and a store grows in place.
So `flow.inputs(STEP, files)` gives Snakemake the files, and has the rule run exactly when `framewake plan` says so.
Snakemake deletes a rule's outputs before it runs, so manifests, stores and runs are each declared by a small index.
"""

from framewake.plan.snakemake_flow import Flow

flow = Flow(workflow)

MANIFESTS = "data/manifests/index.json"
STORES = "features/{dataset}/index.json"
RUNS = "runs/main/{dataset}/index.json"


wildcard_constraints:
    dataset=flow.DATASET_NAME,
    name=flow.DATASET_NAME,
    part=r"\d+",


onstart:
    flow.lock_workspace()


# Stage 1: from media to features ######################################################################################


rule scan:
    """List, hash and split the files of every dataset in params.yaml, and check all that could fail later."""
    localrule: True
    input:
        flow.inputs("scan"),
    output:
        MANIFESTS,
    log:
        "logs/scan.log",
    shell:
        flow.command("scan")


rule extract_part:
    """Encode one share of a dataset's files. It runs only where `extract.jobs` is above 1."""
    input:
        flow.inputs("extract", MANIFESTS),
    output:
        touch(".framewake/parts/{dataset}/{part}"),
    log:
        "logs/extract.{dataset}.{part}.log",
    threads: flow.threads
    resources:
        encoder=1,
    retries: 2 if workflow.is_main_process else 0  # a cluster job runs Snakemake too, which would retry in place
    shell:
        flow.command("extract {wildcards.dataset} --part {wildcards.part}")


rule extract_dataset:
    """Encode whatever a dataset's stores lack."""
    input:
        flow.inputs("extract", MANIFESTS, flow.parts),
    output:
        STORES,
    log:
        "logs/extract.{dataset}.log",
    threads: flow.threads
    resources:
        encoder=1,
    shell:
        flow.command("extract {wildcards.dataset}")


# Stage 2: from features to models #####################################################################################


rule train_seq:
    """Train SEQ's linear heads and their controls, for fixed classes and for anomalies."""
    input:
        flow.inputs("train_seq", MANIFESTS, STORES),
    output:
        "runs/main/{dataset}/train_seq.json",
    log:
        "logs/train_seq.{dataset}.log",
    threads: flow.threads
    resources:
        encoder=1,
    shell:
        flow.command("train {wildcards.dataset} --rule train_seq")


rule finetune_tsam:
    """Fine-tune TSAM's adapters on the stored tokens, and test them and their controls in few-shot episodes."""
    input:
        flow.inputs("finetune_tsam", MANIFESTS, STORES),
    output:
        "runs/main/{dataset}/finetune_tsam.json",
    log:
        "logs/finetune_tsam.{dataset}.log",
    threads: flow.threads
    resources:
        encoder=1,
    shell:
        flow.command("train {wildcards.dataset} --rule finetune_tsam")


rule train_dataset:
    """Fit the other methods, and list all of a dataset's runs. The rules above run only where it has their methods."""
    input:
        flow.inputs("train", MANIFESTS, STORES, flow.trained_by("train_seq"), flow.trained_by("finetune_tsam")),
    output:
        RUNS,
    log:
        "logs/train.{dataset}.log",
    threads: flow.threads
    resources:
        encoder=1,
    shell:
        flow.command("train {wildcards.dataset}")


# Results ##############################################################################################################


rule table:
    """Gather every dataset's scores, and the answers of its best model."""
    localrule: True
    input:
        flow.inputs("table", MANIFESTS, STORES, RUNS),
    output:
        multiext("results/table1", ".csv", ".md", ".tex"),
        "results/differences.csv",
        "results/details.csv",
        "results/metrics.json",
        "results/curves.csv",
        expand("results/predictions/{dataset}.csv", dataset=flow.trained_datasets),
    log:
        "logs/table.log",
    shell:
        flow.command("table")


rule audit_dataset:
    """List a dataset's doubtful labels, near-duplicates and outliers."""
    localrule: True
    input:
        flow.inputs("audit", MANIFESTS, STORES),
    output:
        "results/audit/{dataset}/labels.csv",
        "results/audit/{dataset}/duplicates.csv",
        "results/audit/{dataset}/outliers.csv",
    log:
        "logs/audit.{dataset}.log",
    shell:
        flow.command("audit {wildcards.dataset}")


rule report:
    """Write the one page that shows it all. Any audit that was written before is kept up to date with it."""
    default_target: True
    localrule: True
    input:
        flow.inputs("report", MANIFESTS, STORES, RUNS, "results/table1.csv", flow.outdated_audits),
    output:
        "results/report.html",
    log:
        "logs/report.log",
    shell:
        flow.command("report")


# New files: each entry of `predict` in params.yaml ####################################################################


rule predict_part:
    """Answer one share of an entry's files. It runs only where `extract.jobs` is above 1."""
    input:
        flow.prediction_inputs(MANIFESTS, STORES, RUNS),
    output:
        touch(".framewake/predicted/{name}/{part}"),
    log:
        "logs/predict.{name}.{part}.log",
    threads: flow.threads
    resources:
        encoder=1,
    retries: 2 if workflow.is_main_process else 0
    shell:
        flow.command("predict {wildcards.name} --part {wildcards.part}")


rule predict_entry:
    """Answer whatever is left, and write all of an entry's answers as one file."""
    input:
        flow.prediction_inputs(MANIFESTS, STORES, RUNS),
        flow.prediction_parts,
    output:
        "results/predict/{name}.csv",
    log:
        "logs/predict.{name}.log",
    threads: flow.threads
    resources:
        encoder=1,
    shell:
        flow.command("predict {wildcards.name}")


rule predict:
    """Every entry."""
    input:
        flow.predictions,


# Experiments: the papers' other tables and figures. None encodes anything. ############################################


# SEQ: each term of the loss on and off
rule ablation:
    input:
        flow.inputs("ablation", MANIFESTS, STORES, RUNS),
    output:
        multiext("results/ablation", ".csv", ".md", ".tex"),
        "results/receipts/ablation.json",
    log:
        "logs/ablation.log",
    threads: flow.threads
    resources:
        encoder=1,
    shell:
        flow.command("{rule}")


# SEQ: from a linear head to SEQ, one change at a time
use rule ablation as parts with:
    input: flow.inputs("parts", MANIFESTS, STORES, RUNS)
    output: multiext("results/parts", ".csv", ".md", ".tex"), "results/receipts/parts.json"
    log: "logs/parts.log"


# SEQ, Fig. 4: one setting changed at a time
use rule ablation as sweeps with:
    input: flow.inputs("sweeps", MANIFESTS, STORES, RUNS)
    output: multiext("results/sweeps", ".csv", ".md", ".tex"), "results/receipts/sweeps.json"
    log: "logs/sweeps.log"


# SEQ, Fig. 2: augmented sequences
use rule ablation as augmentations with:
    input: flow.inputs("augmentations", MANIFESTS)
    output: "results/receipts/augmentations.json"
    log: "logs/augmentations.log"


# SEQ, Fig. 5: the heads' weights
use rule ablation as head_weights with:
    input: flow.inputs("head_weights", MANIFESTS, STORES, RUNS)
    output: "results/receipts/head_weights.json"
    log: "logs/head_weights.log"


# SEQ, Fig. 6: anomaly scores over time
use rule ablation as anomaly_scores with:
    input: flow.inputs("anomaly_scores", MANIFESTS, STORES, RUNS)
    output: "results/receipts/anomaly_scores.json"
    log: "logs/anomaly_scores.log"


# TSAM, Table 2: what each component adds
use rule ablation as components with:
    input: flow.inputs("components", MANIFESTS, STORES, RUNS)
    output: multiext("results/components", ".csv", ".md", ".tex"), "results/receipts/components.json"
    log: "logs/components.log"


# TSAM, Table 3: clips played backwards
use rule ablation as reversal with:
    input: flow.inputs("reversal", MANIFESTS, STORES, RUNS)
    output: multiext("results/reversal", ".csv", ".md", ".tex"), "results/receipts/reversal.json"
    log: "logs/reversal.log"


# TSAM, Fig. 4: trained on one dataset and tested on another
use rule ablation as transfer with:
    input: flow.inputs("transfer", MANIFESTS, STORES, RUNS)
    output: multiext("results/transfer", ".csv", ".md", ".tex"), "results/receipts/transfer.json"
    log: "logs/transfer.log"


# TSAM, Fig. 5: the number of adapters
use rule ablation as adapters with:
    input: flow.inputs("adapters", MANIFESTS, STORES, RUNS)
    output: multiext("results/adapters", ".csv", ".md", ".tex"), "results/receipts/adapters.json"
    log: "logs/adapters.log"


# TSAM, Fig. 6: test clips under t-SNE
use rule ablation as tsne with:
    input: flow.inputs("tsne", MANIFESTS, STORES, RUNS)
    output: "results/receipts/tsne.json"
    log: "logs/tsne.log"


# TSAM: a transport plan between two clips
use rule ablation as transport with:
    input: flow.inputs("transport", MANIFESTS, STORES, RUNS)
    output: "results/receipts/transport.json"
    log: "logs/transport.log"


# The figures' names depend on the data, so an experiment's receipt stands for them. These two rules let a rule of your
# own name one figure, or an experiment's folder, as its input.
rule experiment_figure:
    localrule: True
    input:
        "results/receipts/{experiment}.json",
    output:
        update("results/figures/{experiment}/{figure,[^/]+}.png"),
    wildcard_constraints:
        experiment="|".join(flow.experiments),
    shell:
        ":"


use rule experiment_figure as experiment_figures with:
    output: update(directory("results/figures/{experiment}"))


# Targets for every dataset at once ####################################################################################


rule extract:
    """Stage 1 alone."""
    input:
        MANIFESTS,
        expand(STORES, dataset=flow.datasets),


rule train:
    """Stage 1 and the runs of the main table."""
    input:
        MANIFESTS,
        expand(RUNS, dataset=flow.datasets),


rule audit:
    """Doubtful labels, near-duplicates and outliers."""
    input:
        MANIFESTS,
        expand(rules.audit_dataset.output, dataset=flow.datasets),


rule all:
    """Every table, experiment and figure, and then the report that shows them."""
    localrule: True
    input:
        rules.table.output,
        rules.audit.input,
        expand("results/receipts/{experiment}.json", experiment=flow.experiments),
    log:
        "logs/all.log",
    shell:
        flow.command("report")
