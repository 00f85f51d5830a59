import re
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]


def profile(name):
    return YAML(typ="safe").load(ROOT / "profiles" / name / "config.yaml")


def test_every_rule_that_goes_to_the_cluster_has_its_own_threads():
    text = (ROOT / "Snakefile").read_text()
    bodies = dict(re.findall(r"^rule (\w+):\n((?: .*\n)+)", text, re.MULTILINE))
    bodies |= {name: bodies[base] for base, name in re.findall(r"^use rule (\w+) as (\w+)", text, re.MULTILINE)}
    submitted = {name for name, body in bodies.items() if "shell:" in body and "localrule: True" not in body}
    assert profile("slurm")["set-threads"].keys() == submitted


def test_it_repeats_the_default_profile_but_for_the_limits_of_one_machine():
    default, slurm = profile("default"), profile("slurm")
    assert {key for key in default if slurm.get(key) != default[key]} == {"cores", "resources"}
