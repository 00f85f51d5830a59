"""The cache from a notebook, and the entries that make it useful there."""

import csv
import json

import numpy as np
import pytest
from PIL import Image
from sklearn.neighbors import KNeighborsClassifier

import framewake
from framewake.plan.resolve import resolve_dataset
from framewake.plan.workspace import Workspace
from framewake.steps.add import add_dataset
from framewake.steps.extract import extract
from framewake.steps.results import report
from framewake.steps.scan import scan
from support import task_media
from support.in_process import build, write_params
from support.media import write_image
from support.models import tiny_dinov2


def test_features_labels_and_splits_are_aligned_and_equal_encode_s(trained, model, without_bf16):
    root = trained("images")
    data = framewake.open_dataset("d", root)
    assert [f"{split}/{label}" for split, label in zip(data.splits, data.labels, strict=True)] == [
        each.rpartition("/")[0] for each in data.ids
    ]
    path = root / "media" / data.ids[7]
    forms = [path, str(path), path.read_bytes(), Image.open(path), np.asarray(Image.open(path))]
    np.testing.assert_allclose(framewake.encode(forms, f"hf:{model}"), data.features[[7] * 5], atol=1e-4)
    assert data.tokens(data.ids[7]).shape == (16, 32)
    labelled = data.to_xarray()
    assert labelled.features.sel(item=data.ids[7]).values.tolist() == data.features[7].tolist()
    assert labelled.split.values.tolist() == data.splits.tolist()
    with pytest.raises(framewake.FramewakeError, match="has no item"):
        data.frames("absent.png")


@pytest.mark.parametrize("kind", ["videos", "anomalous_videos"])
def test_a_video_s_vector_is_the_mean_of_its_frames(trained, kind):
    data = framewake.open_dataset("d", trained(kind))
    np.testing.assert_allclose(data.features[3], data.frames(data.ids[3]).mean(axis=0), atol=1e-5)


def test_an_estimator_scores_as_scikit_learn_does_and_two_backbones_are_paired(tmp_path, model):
    backbones = [f"hf:{model}", tiny_dinov2(tmp_path / "dino")]
    estimators = {"neighbour": {"class": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 1}}
    entry = task_media.images(tmp_path / "media") | {"backbone": backbones, "methods": ["baseline"]}
    rows = build(write_params(tmp_path, d=entry | {"estimators": estimators}))
    with pytest.raises(framewake.FramewakeError, match="several backbones"):
        framewake.open_dataset("d", tmp_path)
    data = framewake.open_dataset("d", tmp_path, backbone=backbones[1])
    train, test = data.splits == "train", data.splits == "test"
    oracle = KNeighborsClassifier(1).fit(data.features[train], data.labels[train])
    [row] = (row for row in rows if (row["method"], row["backbone"]) == ("neighbour", data.backbone))
    assert float(row["value"]) == pytest.approx(100 * oracle.score(data.features[test], data.labels[test]), abs=0.01)

    differences = list(csv.DictReader((tmp_path / "results/differences.csv").read_text().splitlines()))
    across = [each for each in differences if each["backbone"] != each["against_backbone"]]
    assert {each["method"] for each in across} == {"baseline", "neighbour", "best"} and all(e["low"] for e in across)
    assert "accuracy" in json.loads((tmp_path / "results/metrics.json").read_text())["d"]["chosen"]["best"]


def test_encode_frames_a_photo_as_the_entry_that_add_writes(tmp_path, model, without_bf16):
    path = tmp_path / task_media.images(tmp_path / "media")["path"]
    Image.open(write_image(tmp_path / "square.png")).resize((96, 32)).save(wide := next(path.glob("train/*")) / "w.png")
    add_dataset(Workspace(write_params(tmp_path)), "d", path, "images", backbones=[f"hf:{model}"])
    scan(Workspace(tmp_path)), extract(Workspace(tmp_path), "d")
    stored = framewake.open_dataset("d", tmp_path).frames(wide.relative_to(path).as_posix())
    np.testing.assert_allclose(framewake.encode(wide, f"hf:{model}"), stored, atol=1e-4)
    assert not np.allclose(framewake.encode(wide, f"hf:{model}", crop="centre"), stored, atol=1e-2)
    with pytest.raises(framewake.FramewakeError, match="'centre' or 'whole'"):
        framewake.encode(wide, f"hf:{model}", crop="center")


def test_a_folder_with_no_labels_is_encoded_and_shown(tmp_path, model):
    for n in range(8):
        write_image(tmp_path / f"media/{'deep/' * (n % 2)}{n}.png", seed=n)
    add_dataset(Workspace(write_params(tmp_path)), "d", tmp_path / "media", "none", backbones=[f"hf:{model}"])
    assert build(tmp_path) == []
    assert framewake.open_dataset("d", tmp_path).features.shape == (8, 32)
    report(Workspace(tmp_path))
    assert "Map of the features" in (tmp_path / "results/report.html").read_text()


def test_frozen_alone_takes_a_backbone_with_no_blocks_and_stores_no_tokens(tmp_path):
    entry = task_media.actions(tmp_path / "media") | {"backbone": "timm:test_convnext@random", "size": 32}
    rows = build(write_params(tmp_path, d=entry | {"methods": ["frozen"]}))
    assert {row["method"] for row in rows} == {"frozen", "best"}
    [store] = map(framewake.open_store, tmp_path.glob("features/d/*.zarr"))
    assert set(store[store.ids[0]]) == {"features", "frame", "time"}


@pytest.mark.parametrize(
    ("kind", "task", "has", "lacks"),
    [
        ("images", "images", {"baseline", "seq", "discriminant", "attentive", "zero_shot", "ensemble"}, {"tuned"}),
        ("videos", "videos", {"baseline", "seq", "discriminant", "attentive"}, {"views"}),
        ("anomalous_stills", "anomaly", {"baseline", "nearest", "patches"}, {"seq", "seq_normal"}),
    ],
)
def test_an_entry_of_task_and_path_gets_the_rows_that_add_s_gets(tmp_path, model, kind, task, has, lacks):
    path, backbone = getattr(task_media, kind)(tmp_path / "media")["path"], f"hf:{model}"
    write_params(tmp_path, typed={"task": task, "path": path, "backbone": backbone})
    add_dataset(Workspace(tmp_path), "added", tmp_path / path, task, backbones=[backbone])
    resolved = [resolve_dataset(Workspace(tmp_path), name) for name in ("added", "typed")]
    settings, typed_settings = (each.dataset.model_dump(exclude={"layout", "path"}) for each in resolved)
    rows, typed_rows = ({row.name for row in each.variants[backbone]} for each in resolved)
    assert settings == typed_settings and has <= rows == typed_rows and not lacks & rows
    assert resolved[1].setups[backbone].pooled.recipe.sampling.crop == ("focus" if kind == "videos" else "whole")
    assert resolved[0].dataset.seq.epochs == 2  # as the top of the file has it
