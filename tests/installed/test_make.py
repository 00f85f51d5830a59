"""The Makefile's installation, with empty stand-ins for the packages, from an index on loopback."""

import os
import re
import shutil
import socket
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).parents[2]
PINS = dict(re.findall(r"^(torch\w*)>=.*<=(.*)", (ROOT / "envs/requirements.txt").read_text(), re.MULTILINE))
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """import shutil
def build_editable(folder, *_, **__):
    shutil.copy("stand_in/stand_in-1-py3-none-any.whl", folder)
    return "stand_in-1-py3-none-any.whl"
"""
VERSION = "{}.{}".format(*sys.version_info)
linux_without_gpu = pytest.mark.skipif(sys.platform != "linux" or Path("/proc/driver/nvidia").exists(), reason="no GPU")


def wheel(index, name, version, *fields):
    (index / name).mkdir(parents=True)
    with ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as file:
        info, lines = f"{name}-{version}.dist-info", ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        file.writestr(f"{info}/METADATA", "\n".join([*lines, *fields]))
        file.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
        file.writestr(f"{info}/RECORD", "")
        file.writestr(f"{name}/__init__.py", "")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Of the indexes `pypi` and `cpu`."""
    served = tmp_path_factory.mktemp("indexes")
    for name, version in PINS.items():
        wheel(served / "pypi", name, version, "Requires-Dist: nvidia")
        wheel(served / "cpu", name, f"{version}+cpu")
    for name in ("nvidia", "tool"):
        wheel(served / "pypi", name, "1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def make(tmp_path, address):
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "envs", tmp_path / "envs")
    (tmp_path / "pipeline").mkdir()
    (tmp_path / "pyproject.toml").write_text(PROJECT)
    (tmp_path / "backend.py").write_text(BACKEND)
    needs = ("torch", "torchvision", 'tool; extra == "dev"')
    wheel(tmp_path, "stand_in", "1", "Provides-Extra: dev", *(f"Requires-Dist: {each}" for each in needs))
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "MAKE", "PYTHONP"))
    }
    environment |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": f"{address}/pypi", "PIP_NO_CACHE_DIR": "1"}
    environment |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}

    def run(*arguments, status=0):
        command = ["make", f"PYTHON={sys.executable}", f"TORCH_INDEX={address}/cpu", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def installed(root):
    return {folder.stem for folder in root.glob(".venv/lib/*/site-packages/*.dist-info")}


@pytest.mark.parametrize(
    ("text", "said"), [("echo 3.9", "is 3.9"), ("echo 3.14", "is 3.14"), ("exit 127", "not start")]
)
def test_another_python_is_refused_before_anything_is_touched(make, tmp_path, text, said):
    program(tmp_path / "bin/other", text)
    output = make("PYTHON=other", status=2)
    assert said in output and "make PYTHON=" in output and not (tmp_path / ".venv").exists()


@pytest.mark.slow
@linux_without_gpu
def test_a_venv_of_another_version_gives_way_to_the_cpu_build_with_no_tools(make, tmp_path):
    program(tmp_path / ".venv/bin/python", "echo 'pip 24.0 from there (python 3.10)'")
    (tmp_path / ".venv/lib/python3.10").mkdir(parents=True)
    make("install")
    assert [folder.name for folder in tmp_path.glob(".venv/lib/*")] == [f"python{VERSION}"]
    assert {f"{name}-{version}+cpu" for name, version in PINS.items()} <= installed(tmp_path)
    assert not {"nvidia-1", "tool-1"} & installed(tmp_path)
    assert "pip" not in make("install")
    make(f".venv/.tools-{VERSION}")
    assert {"nvidia-1", "tool-1"} & installed(tmp_path) == {"tool-1"}


@pytest.mark.slow
@linux_without_gpu
@pytest.mark.parametrize("why", ["a driver", "a refused connection", "a silent index"])
def test_otherwise_pypi_s_build_is_taken_and_then_kept(make, tmp_path, why):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if why == "a silent index":
            server.listen()
        if why == "a driver":
            program(tmp_path / "bin/nvidia-smi", "true")
        index = [f"TORCH_INDEX=http://127.0.0.1:{server.getsockname()[1]}"] * (why != "a driver")
        assert ("did not give it" in make("install", *index)) == (why != "a driver")
    assert {f"torch-{PINS['torch']}", "nvidia-1"} <= installed(tmp_path)
    if why == "a refused connection":
        (tmp_path / "pyproject.toml").touch()
        make("install")
        assert f"torch-{PINS['torch']}" in installed(tmp_path)
