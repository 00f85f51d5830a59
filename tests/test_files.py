"""Writes that survive, reads that name damage, and locks that a dead holder does not keep."""

import errno
import fcntl
import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from framewake import locks
from framewake.errors import DamagedFileError, explain
from framewake.files import HashCache, hash_file, read_derived, read_json, replacing, write_json, write_text


def test_content_reaches_the_disk_before_its_name_does(tmp_path, monkeypatch):
    path, synced = tmp_path / "a.json", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists())))
    write_json(path, {"a": 1})
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_every_cut_of_a_file_is_named_or_counts_as_absent(tmp_path):
    path = tmp_path / "a.json"
    write_json(path, {"é": [10, {"b": None}]})
    whole = path.read_bytes().rstrip()
    for content in [*(whole[:length] for length in range(len(whole))), bytes(len(whole)), b"\xff" * 9]:
        path.write_bytes(content)
        with pytest.raises(DamagedFileError, match=r"a\.json is empty or damaged\. Fetch it\."):
            read_json(path, remedy="Fetch it.")
        assert read_derived(path, "absent") == "absent"


def test_a_damaged_or_unwritable_hash_cache_costs_only_time(tmp_path):
    (tmp_path / "file").write_text("content")
    (tmp_path / "cut.json").write_text('{"a": [')
    for cache in ("cut.json", "file/impossible.json"):
        with HashCache(tmp_path / cache) as hashes:
            assert hashes(tmp_path / "file") == hash_file(tmp_path / "file")
    assert list(read_json(tmp_path / "cut.json")) == [str(tmp_path / "file")]


@pytest.mark.parametrize(("before", "is_kept"), [(0o660, True), (0o600, True), (0o444, False)])
def test_a_file_keeps_its_mode_unless_dvc_protected_it(tmp_path, before, is_kept):
    path = tmp_path / "params.yaml"
    write_text(path, "old")
    usual = stat.S_IMODE(path.stat().st_mode)
    path.chmod(before)
    write_text(path, "new")
    assert stat.S_IMODE(path.stat().st_mode) == (before if is_kept else usual)


def test_a_failed_write_names_its_file_and_keeps_the_old_one(tmp_path):
    path = tmp_path / "a.json"
    path.write_text("old")
    with pytest.raises(OSError) as raised, replacing(path) as partial:
        partial.write_text("ne")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert explain(raised.value).startswith(f"No space left on device: {path}. Free some space")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK], ids=["Lustre", "NFS"])
def no_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.3)


def is_free(path):
    def look():
        with locks.locked(path, wait=False) as held:
            return held

    with ThreadPoolExecutor() as pool:
        return pool.submit(look).result()


def test_a_lock_keeps_others_out(tmp_path):
    with locks.locked(tmp_path / "lock"):
        assert not is_free(tmp_path / "lock")
    assert is_free(tmp_path / "lock")


def test_without_flock_a_job_killed_on_another_node_loses_its_lock(tmp_path, no_flock, capsys):
    with locks.locked(tmp_path / "lock"):
        assert not is_free(tmp_path / "lock")
        left_behind = (tmp_path / "lock.lease").read_text()
    elsewhere, count = re.subn(r"(?m)^host=.*$", "host=another-node", left_behind)
    assert count == 1
    (tmp_path / "lock.lease").write_text(elsewhere)
    with locks.locked(tmp_path / "lock", waiting="Waiting."):
        assert capsys.readouterr().err == "Waiting.\n"
