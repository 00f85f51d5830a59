"""The command on other people's machines."""

import os
import subprocess
import sys

import pytest


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, **options)


@pytest.mark.parametrize("program", ["import framewake", "from framewake.cli import main; main()"])
def test_windows_gets_one_sentence(program):
    ended = python("-c", f"import sys, difflib, typing; sys.platform = 'win32'; {program}")
    (line,) = ended.stderr.splitlines()
    assert ended.returncode == 1 and b"WSL" in line


def test_output_is_utf8_in_any_locale(tmp_path):
    (tmp_path / "params.yaml").write_text("猫: 1\n", encoding="utf-8")
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "unknown key '猫'" in python("-m", "framewake", "plan", cwd=tmp_path, env=plain).stderr.decode()
