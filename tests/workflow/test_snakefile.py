"""The Snakefile can be read, drawn and extended."""

import re
from itertools import pairwise
from pathlib import Path

from framewake.methods.registry import all_methods
from framewake.plan.graph import EXPERIMENT_STEPS

ROOT = Path(__file__).parents[2]
OWN_RULE = """
rule mine:
    input: "results/predictions/pics.csv", "results/audit/pics/outliers.csv", "results/metrics.json"
    output: "mine.txt"
    shell: "cat {input} > {output}"
"""


def test_the_checkout_s_snakefile_is_the_shipped_one_and_names_every_rule():
    text = (ROOT / "Snakefile").read_text()
    assert text == (ROOT / "pipeline/framewake/workflow/rules.smk").read_text()
    rules = set(re.findall(r"^(?:rule|use rule \w+ as) (\w+)", text, re.MULTILINE))
    assert rules >= {method.trained_by or "train_dataset" for method in all_methods()}
    assert rules >= {step.name for step in EXPERIMENT_STEPS}


def test_every_result_is_declared_and_the_rules_follow_each_other(recorded):
    (recorded.root / "Snakefile").write_text((ROOT / "Snakefile").read_text())
    declared = {
        line.split("\t")[0] for line in recorded.run("snakemake", "--summary", "audit", "report").stdout.splitlines()
    }
    results = (
        file for file in recorded.root.glob("results/**/*.*") if "receipt" not in str(file.relative_to(recorded.root))
    )
    assert {str(file.relative_to(recorded.root)) for file in results} <= declared

    graph = recorded.run("snakemake", "--rulegraph").stdout
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    chain = ["scan", "extract_dataset", "train_seq", "train_dataset", "table", "report"]
    assert set(names.values()) == set(chain) and edges >= set(pairwise(chain))


def test_a_user_s_rule_never_reads_a_stale_result(recorded):
    recorded.add_rules(OWN_RULE)
    recorded.set(datasets={"pics": {"methods": ["logistic"]}})
    recorded.run_steps()
    recorded.set(seq={"gamma": 0.5})  # only the scan and the indexes have work, far above the user's rule
    recorded.run("snakemake", "mine")
    assert "dog" in (recorded.root / "mine.txt").read_text()

    (recorded.root / "media/pics/dog").rename(recorded.root / "media/pics/wolf")
    assert recorded.run("snakemake", "mine").trained == ["logistic"]
    text = (recorded.root / "mine.txt").read_text()
    assert "wolf" in text and "dog" not in text


def test_a_user_s_rule_can_read_a_figure(finished):
    finished.add_rules('\nrule mine:\n    input: "results/figures/augmentations/pics.png"\n')
    finished.call("step", "augmentations")
    figure = (finished.root / "results/figures/augmentations/pics.png").read_bytes()
    finished.set(augment={"seed": 1})
    finished.run("snakemake", "mine")
    assert (finished.root / "results/figures/augmentations/pics.png").read_bytes() != figure


def test_a_rule_with_nothing_to_train_loads_no_torch(finished):
    imports = finished.run("python", "-X", "importtime", "-m", "framewake", "step", "train", "pics").stderr
    assert " pydantic\n" in imports and " torch\n" not in imports


def test_a_profile_that_knows_only_train_dataset_serves_every_training_rule(finished):
    finished.set(seq={"gamma": 0.5})
    options = ("--cores", "9", "--set-threads", "train_dataset=7", "--set-resources", "train_dataset:mem_mb=1234")
    (job,) = re.findall(r"rule train_seq:\n(?: .*\n)+", finished.run("snakemake", "train", "-n", *options).text)
    assert "threads: 7" in job and "mem_mb=1234" in job
