"""Crashes, damage and rivals cost no finished work."""

import json
import os
import resource
import signal
import time

import pytest

from framewake import FramewakeError, open_store
from framewake.store.schema import FORMAT_VERSION
from support.study import ENGINES, TRAINING_IMAGES, Outcome, Study

LONG = {"schedules": 24, "steps": 12}  # 432 trajectories, in four shards
LONG_FRAMES, SHARD_FRAMES = TRAINING_IMAGES * 24 * 12, 128 * 12
EXTRACT = {"snakemake": ("snakemake", "--cores", "1", "extract"), "dvc": ("dvc", "repro", "extract")}


@pytest.fixture(scope="module")
def long_table(once, finished_original):
    """Two runs start at once. One waits, and between them each frame is encoded once."""

    def build(folder):
        study = finished_original.copy(folder)
        study.set(augment=LONG)
        runs = [study.start(*ENGINES["snakemake"]) for _ in range(2)]
        outcomes = [Outcome(0, *run.communicate(timeout=900)) for run in runs]
        log = {"text": "".join(o.text for o in outcomes), "statuses": [run.returncode for run in runs]}
        (folder / "rivals.json").write_text(json.dumps(log))

    return Study(once("long", build))


def test_of_two_runs_at_once_one_waits(long_table):
    log = json.loads((long_table.root / "rivals.json").read_text())
    assert log["statuses"] == [0, 0], log["text"]
    assert "Waiting for it to finish" in log["text"]
    assert Outcome(0, log["text"], "").frames == LONG_FRAMES
    assert long_table.plan()["steps"][0]["step"] == "report"  # the table alone was asked for


@pytest.mark.parametrize("engine", ENGINES)
def test_a_killed_run_resumes(finished, long_table, engine):
    old = finished.store("trajectories")
    finished.set(augment=LONG)
    process = finished.start(*EXTRACT[engine], start_new_session=True)
    while not (
        written := [e for e in finished.root.glob("features/pics/*/ledger/traj*/zarr.json") if old not in e.parents]
    ):
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert 0 < finished.run(*EXTRACT[engine]).frames <= LONG_FRAMES - len(written) * SHARD_FRAMES
    assert finished.run_steps().frames == 0
    assert finished.table() == long_table.table()


def test_a_run_that_cannot_write_says_so_and_resumes(finished, long_table):
    def limit_files():  # stands in for a full disk: a shard of trajectories does not fit
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    finished.run("rm", "-r", "features", ".framewake")
    finished.set(augment=LONG)
    assert "Free some space" in finished.build(status=1, preexec_fn=limit_files).text
    finished.call("verify")
    assert 0 < finished.run_steps().frames < 30 + LONG_FRAMES
    assert finished.table() == long_table.table()


def flip_bit(file):
    stat, content = file.stat(), bytearray(file.read_bytes())
    content[100] ^= 4
    file.write_bytes(content)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.mark.parametrize(
    ("damage", "engine"),
    [(flip_bit, "snakemake"), (lambda file: file.unlink(), None), (lambda file: os.truncate(file, 99), "dvc")],
    ids=["flipped", "missing", "truncated"],
)
def test_a_damaged_shard_is_named_and_encoded_again(finished, damage, engine):
    table, store = finished.table(), finished.store("pooled")
    damage(store / "features/c.0.0")
    with pytest.raises(FramewakeError, match=r"features/c\.0\.0"):
        open_store(store)["cat/0.png"]
    assert "features/c.0.0" in finished.call("verify", status=1).stdout
    assert (finished.run(*EXTRACT[engine]) if engine else finished.run_steps("extract")).frames == 30
    assert finished.run_steps().frames == 0
    finished.call("verify")
    assert finished.table() == table


def test_a_newer_store_is_refused_and_untouched(finished):
    store = finished.store("pooled")
    header = store / "zarr.json"
    header.write_text(header.read_text().replace(f'"format_version": {FORMAT_VERSION}', '"format_version": 99'))
    before = {file: file.read_bytes() for file in store.rglob("*") if file.is_file()}
    for engine in ENGINES:
        assert "Upgrade framewake" in finished.build(engine, status=255 if engine == "dvc" else 1).text
    for command in (["inspect"], ["gc", "--yes"]):
        assert "Upgrade framewake" in finished.call(*command, status=1).text
    assert {file: file.read_bytes() for file in store.rglob("*") if file.is_file()} == before
