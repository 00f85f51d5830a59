"""The files that let Snakemake and DVC run a workspace. In a checkout, most are links to the checkout's own."""

from pathlib import Path

# DVC would take any dvc.yaml in a checkout for a pipeline, so those have other names here.
_SHIPPED_AS = {
    "Snakefile": "Snakefile",
    "dvc.yaml": "dvc-main.yaml",
    "experiments/dvc.yaml": "dvc-experiments.yaml",
    "profiles/default/config.yaml": "profiles/default/config.yaml",
    "profiles/slurm/config.yaml": "profiles/slurm/config.yaml",
}


def engine_files() -> dict[str, str]:
    """Each file's text, by its path in a workspace."""
    return {path: (Path(__file__).parent / name).read_text("utf-8") for path, name in _SHIPPED_AS.items()}


def shipped_rules() -> str:
    """What a workspace's Snakefile includes, and a checkout's Snakefile is."""
    return Path(__file__).with_name("rules.smk").read_text("utf-8")
