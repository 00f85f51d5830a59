"""The lowest versions that pyproject.toml admits of the libraries whose insides framewake relies on."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LIBRARIES = ("open_clip_torch", "timm", "zarr", "filelock")
TESTS = ("backbones/test_open_clip.py", "backbones/test_timm.py", "store", "test_files.py")


@pytest.mark.slow
def test_the_lowest_versions_pass(tmp_path):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [each.replace(">=", "==") for each in declared if each.partition(">=")[0] in LIBRARIES]
    assert len(lowest) == len(LIBRARIES)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path, *lowest], check=True
    )
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *(f"tests/{each}" for each in TESTS)]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)
