"""What every registered method must do, on every task and medium that it takes."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.methods.registry import all_methods, methods_for
from framewake.methods.training import evaluate_run, load_model, train_runs
from framewake.plan.workspace import Workspace
from framewake.store.runs import Run, save_run
from framewake.tasks.few_shot.clips import Clips
from framewake.tasks.few_shot.evaluate import draw_test_episodes
from framewake.tasks.few_shot.model import Embedded
from support.in_process import dataset_backbone

KINDS = {
    "images": "images",
    "videos": "videos",
    "tags": "tags",
    "anomalous_videos": "anomaly",
    "anomalous_stills": "anomaly",
    "actions": "actions",
}


def fitted_runs(pair, name):
    return [run for run in pair.runs() if run.variant.method.name == name and not run.variant.left_out]


@pytest.fixture(params=[(kind, name) for kind, task in KINDS.items() for name in methods_for(task)], ids="-".join)
def case(request, trained):
    kind, name = request.param
    pair = dataset_backbone(trained(kind), "d")
    if not (runs := fitted_runs(pair, name)):
        pytest.skip("the method is not for this medium")
    return pair, runs[0], Run(runs[0].folder)


def train_alone(pair, wanted, data, folder):
    folders = {member: pair.run(member).folder for member in wanted.variant.members} | {wanted.variant: folder}
    [(_, result)] = train_runs(data, [wanted.variant], folders.get)
    save_run(folder, result, {})
    return Run(folder)


def assert_same_model(one, other):
    np.testing.assert_equal(one.weights(), other.weights())
    assert [one.record[key] for key in ("chosen", "validation")] == [other.record[k] for k in ("chosen", "validation")]


def test_every_method_is_fitted_on_each_of_its_tasks(trained):
    pairs = [(task, dataset_backbone(trained(kind), "d")) for kind, task in KINDS.items()]
    for method in all_methods():
        assert method.title
        assert {task for task, pair in pairs if fitted_runs(pair, method.name)} >= set(method.tasks), method.name
        assert not method.control or any(method.control in methods_for(task) for task in method.tasks)


def test_the_same_seed_gives_the_same_result_in_any_company(case, tmp_path):
    pair, wanted, run = case
    torch.rand(1), np.random.rand()  # no method may lean on the global generators
    again = train_alone(pair, wanted, pair.data, tmp_path)
    assert_same_model(again, run)
    assert [again.record[key] for key in ("outputs", "scores")] == [run.record[key] for key in ("outputs", "scores")]


def test_a_loaded_model_predicts_as_the_fitted_one_did(case):
    pair, _, run = case
    assert evaluate_run(run, pair.data).outputs == run.record["outputs"] != ""


def test_changed_test_labels_change_no_weight_and_no_choice(case, tmp_path):
    pair, wanted, run = case
    tested = sorted(pair.manifest.split("test"), key=lambda item: item.label)
    moved = {
        item.id: replace(item, **{key: getattr(other, key) for key in ("label", "intervals", "mask", "mask_hash")})
        for item, other in zip(tested, tested[1:] + tested[:1], strict=True)
    }
    assert any(moved[item.id].label != item.label for item in tested)
    manifest = replace(pair.manifest, items=tuple(moved.get(item.id, item) for item in pair.manifest.items))
    assert_same_model(train_alone(pair, wanted, replace(pair.data, manifest=manifest), tmp_path), run)


def test_predict_equals_the_evaluation(case, tmp_path):
    pair, wanted, run = case
    root = pair.workspace.root
    predictor = Predictor(chosen_run(Workspace(root), "d", wanted.variant.name))
    if run.record["task"] == "actions":
        return assert_equals_an_episode(pair, run, predictor, tmp_path)
    answers = predictor.predict([root / "media" / item_id for item_id in run.prediction("id")])
    rows = [row for answer in answers for row in answer.rows]
    if run.record["task"] == "anomaly":
        assert [row["score"] for row in rows] == pytest.approx(run.prediction("score"), rel=5e-3, abs=1e-3)
    elif run.record["task"] == "tags":
        ids, tags, given, sure = map(run.prediction, ("id", "classes", "predicted", "probability"))
        expected = {(ids[n], tags[tag]): sure[tag, n] for tag, n in zip(*given.nonzero(), strict=True)}
        found = {(Path(row["path"]).name, row["label"]): row["probability"] for row in rows if row["label"]}
        assert found == pytest.approx(expected, abs=2e-3) and found
    else:
        assert [row["label"] for row in rows] == run.prediction("classes")[run.prediction("predicted")[0]].tolist()
        assert [row["probability"] for row in rows] == pytest.approx(run.prediction("probability")[0], abs=2e-3)


@torch.no_grad()
def assert_equals_an_episode(pair, run, predictor, support):
    model = load_model(run, device="cpu", backbone=pair.data.backbone)
    clips = Clips(pair.data.features(run.needs).split("test"), "test")
    episodes, [embedded] = draw_test_episodes(clips, pair.resolved.dataset.tsam, 2), clips.encode(model.embedder)
    split = Embedded(embedded, clips.labels, clips.text if model.uses_text else None)
    expected = model.episode_logits(split, episodes, embedded)[0].softmax(-1)

    files = [pair.workspace.root / "media" / item.id for item in clips.items]
    names = [clips.classes[label] for label in episodes.classes[0]]
    for name, rows in zip(names, episodes.support[0], strict=True):
        (support / name).mkdir()
        for row in rows:
            shutil.copy(files[row], support / name)
    answers = predictor.predict([files[row] for row in episodes.query[0]], support=support, top_k=len(names))
    found = [{row["label"]: row["probability"] for row in answer.rows} for answer in answers]
    np.testing.assert_allclose([[each[name] for name in names] for each in found], expected, atol=2e-3)
