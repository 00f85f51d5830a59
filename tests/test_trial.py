"""`--backbone auto` on synthetic media, with tiny models. The `blind` one gives every picture one feature."""

import shutil
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from framewake.datasets import Item, Manifest
from framewake.errors import FramewakeError
from framewake.files import write_cache
from framewake.methods.registry import dataset_params
from framewake.params.dataset import DEFAULT_BACKBONE
from framewake.plan.resolve import ResolvedDataset, resolve_dataset, saved_dataset
from framewake.plan.split import final_manifest
from framewake.plan.stores import frames_to_encode, missing_rows, wanted_stores
from framewake.plan.trial import sample, speed_file, trial_advice
from framewake.plan.workspace import Workspace
from framewake.steps.add import add_dataset
from framewake.steps.extract import extract
from framewake.steps.scan import scan
from framewake.store import FeatureStore
from support import task_media
from support.in_process import write_params
from support.media import picture, write_image, write_video


@pytest.fixture
def blind(once, model, monkeypatch):
    """Gives its spec. The list then holds a model that sees, at a dearer size, and one that is absent."""

    def build(folder):
        shutil.copytree(model, folder)
        weights = load_file(folder / "model.safetensors")
        save_file({k: v * ("patch_embedding" not in k) for k, v in weights.items()}, folder / "model.safetensors")

    spec = f"hf:{once('blind-model', build)}"
    monkeypatch.setattr("framewake.steps.trial.CANDIDATES", [(f"hf:{model}", 40), ("hf:./absent", None)])
    return spec


def _photo(label, *seed):
    noise = np.random.default_rng([label, *seed]).normal(0, 25, picture().shape)
    return (0.6 * picture(label) + 0.4 * picture([label, *seed]) + noise).clip(0, 255).astype(np.uint8)


def _auto(root, entry, blind, **options):
    add_dataset(Workspace(root), "d", Path(entry["path"]), entry["task"], backbones=["auto", blind], **options)
    return Workspace(root)


def _tried(workspace):
    """The content of every file that the trial encoded."""
    stores = [FeatureStore(path) for path in workspace.features("d.trial").glob("*.zarr")]
    ledgers = [store.ledgers[0] for store in stores if not store.recipe.is_text]
    return {span.key.partition("/")[0] for each in ledgers for shard in each.sound().values() for span in shard.spans}


def _frames_left(workspace):
    resolved = resolve_dataset(workspace, "d")
    return frames_to_encode(missing_rows(workspace, resolved, store) for store in wanted_stores(workspace, resolved))


def test_auto_chooses_on_training_files_survives_an_interrupt_and_is_reused(
    tmp_path, model, blind, capsys, monkeypatch
):
    entry, root = task_media.images(tmp_path / "media"), write_params(tmp_path / "w")
    shutil.copy(tmp_path / "media/test/cat/9.png", tmp_path / "media/train/cat/copy.png")
    before = (root / "params.yaml").read_text()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("framewake.steps.trial.cheapest_level", Mock(side_effect=KeyboardInterrupt))
        _auto(root, entry, blind)
    assert (root / "params.yaml").read_text() == before
    capsys.readouterr()

    workspace = _auto(root, entry, blind)
    out, err = capsys.readouterr()
    assert (workspace.dataset("d").backbone, workspace.dataset("d").size) == ((f"hf:{model}",), 40)
    assert "encoded" not in err and "passing over hf:./absent" in err
    assert [line.count("±") for line in out.splitlines()] == [0, 1, 1, 0]
    manifest = resolve_dataset(workspace, "d").manifest
    assert _tried(workspace) == {i.hash for i in manifest.items} - {i.hash for i in manifest.split("test")}
    assert _frames_left(workspace) == 6 + 19 * 3  # the test photos, and the augmented views


def test_a_few_frames_of_each_video_are_tried_and_the_run_completes_them(tmp_path, model, blind, capsys):
    for n in range(24):
        frames = [_photo(n % 2, n, t) for t in range(25)]
        write_video(tmp_path / "media" / ("train", "test")[n > 19] / ("normal", "fall")[n % 2] / f"{n}.mp4", frames)
    entry = {"task": "anomaly", "path": str(tmp_path / "media")}
    workspace = _auto(write_params(tmp_path / "w"), entry, blind, size=32)
    assert workspace.dataset("d").backbone == (f"hf:{model}",) and "Held-out auc" in capsys.readouterr().out
    assert _frames_left(workspace) == 24 * 7 - 20 * 4

    plain, stores = Workspace(write_params(tmp_path / "plain", d=entry | {"backbone": f"hf:{model}", "size": 32})), []
    for each in (workspace, plain):
        scan(each)
        extract(each, "d")
        stores.append([FeatureStore(store.path) for store in wanted_stores(each, saved_dataset(each, "d"))])
    for reused, fresh in zip(*stores, strict=True):
        assert reused.ids == fresh.ids
        for item in fresh:
            for name, values in fresh[item].items():
                np.testing.assert_allclose(reused[item][name], values, atol=0.1)


def test_no_tried_file_ends_in_a_test_split_that_related_files_change(tmp_path, blind, monkeypatch):
    monkeypatch.setattr("framewake.steps.split.LEAST_TEST_FILES", 0)
    for burst in range(30):
        for n in range(5):
            noise = np.random.default_rng([burst, n]).integers(0, 3, picture().shape)
            pixels = (0.7 * picture(100 + burst) + 0.29 * picture(burst % 2) + noise).astype(np.uint8)
            write_image(tmp_path / f"media/{'ab'[burst % 2]}/{burst}_{n}.png", pixels)
    entry = {"task": "images", "path": str(tmp_path / "media"), "methods": ["logistic"], "backbone": blind}
    scored = []
    write_params(tmp_path / "w", d=entry)
    monkeypatch.setattr("framewake.steps.trial._race", lambda _, rivals, items: scored.extend(items) or rivals[-1])
    workspace = _auto(tmp_path / "w", entry, blind)
    scan(workspace)
    extract(workspace, "d")
    tested = final_manifest(workspace, saved_dataset(workspace, "d")).split("test")
    bursts = [{item.id.partition("_")[0] for item in items} for items in (scored, tested)]
    assert len(bursts[0]) >= 15 and len(bursts[1]) >= 4
    assert not bursts[0] & bursts[1]


@pytest.mark.parametrize("kind", ["videos", "actions", "tags"])
def test_auto_in_params_is_refused_by_a_run_and_settled_by_add(tmp_path, blind, capsys, kind):
    entry = getattr(task_media, kind)(tmp_path / "media") | {"backbone": ["Auto", blind]}
    root = write_params(tmp_path / "w", d=entry)
    with pytest.raises(FramewakeError, match=f"framewake add d .*media.* --task {kind} --backbone auto"):
        scan(Workspace(root))
    add_dataset(Workspace(root), "d", Path(entry["path"]), kind)
    assert "Chose" in capsys.readouterr().out
    manifest = resolve_dataset(workspace := Workspace(root), "d").manifest
    assert _tried(workspace) == {item.hash for item in manifest.items if item.split != "test"}


@pytest.mark.parametrize(("task", "folder"), [("none", ""), ("images", "unlabelled"), ("anomaly", "good")])
def test_with_no_labels_to_go_by_nothing_is_tried(tmp_path, blind, capsys, task, folder):
    for n in range(20):
        write_image(tmp_path / "media" / folder / f"{n}.png", seed=n)
    workspace = _auto(write_params(tmp_path / "w"), {"task": task, "path": tmp_path / "media"}, blind)
    assert workspace.dataset("d").backbone == (blind,)
    assert f"keeping {blind}" in capsys.readouterr().err
    assert not workspace.features("d.trial").exists()


def test_the_sample_is_bounded_and_balanced_and_its_cost_is_told(tmp_path, model):
    root = write_params(tmp_path, d=task_media.images(tmp_path / "media") | {"backbone": f"hf:{model}"})
    workspace = Workspace(root)
    named = resolve_dataset(workspace, "d")
    assert not trial_advice(workspace, named)

    items = [
        Item(f"{n}", f"{n:x}", "rare" if n < 60 else "ab"[n % 2], ("train", "test")[n % 3 == 0]) for n in range(9000)
    ]
    info, entry = named.backbones[f"hf:{model}"], dataset_params(task="images")
    info = info.model_copy(update={"token_shapes": ((257, 384),) * 13})
    resolved = ResolvedDataset("d", entry, Manifest("images", "", tuple(items)), {DEFAULT_BACKBONE: info}, {}, {})
    drawn = sample(workspace, resolved, ("train",))
    assert Counter((item.label, item.split) for item in drawn[:120]) == {(k, "train"): 40 for k in ("a", "b", "rare")}
    write_cache(speed_file(workspace, resolved.setups[DEFAULT_BACKBONE].pooled.recipe.backbone), 0.1)
    advice = trial_advice(workspace, resolved)
    assert "800 files takes up to 10 min" in advice and "media --task images --backbone auto" in advice
