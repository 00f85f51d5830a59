"""python benchmarks/start_up.py DATA WORK: the time of whole commands that have little to do, on Cars and the signs.

It uses only the command line, so it can time any release. The first call encodes both into WORK, at small sizes, which
leave the features as wide as ever.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

RUN, TABLE, REPEATS = ("framewake", "run"), "results/table1.csv", int(os.environ.get("REPEATS", 3))


def timed(folder, *command):
    """Seconds by the clock, and of CPU."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run([sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def measure(name, folder, change, *command):
    costs = []
    for _ in range(REPEATS):
        change()
        costs.append(timed(folder, *command))
    seconds, cpu_seconds = (round(median(each), 2) for each in zip(*costs, strict=True))
    print(json.dumps({"name": name, "seconds": seconds, "cpu_seconds": cpu_seconds}), flush=True)


def enter(name, **entry):
    (work / name).mkdir(parents=True, exist_ok=True)
    (work / name / "params.yaml").write_text(json.dumps({"datasets": {name: entry | {"crop": "centre"}}}))
    if not (work / name / "Snakefile").exists():
        timed(work / name, "framewake", "init", ".")


def relabel():
    """Move a training photo from the largest class to the first, which gives labels that no run has seen."""
    first, *others = sorted((work / "photos/train").iterdir())
    photo = min(max(others, key=lambda folder: len(os.listdir(folder))).iterdir())
    photo.rename(first / photo.name)


def new_photo():
    """Its one pass of the backbone takes 10 ms, so the rest is what any encoding spends outside its loop."""
    photo = min((work / "photos/test").glob("*/*.jpg"))
    photo.write_bytes(photo.read_bytes() + b"\0")


def new_shrinkage():
    motion = {"shrinkage": 0.3 + len(list(work.glob("signs/runs/main/signs/motion-*"))) / 1000}
    enter("signs", task="actions", path=str(data / "signs"), size=56, methods=["motion"], motion=motion)


data, work = (Path(each).absolute() for each in sys.argv[1:])
if not (work / "photos").exists():
    for photo in (data / "cars").glob("*/*/*"):
        (copy := work / "photos" / photo.relative_to(data / "cars")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, copy)
(work / "Snakefile").write_text("rule empty:\n    input: []\n")
enter("cars", task="images", path="../photos", size=42, methods=["logistic", "discriminant"])
timed(work / "cars", *RUN)
measure("one_empty_rule", work, lambda: None, "snakemake", "--cores", "1")
measure("nothing_to_do", work / "cars", lambda: None, *RUN)
measure("one_label_table_and_report", work / "cars", relabel, *RUN)
measure("one_label_table", work / "cars", relabel, *RUN, TABLE)
measure("one_photo_encoded", work / "cars", new_photo, *RUN, "extract")
if (data / "signs").exists():
    new_shrinkage()
    timed(work / "signs", *RUN, "extract")
    measure("one_more_motion", work / "signs", new_shrinkage, *RUN, TABLE)
