"""A model is not tested on another dataset whose test clips it has trained on."""

import shutil

from framewake.plan.resolve import resolve_dataset
from framewake.plan.runs import runs_of, with_backbones
from framewake.plan.workspace import Workspace
from support import task_media
from support.in_process import write_params


def test_a_dataset_that_holds_another_s_test_clips_is_not_transferred_to_it(tmp_path, model):
    entry = task_media.actions(tmp_path / "first") | {"backbone": f"hf:{model}", "methods": ["frozen"]}
    for old, new in {"train": "test", "val": "train", "test": "val"}.items():
        shutil.copytree(tmp_path / "first" / old, tmp_path / "turned" / new)
    workspace = Workspace(write_params(tmp_path, first=entry, same=entry, turned=entry | {"path": "turned"}))
    pairs = [pair for name in workspace.active for pair in with_backbones(workspace, resolve_dataset(workspace, name))]
    tested = {(run.variant.tags["trained_on"], pair.resolved.name) for pair, run in runs_of("transfer", pairs)}
    assert tested == {("first", "same"), ("same", "first")}
