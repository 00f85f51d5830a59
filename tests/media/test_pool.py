import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from framewake import FramewakeError, read_clip, read_image
from framewake.errors import UnreadableFileError
from framewake.media import pool, sampling
from framewake.media.pool import count_frames, decode_all
from framewake.media.requests import ClipRequest, ImageRequest, StrideRequest
from support import decoders
from support.media import frame_numbers, numbered_frames, write_frame_folder, write_image, write_video

PATIENT = {"workers": 2, "timeout": 120}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    """Runs `decoders.scripted` on files of the given names, and returns each answer or reason."""
    monkeypatch.setattr(sampling, "count", decoders.scripted)

    def run(*names, timeout=120):
        answers = count_frames([tmp_path / name for name in names], workers=1, timeout=timeout)
        return [getattr(answer, "reason", answer) for answer in answers]

    return run


def test_answers_come_in_order_and_equal_the_public_readers(tmp_path):
    image, video = write_image(tmp_path / "a.png"), write_video(tmp_path / "a.mp4", 70)
    folder, empty = write_frame_folder(tmp_path / "a", numbered_frames(11)), tmp_path / "empty.jpg"
    empty.touch()
    requests = [StrideRequest(video, stride=1), ImageRequest(empty), ImageRequest(image), ClipRequest(folder, frames=4)]
    indices, answers = zip(*decode_all(requests, **PATIENT), strict=True)
    assert indices == (0, 0, 0, 1, 2, 3)
    assert frame_numbers(np.concatenate([piece.pixels for piece in answers[:3]])) == list(range(70))
    assert (type(answers[3]), answers[3].path, answers[3].reason) == (UnreadableFileError, empty, "the file is empty")
    np.testing.assert_array_equal(answers[4].pixels, [read_image(image)])
    np.testing.assert_array_equal(answers[5].pixels, read_clip(folder, 4))
    counts = list(count_frames([video, empty, folder], workers=1, timeout=120))
    assert counts[::2] == [70, 11] and isinstance(counts[1], UnreadableFileError)


def test_no_request_starts_no_process(monkeypatch):
    monkeypatch.setattr(pool, "Worker", None)
    assert list(decode_all([], **PATIENT)) == []


def test_a_missing_file_stops_the_run_after_the_files_before_it(tmp_path):
    answers = decode_all(
        [ImageRequest(write_image(tmp_path / "a.png")), ImageRequest(tmp_path / "gone.png")], **PATIENT
    )
    assert next(answers)[0] == 0
    with pytest.raises(FramewakeError, match=r"gone\.png: No such file"):
        next(answers)


def test_read_ahead_is_bounded_and_never_starves_the_oldest_file(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_FILES_AHEAD", 5)
    monkeypatch.setattr(pool, "_BYTES_AHEAD", 1)
    video, drawn, held = write_video(tmp_path / "a.avi", 100), count(), []
    take = pool._Pool._take
    monkeypatch.setattr(pool._Pool, "_take", lambda self: held.append(self._held_bytes) or take(self))
    with closing(decode_all((StrideRequest(video, stride=1) for _ in drawn), **PATIENT)) as answers:
        for expected in np.repeat(range(4), 4):
            assert next(answers)[0] == expected
            time.sleep(0.02)  # room for the workers to run ahead
    assert next(drawn) == 3 + 5
    assert 0 < max(held) <= 2 * 32 * 32 * 48 * 3


def test_a_hang_costs_that_file_only(scripted):
    before, hung, after = scripted("pid", "hang", "pid", timeout=2)
    assert "hung for 2 s" in hung
    assert before != after and not is_running(before) and not is_running(after)


def test_a_long_file_that_advances_is_not_a_hang(scripted):
    assert scripted("slow", timeout=2) == ["finished"]


def test_a_crash_costs_that_file_only(scripted):
    crashed, after = scripted("crash", "pid")
    assert crashed == f"it crashed its decoder ({signal.strsignal(signal.SIGKILL)})" and isinstance(after, int)


def test_a_crash_that_does_not_recur_costs_nothing_and_repeats_nothing(scripted):
    assert scripted("crash once") == [0, 1, 2]


def test_a_bug_is_raised_and_not_blamed_on_the_file(scripted):
    with pytest.raises(RuntimeError, match="KeyError"):
        scripted("no such script")


def test_a_worker_that_cannot_start_is_not_blamed_on_the_file(scripted, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(FramewakeError, match="did not start"):
        scripted("pid")


def test_workers_load_no_heavy_library(scripted):
    (modules,) = scripted("modules")
    assert "framewake.media.videos" in modules and not modules & {"torch", "pydantic"}


def test_closing_early_ends_a_hung_worker(tmp_path, scripted):
    with closing(count_frames([tmp_path / "pid", tmp_path / "hang"], workers=1, timeout=120)) as answers:
        pid = next(answers)
        wait_until((tmp_path / "hang").exists)
    assert not is_running(pid)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can end a hung process with its parent")
def test_a_hung_worker_dies_with_its_parent(tmp_path):
    program = (
        "import sys, pathlib as p; from framewake.media import pool, sampling; from support import decoders;"
        "sampling.count = decoders.scripted; list(pool.count_frames([p.Path(sys.argv[1])], workers=1, timeout=99))"
    )
    note, environment = tmp_path / "hang", os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", program, note], env=environment) as parent:
        try:
            wait_until(lambda: note.exists() and note.read_text())
            assert is_running(int(note.read_text()))
        finally:
            parent.kill()
    wait_until(lambda: not is_running(int(note.read_text())))
