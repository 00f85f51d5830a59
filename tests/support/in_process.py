"""A workspace that is built by the steps themselves, with no engine and no further process."""

import csv
import json

from framewake.plan.resolve import saved_dataset
from framewake.plan.runs import with_backbones
from framewake.plan.workspace import Workspace
from framewake.steps.extract import extract
from framewake.steps.results import table
from framewake.steps.scan import scan
from framewake.steps.train import train


def write_params(root, **datasets):
    root.mkdir(parents=True, exist_ok=True)
    shared = {"extract": {"device": "cpu", "precision": "fp32"}, "seq": {"seeds": 2, "epochs": 2}}
    (root / "params.yaml").write_text(json.dumps(shared | {"datasets": datasets}))
    return root


def build(root):
    """Gives the main table's rows."""
    workspace = Workspace(root)
    scan(workspace)
    for name in workspace.active:
        extract(workspace, name)
        train(workspace, name)
    table(workspace)
    with (root / "results/table1.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def dataset_backbone(root, name):
    workspace = Workspace(root)
    return with_backbones(workspace, saved_dataset(workspace, name))[0]
