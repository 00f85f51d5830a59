import os
import shutil
import subprocess

import pytest

from framewake.store import FeatureStore
from support.models import tiny_siglip
from support.study import TABLE, Outcome, Study

pytestmark = pytest.mark.slurm

ON_SLURM = ("--workflow-profile", "profiles/slurm", "--slurm-status-command", "squeue")
PROMPTLY = ("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2")
PART_0, PART_1 = "rule_extract_part_wildcards_pics_0", "rule_extract_part_wildcards_pics_1"

# Python imports this as it starts. It notes where each step runs, and fails the first try at part 1.
SITECUSTOMIZE = """
import os, pathlib, sys

if sys.orig_argv[1:4] == ["-m", "framewake", "step"]:
    step, starts = " ".join(sys.orig_argv[4:-1]), pathlib.Path(__file__).with_name("starts")
    with starts.open("a") as file:
        print(step, os.getenv("SLURM_JOB_ID", ""), os.getenv("CUDA_VISIBLE_DEVICES", ""), sep=";", file=file)
    if step.endswith("--part 1") and starts.read_text().count(step) == 1:
        os._exit(3)
"""


def logged_frames(study, job):
    return Outcome(0, (study.root / "logs" / f"{job}.log").read_text(), "").frames


def test_a_cluster_gives_what_one_local_job_gives_and_retries_a_failed_job_alone(cluster, tmp_path):
    tiny_siglip(tmp_path / "model")
    local = Study.create(tmp_path / "local", tmp_path / "model")
    local.add_pictures()
    local.set(extract={"device": "cpu"})
    spread = local.copy(tmp_path / "spread")
    spread.set(extract={"jobs": 2})
    profile = spread.root / "profiles/slurm/config.yaml"
    profile.write_text(profile.read_text().replace("# slurm_partition:", "slurm_partition:").replace("# gpu:", "gpu:"))
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE)
    python_path = os.pathsep.join([str(tmp_path), *filter(None, [os.getenv("PYTHONPATH")])])
    login = (*cluster.login, "env", f"--chdir={spread.root}", f"PYTHONPATH={python_path}")
    assert [line.split()[0] for line in cluster.ask("ip", "-brief", "link", "show", "up").splitlines()] == ["lo"]

    spread.run(*login, "framewake", "run", "extract", *ON_SLURM, *PROMPTLY)
    spread.run(*login, "snakemake", TABLE, *ON_SLURM, *PROMPTLY)
    single = local.build()

    jobs = cluster.jobs()
    assert sorted(job[:2] for job in jobs.values()) == [
        ("rule_extract_dataset_wildcards_pics", "COMPLETED"),
        (PART_0, "COMPLETED"),
        (PART_1, "COMPLETED"),
        (PART_1, "FAILED"),
        ("rule_train_dataset_wildcards_pics", "COMPLETED"),
        ("rule_train_seq_wildcards_pics", "COMPLETED"),
    ]
    assert {job[2:] for job in jobs.values()} == {("8", "gpu", "12:00:00")}

    starts = [line.split(";") for line in (tmp_path / "starts").read_text().splitlines()]
    assert [step for step, job, _ in starts if not job] == ["scan", "table"]
    assert sorted(job for _, job, _ in starts if job) == sorted(jobs)  # one start in each: no retry within a job
    assert {gpus for _, job, gpus in starts if job} == {"0", "1"}

    parts = [logged_frames(spread, f"extract.pics.{part}") for part in range(2)]
    assert min(parts) > 0
    assert (sum(parts), logged_frames(spread, "extract.pics")) == (single.frames, 0)

    assert [store.name for store in spread.stores()] == [store.name for store in local.stores()]
    for kind, array in (("pooled", "features"), ("trajectories", "trajectories")):
        ours, theirs = (FeatureStore(study.store(kind)).to_xarray() for study in (spread, local))
        # The parts batch the frames differently, which moves the last bits.
        assert ours[array].values == pytest.approx(theirs[array].values, abs=1e-5, nan_ok=True)
    assert spread.table() == local.table()


def test_an_existing_configuration_is_refused(refuse, tmp_path):
    (config := tmp_path / "slurm.conf").write_text("ClusterName=theirs\n")
    with pytest.raises(pytest.fail.Exception, match=f"already has a Slurm: {config}"):
        refuse([config])


def test_a_running_daemon_is_refused_and_left_running(refuse, tmp_path):
    stand_in = shutil.copy(shutil.which("cat"), tmp_path / "slurmctld")
    with subprocess.Popen([stand_in], stdin=subprocess.PIPE) as daemon:
        with pytest.raises(pytest.fail.Exception, match=rf"slurmctld \(process {daemon.pid}\)"):
            refuse()
        assert daemon.poll() is None
