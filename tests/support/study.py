"""A small workspace, driven through the real programs or, many times quicker, by calls in this process."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from ruamel.yaml import YAML

from framewake import FramewakeError
from framewake.cli import application
from framewake.steps.init import init_workspace
from support import stale_steps
from support.media import write_image

BIN = Path(sys.executable).parent
TABLE = "results/table1.csv"
ENVIRONMENT = os.environ | {
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
    "OMP_NUM_THREADS": "1",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}
ENGINES = {"snakemake": ("snakemake", "--cores", "1", TABLE), "dvc": ("dvc", "repro")}
CLASSES, PER_CLASS, TRAINING_IMAGES = ("cat", "dog", "=SUM(A1) <b>"), 10, 18
METHODS = ["baseline", "seq", "trajectories", "views"]
QUICK = {"augment": {"schedules": 1, "steps": 3}, "seq": {"seeds": 2, "epochs": 2, "learning_rates": [0.003]}}


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def frames(self):
        """The frames that went through the backbone, as its own counter gave them."""
        return sum(int(count.replace(",", "")) for count in re.findall(r"encoded ([\d,]+) frames", self.text))

    @property
    def trained(self):
        lists = re.findall(r"trained \d+ runs? in .* s: (.*)", self.text)
        return sorted(method for methods in lists for method in methods.split(", "))


class Study:
    def __init__(self, root):
        self.root = root

    @classmethod
    def create(cls, root, model):
        """An empty workspace that holds a copy of the model. Git ignores that and `media/`."""
        init_workspace(root, "empty")
        shutil.copytree(model, root / "model")
        with (root / ".gitignore").open("a") as file:
            file.write("/media/\n/model/\n")
        return cls(root)

    def copy(self, root):
        return Study(shutil.copytree(self.root, root, symlinks=True))

    def write_pictures(self):
        for label, name in enumerate(CLASSES):
            for n in range(PER_CLASS):
                write_image(self.root / "media/pics" / name / f"{n}.png", seed=100 * label + n)

    def add_pictures(self):
        """The entry lists its methods, so that the default ones can change. `max_per_class` spares it the folds."""
        self.write_pictures()
        entry = {"task": "images", "path": "media/pics", "backbone": "hf:model", "methods": METHODS}
        self.set(datasets={"pics": entry | {"max_per_class": 100}}, **QUICK)

    def start(self, *command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        environment = ENVIRONMENT | {"DVC_SITE_CACHE_DIR": str(self.root.with_name(f"{self.root.name}-dvc"))}
        return subprocess.Popen(list(map(str, command)), cwd=self.root, env=environment, text=True, **pipes, **options)

    def run(self, *command, status=0, typed="", **options):
        process = self.start(*command, **options)
        stdout, stderr = process.communicate(typed, timeout=900)
        assert process.returncode == status, stdout + stderr
        assert "Traceback" not in stdout + stderr, stdout + stderr
        return Outcome(process.returncode, stdout, stderr)

    def build(self, engine="snakemake", **options):
        return self.run(*ENGINES[engine], **options)

    def call(self, *arguments, status=0, typed=""):
        """A `framewake` command, in this process."""
        with patch("sys.stdin", io.StringIO(typed)):
            outcome = self._captured(lambda: application()(list(map(str, arguments)), prog_name="framewake"))
        assert outcome.status == status, outcome.text
        return outcome

    def run_steps(self, until="table", status=0):
        """The steps that an engine would run, in this process."""
        outcome = self._captured(lambda: stale_steps.build(self, until))
        assert outcome.status == status, outcome.text
        return outcome

    def _captured(self, work):
        stdout, stderr, status = io.StringIO(), io.StringIO(), 0
        with chdir(self.root), redirect_stdout(stdout), redirect_stderr(stderr):
            try:
                work()
            except SystemExit as stop:
                status = stop.code
            except FramewakeError as error:
                status = 1
                stderr.write(f"Error: {error}\n")
        return Outcome(status, stdout.getvalue(), stderr.getvalue())

    def plan(self):
        return json.loads(self.call("plan", "--json").stdout)

    def add_rules(self, text):
        with (self.root / "Snakefile").open("a") as file:
            file.write(text)

    def reasons(self):
        return "\n".join(reason for step in self.plan()["steps"] for reason in step["reasons"])

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", "Save")

    def set(self, **sections):
        """Merge settings into params.yaml."""

        def merge(into, values):
            for key, value in values.items():
                into[key] = merge(into.get(key) or {}, value) if isinstance(value, dict) else value
            return into

        yaml = YAML()
        yaml.dump(merge(yaml.load(self.root / "params.yaml"), sections), self.root / "params.yaml")

    def table(self):
        return (self.root / TABLE).read_text()

    def rows(self, path=TABLE):
        with (self.root / path).open(newline="") as file:
            return list(csv.DictReader(file))

    def items(self, dataset="pics"):
        return json.loads((self.root / "data/manifests" / dataset / "manifest.json").read_text())["items"]

    def stores(self, dataset="pics"):
        return sorted((self.root / "features" / dataset).glob("*.zarr"))

    def store(self, kind, dataset="pics"):
        """The one store of a kind."""
        (store,) = (self.root / "features" / dataset).glob(f"{kind}-*.zarr")
        return store
