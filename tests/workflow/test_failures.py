"""However `framewake run` fails or is stopped, it says why and leaves nothing running."""

import os
import signal
import time
from functools import partial

import psutil
import pytest

# Root may write anywhere. Without these rights it meets a file's mode as any owner does.
AS_A_USER = ("setpriv", "--bounding-set", "-dac_override,-fowner") if os.geteuid() == 0 else ()


def test_an_error_in_a_rule_of_the_user_s_is_shown(finished):
    finished.add_rules("\nrule mine:\n    input: no_such_name\n")
    assert "no_such_name" in finished.run("framewake", "run", status=1).stderr


def test_a_read_only_workspace_can_be_looked_at_and_refuses_a_run(finished):
    finished.run("chmod", "-R", "a-w", ".")
    try:
        assert "report" in finished.run(*AS_A_USER, "framewake", "plan").stdout
        (line,) = finished.run(*AS_A_USER, "framewake", "run", status=1).stderr.splitlines()
    finally:
        finished.run("chmod", "-R", "u+w", ".")
    assert line.startswith("Error: Permission denied") and str(finished.root) in line


def test_snakemake_replaces_the_outputs_that_dvc_has_linked_read_only(recorded):
    with (recorded.root / ".dvc/config").open("a") as file:
        file.write('[cache]\n    type = "hardlink,symlink"\n')
    recorded.run("dvc", "checkout", "--relink")
    assert not (recorded.root / "results/table1.csv").stat().st_mode & 0o200
    recorded.set(seq={"gamma": 0.5})
    assert recorded.run(*AS_A_USER, "snakemake").trained == ["seq"]


def started(process, *arguments):
    """The child that runs `python -m` with these arguments."""
    while True:
        assert process.poll() is None, process.communicate()
        for child in psutil.Process(process.pid).children(recursive=True):
            try:
                if child.cmdline()[2 : 2 + len(arguments)] == list(arguments):
                    return child
            except psutil.NoSuchProcess:
                pass
        time.sleep(0.01)


def encoding(study, through, **options):
    """A run, and its process that is loading torch to encode."""
    study.set(augment={"schedules": 2})
    if through == "snakemake":
        study.add_rules("# edited\n")
    process = study.start("framewake", "run", **options)
    step = started(process, "framewake", "step", "extract") if through == "snakemake" else psutil.Process(process.pid)
    while not any("libtorch" in region.path for region in step.memory_maps()):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    return process, step


@pytest.mark.parametrize("through", ["itself", "snakemake"])
def test_a_step_that_the_system_kills_is_named(finished, through):
    process, step = encoding(finished, through)
    step.kill()
    line = process.communicate()[1].splitlines()[-1]
    assert process.returncode and "'extract pics' was stopped" in line and "memory" in line


def test_a_signal_to_the_command_alone_stops_its_steps(finished):
    process, step = encoding(finished, "snakemake")
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert not step.is_running()
    assert "Traceback" not in process.communicate()[1]


@pytest.mark.parametrize("through", ["itself", "snakemake", "a snakemake that is starting"])
def test_ctrl_c_gives_one_line(finished, through):
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits "ignore"
    options = {"start_new_session": True, "preexec_fn": listen}
    if through.endswith("starting"):
        finished.add_rules("# edited\n")
        started(process := finished.start("framewake", "run", **options), "framewake.steps.quiet_snakemake")
    else:
        process, _ = encoding(finished, through, **options)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal sends it
    errors = process.communicate()[1]
    assert process.returncode == 128 + signal.SIGINT
    assert "Traceback" not in errors and errors.splitlines()[-1].startswith("Stopped. Finished work is kept")
