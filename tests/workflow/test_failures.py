"""However `framewake run` fails or is stopped, it says why and leaves nothing running."""

import os
import signal
import time

import psutil

# Root may write anywhere. Without these rights it meets a file's mode as any owner does.
AS_A_USER = ("setpriv", "--bounding-set", "-dac_override,-fowner") if os.geteuid() == 0 else ()


def add_rule(study, text):
    with (study.root / "Snakefile").open("a") as file:
        file.write(text)


def test_an_error_in_a_rule_of_the_user_s_is_shown(finished):
    add_rule(finished, "\nrule mine:\n    input: no_such_name\n")
    assert "no_such_name" in finished.run("framewake", "run", status=1).stderr


def test_a_read_only_workspace_can_be_looked_at_and_refuses_a_run(finished):
    finished.run("chmod", "-R", "a-w", ".")
    try:
        assert "report" in finished.run(*AS_A_USER, "framewake", "plan").stdout
        (line,) = finished.run(*AS_A_USER, "framewake", "run", status=1).stderr.splitlines()
    finally:
        finished.run("chmod", "-R", "u+w", ".")
    assert line.startswith("Error: Permission denied") and str(finished.root) in line


def test_snakemake_replaces_the_outputs_that_dvc_has_linked_read_only(finished):
    finished.run("dvc", "config", "cache.type", "hardlink,symlink")
    finished.build("dvc")
    assert not (finished.root / "results/table1.csv").stat().st_mode & 0o200
    finished.set(seq={"gamma": 0.5})
    assert finished.run(*AS_A_USER, "framewake", "run").trained == ["seq"]


def started_step(process, name):
    while True:
        assert process.poll() is None, process.communicate()
        for child in psutil.Process(process.pid).children(recursive=True):
            try:
                if child.cmdline()[1:5] == ["-m", "framewake", "step", name]:
                    return child
            except psutil.NoSuchProcess:
                pass
        time.sleep(0.01)


def test_a_step_that_the_system_kills_is_named(finished):
    process = finished.start("framewake", "run")
    started_step(process, "report").kill()
    line = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1 and "'report' was stopped" in line and "memory" in line


def test_a_signal_to_the_command_alone_stops_its_steps(finished):
    finished.set(augment={"schedules": 2})
    process = finished.start("framewake", "run")
    step = started_step(process, "extract")
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert not step.is_running()
    assert "Traceback" not in process.communicate()[1]
