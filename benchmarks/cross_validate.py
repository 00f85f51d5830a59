"""Compare ways to sample an anomaly dataset's frames, without its test videos.

python -m benchmarks.cross_validate DIR/fights/manifest.csv WORKSPACE

Each figure is the mean `auc` of five folds that keep a group together, over three shuffles.
"""

import csv
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.commands import timed
from benchmarks.trials import scores, trial
from framewake.datasets import Manifest
from framewake.plan.workspace import Workspace
from framewake.steps.results import saved_pairs

BACKBONE, FOLDS, SHUFFLES = "hf:google/siglip-base-patch16-224", 5, 3
SAMPLINGS = {
    "centre_3": {"frames": 3, "whole_frame": False},
    "whole_3": {"frames": 3, "whole_frame": True},
    "whole_9": {"frames": 9, "whole_frame": True},
}


def encode_without_test(manifest: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    with manifest.open(newline="") as source, (work / "files.csv").open("w", newline="") as target:
        rows = [row for row in csv.DictReader(source) if row["split"] != "test"]
        csv.writer(target).writerows(
            [("path", "label", "group"), *((manifest.parent / row["path"], row["label"], row["group"]) for row in rows)]
        )
    entry = {"task": "anomaly", "path": "files.csv", "backbone": BACKBONE, "seq": {"seeds": 1}}
    datasets = {name: entry | {"video": video} for name, video in SAMPLINGS.items()}
    (work / "params.yaml").write_text(json.dumps({"datasets": datasets}))
    timed(work, "framewake", "init", ".")
    timed(work, "framewake", "run", "extract")


def folds(manifest: Manifest) -> Iterator[Manifest]:
    """Each fold is tested once, with the next one as its validation data."""
    labels, groups = zip(*((item.label, item.group or item.id) for item in manifest.items), strict=True)
    for shuffle in range(SHUFFLES):
        splitter, fold_of = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=shuffle), np.empty(len(labels))
        for fold, (_, members) in enumerate(splitter.split(labels, labels, groups)):
            fold_of[members] = fold
        for fold in range(FOLDS):
            splits = ({fold: "test", (fold + 1) % FOLDS: "val"}.get(own, "train") for own in fold_of)
            items = (replace(item, split=split) for item, split in zip(manifest.items, splits, strict=True))
            yield replace(manifest, items=tuple(items))


def main(manifest: Path, work: Path) -> None:
    encode_without_test(manifest, work)
    for pair in saved_pairs(Workspace(work)):
        aucs = defaultdict(list)
        for fold in folds(pair.manifest):
            with trial(pair, fold.items) as runs:
                for method, auc in scores(runs, "auc").items():
                    aucs[method].append(auc)
        print(json.dumps({"name": pair.resolved.name} | {row: round(np.mean(found), 1) for row, found in aucs.items()}))


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
