from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from framewake.intervals import mean_replicates, ratio_replicates, resample_counts, seed_weights
from framewake.tasks.anomaly.evaluator import AnomalyEvaluator
from framewake.tasks.anomaly.videos import Videos
from framewake.tasks.ranking import FrameLabelCounts
from support.seq import features, item, video_data


def test_replicates_equal_scikit_learn_on_the_drawn_videos():
    generator = np.random.default_rng(0)
    video = np.arange(3).repeat(10)
    anomalous, normal = generator.integers(3, size=30) * (video > 0), generator.integers(3, size=30)
    scores = generator.integers(6, size=(2, 30)) / 5  # with ties
    replicates = FrameLabelCounts(anomalous, normal, video).replicates(scores)
    undefined = 0
    for found, counts, weights in islice(zip(replicates.T, resample_counts(3), seed_weights(2), strict=True), 40):
        frames = np.concatenate([anomalous * counts[video], normal * counts[video]])
        truth = np.repeat([1, 0], 30).repeat(frames)
        if not truth.any():
            undefined += 1
            assert np.isnan(found).all()
            continue
        expected = [
            [metric(truth, np.tile(s, 2).repeat(frames)) for s in scores]
            for metric in (roc_auc_score, average_precision_score)
        ]
        np.testing.assert_allclose(found, 100 * (expected @ weights))
    assert 0 < undefined < 10


def test_a_ratio_over_ones_is_resampled_as_a_mean_is():
    values = np.random.default_rng(0).random((3, 17))
    np.testing.assert_allclose(ratio_replicates(values, np.ones(17)), mean_replicates(values))


def test_alarms_are_counted_in_original_frames(tmp_path):
    items = [
        item("a", "fire", "test", frames=40, intervals=((9, 24), (33, 40))),
        item("b", "normal", "test", frames=20),
    ]
    judge = AnomalyEvaluator(Videos(replace(features(video_data(tmp_path, items), "test"), items=items)))
    # Every fourth frame is stored. Frame 16 (from 0) stands for 15 to 18, and frame 4 for 3 to 6.
    scores = np.zeros((1, 15))
    scores[0, [4, 11]] = 0.9
    found = {each.metric: each for each in judge.scores(scores, 3, 0.5, []) if not each.part}
    assert found["detected"].value == 50
    assert found["delay_frames"].value == 15 - 8
    assert found["false_alarms"].value == pytest.approx(100 * 4 / 36)
    assert found["auc_abnormal"].replicates is None  # one video gives no interval
    silent = {each.metric: each for each in judge.scores(scores, 3, 0.95, [])}
    assert (silent["detected"].value, silent["delay_frames"].value) == (0, None)
    assert "no anomaly raises an alarm" in silent["delay_frames"].note
