"""Whether `--backbone auto` finds the candidate with the best test score, and what it costs.

python -m benchmarks.auto --work DIR [--data DIR] [--subsets] [--only NAME ...]

Each dataset is run with every candidate in int8, with no augmented views. `--subsets` takes a few classes of each, one
frame of each fight, and the closed-form methods alone. `level` uses synthetic features.
"""

import argparse
import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.io import loadmat

from framewake.cli.scores import read_scores
from framewake.heads.held_out import best_credits
from framewake.plan.resolve import saved_dataset
from framewake.plan.trial import CANDIDATES, work
from framewake.plan.workspace import Workspace
from framewake.steps.candidate import Candidate
from framewake.steps.extract import extract
from framewake.steps.results import table
from framewake.steps.scan import scan
from framewake.steps.train import train
from framewake.steps.trial import cheapest_level, choose_backbone

PATHS = {"cars": "cars", "dogs": "dogs", "flowers": "flowers102", "fights": "fights/manifest.csv"}
CLOSED_FORM = ["logistic", "text_probe", "discriminant", "ensemble"]


def copy_subsets(data: Path, media: Path) -> None:
    """The 14 Audis, 16 terriers, and the flowers that are numbered up to 10."""
    for split in ("train", "test"):
        for folder in [*data.glob(f"cars/{split}/Audi*"), *sorted(data.glob(f"dogs/{split}/n0209[3-7]*"))[:16]]:
            shutil.copytree(folder, media / folder.relative_to(data))
    numbers = loadmat(data / "flowers102/imagelabels.mat")["labels"][0]
    others = [f"image_{n + 1:05}.jpg" for n in np.flatnonzero(numbers > 10)]
    shutil.copytree(data / "flowers102", media / "flowers102", ignore=lambda *_: others)
    (media / "fights").symlink_to(data / "fights")


def entry_of(name: str, subsets: bool) -> dict[str, Any]:
    entry = {"path": f"media/{PATHS[name]}", "int8": True}
    if name == "fights":
        few = {"crop": "whole", "video": {"frames": 1}, "methods": ["baseline"]}
        return entry | {"task": "anomaly"} | (few if subsets else {})
    return entry | {"task": "images"} | ({"methods": CLOSED_FORM} if subsets else {"augment": {"schedules": 0}})


def compared(root: Path, name: str, entry: dict[str, Any]) -> dict[str, Any]:
    """`share` is the trial's files, weighed by each candidate's arithmetic, against all files with every candidate."""
    rivals = {
        f"{name}_{n}": entry | {"backbone": spec, "size": size}
        for n, (spec, size) in enumerate(CANDIDATES)
        if not (size and name == "fights")
    }
    (root / "params.yaml").write_text(json.dumps({"datasets": rivals}))
    scan(workspace := Workspace(root))
    for rival in rivals:
        extract(workspace, rival)
        train(workspace, rival)
    table(workspace)
    rows = [
        row for block in read_scores(workspace).values() for row in block if row["method"] == "best" and row["value"]
    ]
    tested = {row["dataset"]: (float(row["value"]), float(row["ci95"])) for row in reversed(rows)}
    resolved = {rival: saved_dataset(workspace, rival) for rival in rivals}
    infos = {rival: next(iter(each.backbones.values())) for rival, each in resolved.items()}

    asked, encode = Counter(), Candidate.encode

    def counted(candidate: Candidate, items: list) -> list:
        asked[candidate.setup.info] = max(asked[candidate.setup.info], len(items))
        return encode(candidate, items)

    with patch.object(Candidate, "encode", counted):
        keys = choose_backbone(workspace, name, entry, keeps_size=False)
    chosen = next(r for r, e in rivals.items() if (e["backbone"], e["size"]) == (keys["backbone"], keys.get("size")))
    files, (best, ci95) = len(resolved[chosen].manifest.items), max(tested.values())
    return {
        "files": files,
        "test": {f"{info.name} at {info.size}": tested[rival] for rival, info in infos.items()},
        "tried": {f"{info.name} at {info.size}": count for info, count in asked.items()},
        "chosen": keys,
        "loss": round(best - tested[chosen][0], 1),
        "agrees": best - tested[chosen][0] <= max(2, ci95),
        "share": round(sum(work(info) * n for info, n in asked.items()) / (files * sum(map(work, asked))), 3),
    }


def level() -> dict[str, Any]:
    """The points by which the choice flatters a cross-validated score, at worst: among four equally good candidates.

    They share half of their noise. The trial sees 80% of the files, and the score is over all of them.
    """
    line = {}
    for count, repeats in ((100, 100), (400, 40)):
        gains, marks, groups = [], np.eye(5, dtype=bool)[np.arange(count) % 5], np.arange(count)
        for generator in map(np.random.default_rng, range(repeats)):
            shared, seen = generator.normal(size=(count, 32)), slice(count * 4 // 5)
            rivals = [3 * marks @ np.eye(5, 32) + shared + generator.normal(size=shared.shape) for _ in range(4)]
            tried = [best_credits([each[seen]], None, marks[seen], groups[seen], "accuracy") for each in rivals]
            scores = [best_credits([each], None, marks, groups, "accuracy").mean() for each in rivals]
            gains.append(scores[cheapest_level(dict(enumerate(tried)))] - np.mean(scores))
        line[f"{count} files"] = round(100 * float(np.mean(gains)), 1)
    return line


def measure(data: Path, root: Path, names: list[str], subsets: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    root.mkdir(parents=True, exist_ok=True)
    if set(names) & PATHS.keys() and not (root / "media").exists():
        copy_subsets(data, root / "media") if subsets else (root / "media").symlink_to(data)
    for name in names:
        yield name, level() if name == "level" else compared(root, name, entry_of(name, subsets))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--work", type=Path, required=True, help="a folder of its own, which keeps the features")
    parser.add_argument("--subsets", action="store_true")
    parser.add_argument("--only", nargs="+", choices=(every := [*PATHS, "level"]), default=every)
    arguments = parser.parse_args()
    for name, line in measure(arguments.data.absolute(), arguments.work, arguments.only, arguments.subsets):
        print(json.dumps({"name": name} | line), flush=True)
