"""Crashes, damage and rivals cost no finished work."""

import json
import os
import resource
import signal
import time

import pytest

from framewake import FramewakeError, open_store
from support.study import ENGINES, TRAINING_IMAGES, Outcome, Study

LONG = {"schedules": 24, "steps": 12}  # 432 trajectories, in four shards
LONG_FRAMES, SHARD_FRAMES = 30 + TRAINING_IMAGES * 24 * 12, 128 * 12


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
    (old,) = finished.stores()
    finished.set(augment=LONG)
    process = finished.start(*ENGINES[engine], start_new_session=True)
    while not (
        written := [e for e in finished.root.glob("features/pics/*/ledger/traj*/zarr.json") if old not in e.parents]
    ):
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert 0 < finished.build(engine).frames <= LONG_FRAMES - len(written) * SHARD_FRAMES
    assert finished.table() == long_table.table()


def test_a_run_that_cannot_write_says_so_and_resumes(finished, long_table):
    def limit_files():  # stands in for a full disk: a shard of trajectories does not fit
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    finished.set(augment=LONG)
    assert "Free some space" in finished.build(status=1, preexec_fn=limit_files).text
    finished.run("framewake", "verify")
    assert 0 < finished.build().frames < LONG_FRAMES
    assert finished.table() == long_table.table()


def flip_bit(file):
    stat, content = file.stat(), bytearray(file.read_bytes())
    content[100] ^= 4
    file.write_bytes(content)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.mark.parametrize(
    ("damage", "engine"),
    [(flip_bit, "snakemake"), (lambda file: file.unlink(), "snakemake"), (lambda file: os.truncate(file, 99), "dvc")],
    ids=["flipped", "missing", "truncated"],
)
def test_a_damaged_shard_is_named_and_encoded_again(finished, damage, engine):
    table, (store,) = finished.table(), finished.stores()
    damage(store / "clean/c.0.0")
    with pytest.raises(FramewakeError, match=r"clean/c\.0\.0"):
        open_store(store)["cat/0.png"]
    assert "clean/c.0.0" in finished.run("framewake", "verify", status=1).stdout
    assert finished.build(engine).frames == 30
    finished.run("framewake", "verify")
    assert finished.table() == table


def test_a_newer_store_is_refused_and_untouched(finished):
    (store,) = finished.stores()
    header = store / "zarr.json"
    header.write_text(header.read_text().replace('"format_version": 1', '"format_version": 99'))
    before = {file: file.read_bytes() for file in store.rglob("*") if file.is_file()}
    for command in (*ENGINES.values(), ("framewake", "inspect"), ("framewake", "gc", "--yes")):
        assert "Upgrade framewake" in finished.run(*command, status=255 if command[0] == "dvc" else 1).text
    assert {file: file.read_bytes() for file in store.rglob("*") if file.is_file()} == before
