"""Timing whole commands in scratch workspaces."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from framewake.cores import available_cores

BIN = Path(sys.executable).parent
DINO, VIT = "hf:facebook/dinov2-small", "hf:google/vit-base-patch16-224"
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": str(available_cores()), "PATH": f"{BIN}:{os.environ['PATH']}"}
ENVIRONMENT["CI"] = "true"  # turns off OpenVINO's telemetry


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float  # of the largest process
    output: str


def timed(folder: Path, *command: object) -> Cost:
    words = [sys.executable, Path(__file__).with_name("stopwatch.py"), *map(str, command)]
    done = subprocess.run(words, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()), done.stderr)


@contextmanager
def workspace(params: dict[str, Any]) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        Path(folder, "params.yaml").write_text(json.dumps(params))  # JSON is YAML
        timed(Path(folder), "framewake", "init", ".")
        yield Path(folder)
