"""A new workspace is ready for DVC, and an older one gets today's engine files."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from framewake.plan.workspace import Workspace
from framewake.steps.init import init_workspace
from framewake.workflow import engine_files

RELEASED = Path(__file__).with_name("released-engine-files.tar.xz")


def git(root, *arguments):
    return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True, check=True).stdout


def test_init_commits_its_own_files_even_where_git_knows_no_name(tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[user]\nuseConfigOnly = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"):
        monkeypatch.delenv(name, raising=False)
    (root := tmp_path / "study").mkdir()
    (root / "private.txt").touch()
    init_workspace(root, "empty")
    assert "params.yaml" in git(root, "ls-tree", "--name-only", "HEAD")
    assert git(root, "status", "--porcelain") == "?? private.txt\n"


def test_init_commits_nothing_in_the_user_s_repository_and_says_what_dvc_needs(tmp_path, capsys):
    git(tmp_path, "init")
    init_workspace(tmp_path, "empty")
    assert "`dvc exp run` needs one" in capsys.readouterr().err and not git(tmp_path, "ls-files")


@pytest.mark.parametrize("release", ["0.1.0", "0.2"])
def test_unedited_engine_files_are_updated_and_edited_ones_kept(tmp_path, release):
    with tarfile.open(RELEASED) as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / release / "params.yaml").write_text("datasets: {}\n")
    edited = shutil.copytree(tmp_path / release, tmp_path / "edited")
    (edited / "dvc.yaml").write_text(text := (edited / "dvc.yaml").read_text() + "# mine\n")
    (other := edited / "experiments/dvc.yaml").write_text(other.read_text(), newline="\r\n")
    for root, kept in ((tmp_path / release, {}), (edited, {"dvc.yaml": text})):
        Workspace.find(root)
        assert {name: (root / name).read_text() for name in engine_files()} == engine_files() | kept
