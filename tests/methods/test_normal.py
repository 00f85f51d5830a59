"""The numerics of the rows that learn from normal data alone."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.covariance import ShrunkCovariance
from sklearn.metrics import roc_auc_score

from framewake import read_image
from framewake.methods.patches.block import BlockScorer, learn_block
from framewake.methods.patches.spec import PatchDesign
from framewake.methods.registry import dataset_params, main_variants
from framewake.methods.training import load_model
from framewake.runtime.thresholds import threshold_at
from framewake.store.runs import Run
from framewake.tasks.anomaly.pixels import over_picture
from framewake.tasks.anomaly.videos import Videos
from support.in_process import dataset_backbone
from support.seq import score, setup, train, video_data, videos


@pytest.mark.parametrize(("count", "rate"), [(400, 0.01), (99, 0.05), (30, 0.01)])
def test_new_normal_scores_raise_alarms_at_the_rate_that_was_asked_for(count, rate):
    generator = np.random.default_rng(0)
    thresholds = [threshold_at(generator.exponential(size=count), rate) for _ in range(2000)]
    assert np.exp(-np.array(thresholds)).mean() == pytest.approx(rate, rel=0.4)


def test_patch_scores_are_the_mahalanobis_and_the_nearest_distance_in_a_bounded_memory():
    generator = torch.Generator().manual_seed(0)
    patches = torch.randn(61, 16, 8, generator=generator) @ torch.randn(8, 8, generator=generator)
    normal, new = patches[:60], patches[60:]
    settings = PatchDesign(memory=100, scorers=("memory", "gaussian"), false_alarm_rate=0.01)
    weights = learn_block(lambda: normal.split(7), settings, by_place=False)
    assert weights["memory"].shape == (100, 8)
    with torch.no_grad():
        gaussian, memory = BlockScorer(weights)(new)
    expected = {
        "gaussian": np.sqrt(ShrunkCovariance(shrinkage=0.1).fit(normal.flatten(0, 1)).mahalanobis(new[0])),
        "memory": cdist(new[0], weights["memory"].float()).min(axis=1),
    }
    for name, found in (("gaussian", gaussian), ("memory", memory)):
        np.testing.assert_allclose(
            found[0] * weights[f"{name}_spread"] + weights[f"{name}_usual"], expected[name], rtol=2e-3
        )


def test_pixel_auc_is_scikit_learn_s(trained):
    pair = dataset_backbone(trained("anomalous_stills"), "d")
    [run] = (Run(each.folder) for each in pair.runs() if each.variant.name == "patches")
    test = Videos(pair.data.features(run.needs).split("test"))
    _, heat = test.located_by(load_model(run, device="cpu", backbone=None))
    masks = [
        read_image(pair.workspace.root / "media" / i.mask)[..., 0] > 0 if i.mask else np.zeros((32, 48))
        for i in test.items
    ]
    maps = [np.nan_to_num(over_picture(each, pair.setup.pooled.recipe, 1.5, (32, 48)), nan=-1e9) for each in heat]
    [found] = (each["value"] for each in run.record["scores"] if each["metric"] == "pixel_auc")
    assert found == pytest.approx(100 * roc_auc_score(np.ravel(masks), np.ravel(maps)), abs=0.5)


def test_normal_videos_alone_find_the_anomalies_and_supervised_rows_say_why_not(tmp_path):
    items = [each for each in videos() if each.split == "test" or each.label == "normal"]
    methods = ["baseline", "nearest", "nearest_smoothed", "seq_normal"]
    rows = main_variants(setup(dataset_params(task="anomaly", methods=methods, normal={"window": 4}), items))
    supervised, *others = train(video_data(tmp_path, items, noise=0.2), rows)
    assert "learns from anomalies" in supervised.left_out
    assert all(score(result, "auc").value > 90 for result in others)
