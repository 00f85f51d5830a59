"""Making a workspace."""

import os
import shutil
import subprocess
from pathlib import Path

import framewake
from framewake.console import say
from framewake.errors import FramewakeError
from framewake.files import write_text
from framewake.migrate.engines import upgrade_engine_files
from framewake.plan.workspace import PARAMS
from framewake.workflow import engine_files

_PACKAGE = Path(framewake.__file__).parent
_IGNORED = ("/.framewake/", "/.snakemake/", "/data/", "/features/*", "/runs/", "/results/", "/logs/")
# By default DVC reports usage and looks for updates.
_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def init_workspace(folder: Path, preset: str) -> None:
    upgrade_engine_files(folder)
    files = engine_files() | {PARAMS: (_PACKAGE / "presets" / f"{preset}.yaml").read_text("utf-8")}
    had_repository = (folder / ".git").exists()
    files |= _start_versioning(folder)
    for name, text in files.items():
        if not (folder / name).exists():
            write_text(folder / name, text)
        elif name in (PARAMS, "Snakefile", "dvc.yaml") and (folder / name).read_bytes() != text.encode():
            say(f"Kept the {name} that was there.")
    _ignore_generated_files(folder / ".gitignore")
    if (folder / ".git").exists() and not had_repository:
        _commit(folder, [*files, ".gitignore"])
    if shutil.which("git") and _git(folder, "rev-parse", "--verify", "HEAD").returncode:
        say("git has no commit here yet, and `dvc exp run` needs one: git add -A && git commit -m 'Start'")
    following = {"empty": "framewake add NAME PATH --task images", "paper": "framewake add NAME PATH --task ..."}
    say(f"The workspace is ready. Next, in {folder}: {following.get(preset, 'framewake run')}")


def _start_versioning(folder: Path) -> dict[str, str]:
    """Make the folder a git repository where git is installed, and give the files that `dvc init` would write."""
    folder.mkdir(parents=True, exist_ok=True)
    config = _DVC_CONFIG
    if shutil.which("git") is None:
        config += "    no_scm = true\n"
    # 1 means that an enclosing repository would track the workspace, and that one then serves.
    elif not (folder / ".git").exists() and _git(folder, "check-ignore", "-q", PARAMS).returncode != 1:
        started = _git(folder, "init", "-q")
        if started.returncode:
            raise FramewakeError(f"git cannot start a repository in {folder}: {os.fsdecode(started.stderr).strip()}")
    return {".dvc/config": config, ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n", ".dvcignore": "*.partial*\n"}


def _commit(folder: Path, files: list[str]) -> None:
    """DVC's experiments and comparisons all start from a commit. It is in the user's name, where git knows one."""
    _git(folder, "add", "--", *files)
    is_known = _git(folder, "var", "GIT_COMMITTER_IDENT").returncode == 0
    name = () if is_known else ("-c", "user.name=framewake", "-c", "user.email=framewake@localhost")
    _git(folder, *name, "commit", "-qm", "Start a framewake workspace")


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True)


def _ignore_generated_files(file: Path) -> None:
    lines = file.read_bytes().splitlines() if file.exists() else []
    if missing := [pattern for pattern in _IGNORED if pattern.encode() not in lines]:
        with file.open("a", encoding="utf-8") as output:
            output.write("\n" * bool(lines) + "".join(f"{pattern}\n" for pattern in missing))
