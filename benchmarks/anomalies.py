"""Normal-only anomalies: Ped2 by halves, few normal pictures, and anomalib's PatchCore in the same run."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.commands import ENVIRONMENT, timed, workspace
from benchmarks.trials import Line, datasets, main_runs, score, trial
from framewake.plan.runs import DatasetBackbone


def halves(pair: DatasetBackbone) -> Iterator[Line]:
    """The even test videos served to choose the defaults, and the odd ones did not."""
    for name, run in main_runs(pair).items():
        ids, offsets, truth, values = (run.prediction(key) for key in ("id", "offsets", "truth", "score"))
        odd = np.array([int(Path(each).stem[-1]) % 2 == 1 for each in ids]).repeat(np.diff(offsets))
        parts = {"unseen_six": odd, "chosen_on_six": ~odd, "all_twelve": odd | ~odd}
        yield f"ped2_{name}", {part: 100 * roc_auc_score(truth[kept], values[kept]) for part, kept in parts.items()}


def few_pictures(pair: DatasetBackbone) -> Iterator[Line]:
    """The mean of three draws, with no validation data."""
    train, test = pair.manifest.split("train"), pair.manifest.split("test")
    for count in (1, 4, 16):
        found = []
        for draw in range(3):
            with trial(pair, train[draw * count :][:count] + test) as runs:
                best = [score(runs["best"], metric) for metric in ("auc", "pixel_auc", "false_alarms")]
                found.append([score(runs["nearest"]), *best])
        names = ("nearest_auc", "auc", "pixel_auc", "false_alarms")
        yield f"tiles_{count}_pictures", dict(zip(names, np.mean(found, axis=0), strict=True))


def measure_patchcore(data: Path, scratch: Path) -> Iterator[Line]:
    """Whole commands, from the pictures to the scores. anomalib gets an environment of its own."""
    tiles, environment = data / "tiles", scratch / "anomalib"
    python = environment / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "anomalib"], check=True)
    with workspace({"datasets": {}}) as folder:
        ours = timed(folder, "framewake", "add", "tiles", tiles, "--task", "anomaly").seconds
        ours += timed(folder, "framewake", "run", "results/table1.csv").seconds
        best = main_runs(next(datasets(folder, "tiles"))[1])["best"]
        line = {"auc": score(best, "auc"), "pixel_auc": score(best, "pixel_auc"), "seconds": ours}
        start, script = time.perf_counter(), Path(__file__).with_name("patchcore.py")
        peer = subprocess.run([python, script, tiles], cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, check=True)
    figures = json.loads(peer.stdout.splitlines()[-1]) | {"seconds": time.perf_counter() - start}
    yield "patchcore", line | {f"peer_{key}": value for key, value in figures.items()}


def measure(work: Path) -> Iterator[Line]:
    for _, pair in datasets(work, "ped2_normal"):
        yield from halves(pair)
    for _, pair in datasets(work, "tiles"):
        yield from few_pictures(pair)
