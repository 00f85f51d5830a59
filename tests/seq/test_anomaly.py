from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

from framewake import FramewakeError
from framewake.methods.seq import scorers
from framewake.tasks.anomaly.answers import every_frame
from framewake.tasks.anomaly.results import AnomalyResults
from support.seq import features, loaded, saved, score, train, variants, video_data, videos


def variant(method, **seq):
    return variants("anomaly", **seq)[method]


def untimed(items, splits=("train", "val", "test")):
    return [replace(each, intervals=()) if each.split in splits else each for each in items]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return video_data(tmp_path_factory.mktemp("videos"), videos())


@pytest.fixture(scope="module")
def results(data):
    return train(data)


def listing(data, items):
    return replace(data, manifest=replace(data.manifest, items=tuple(items)))


def test_every_row_finds_the_anomalies(results):
    assert list(results) == ["baseline", "trajectories", "seq", "seq_deviation"]
    for result in results.values():
        assert [each.metric for each in result.scores if each.headline] == ["auc", "ap", "auc_abnormal"]
        assert score(result, "auc").value > 85
        assert result.validation > 85
        assert result.chosen["supervision"] == "frames"
        assert score(result, "auc").note == "supervision: frames (true frame labels)"
    np.testing.assert_array_equal(results["seq"].weights["weight"], results["seq_deviation"].weights["weight"])


def test_figures_are_those_of_scikit_learn_on_every_original_frame(data):
    [result] = train(data, [variant("seq", seeds=1)])
    items, predictions = features(data, "test").items, result.predictions
    lengths = np.diff(predictions["offsets"])
    assert list(lengths) == [each.frames for each in items]
    truth, scores = predictions["truth"], predictions["score"]
    assert truth.sum() == 6 * 32
    groups = {
        ("auc", ""): [True for _ in items],
        ("auc_abnormal", ""): [each.label != "normal" for each in items],
        ("auc", "type:fire"): [each.label == "fire" for each in items],
        ("auc", "scenario:shop"): [each.scenario == "shop" for each in items],
    }
    for (metric, part), chosen in groups.items():
        kept = np.repeat(chosen, lengths)
        assert score(result, metric, part).value == pytest.approx(100 * roc_auc_score(truth[kept], scores[kept]))
        assert score(result, metric, part).n_test == sum(chosen)
    assert score(result, "ap").value == pytest.approx(100 * average_precision_score(truth, scores))
    assert score(result, "false_alarms").value == pytest.approx(100 * (scores[~truth] >= 0.5).mean())


@pytest.mark.parametrize("method", ["seq", "seq_deviation"])
def test_a_saved_run_predicts_what_its_test_did(data, results, method, tmp_path):
    run = saved(tmp_path, variant(method), results[method], data)
    test, expected = features(data, "test"), np.split(run.prediction("score"), run.prediction("offsets")[1:-1])
    for row, wanted in enumerate(expected):
        pieces = [{"features": some} for some in np.array_split(test.frame_vectors(row)[0], 3)]
        frames = every_frame(
            loaded(run).predict(pieces).mean(axis=0), test.timestamps(row)["frame"], test.items[row].frames
        )
        np.testing.assert_allclose(frames, wanted, atol=1e-6)


@pytest.mark.parametrize("supervision", ["auto", "mil"])
def test_video_labels_are_enough_to_find_the_frames(data, supervision):
    weak = listing(data, untimed(data.manifest.items, ["train", "val"]))
    for result in train(weak, supervision=supervision).values():
        assert result.chosen["supervision"] == {"auto": "video", "mil": "mil"}[supervision]
        assert score(result, "auc_abnormal").value > 80


def test_videos_without_intervals_are_scored_whole(data):
    [result] = train(listing(data, untimed(data.manifest.items)), [variant("seq")])
    assert score(result, "auc").value > 90
    assert "scored by video" in score(result, "auc").note
    assert score(result, "auc_abnormal").value is None
    assert "no normal video" in score(result, "auc_abnormal").note
    assert score(result, "auc", "type:fire").n_test == 6
    assert score(result, "delay_frames").value is None
    assert "truth" not in result.predictions


def test_a_video_without_intervals_has_the_same_score_in_the_table_and_in_its_line(data, tmp_path):
    whole, row = listing(data, untimed(data.manifest.items)), variant("seq", seeds=1, top_k=20)
    [result] = train(whole, [row])
    found, test = AnomalyResults(run := saved(tmp_path, row, result, whole), whole.manifest), features(whole, "test")
    frames = [loaded(run).predict([{"features": test.frame_vectors(n)[0]}])[0] for n in range(len(test))]
    expected = [np.sort(values)[-20:].mean() for values in frames]
    np.testing.assert_allclose([line["score"] for line in found.rows()], expected, atol=1e-6)
    assert [each.value for each in found.without(())] == pytest.approx([score(result, m).value for m in ("auc", "ap")])


@pytest.mark.parametrize("supervision", ["video", "mil"])
def test_videos_with_one_to_four_stored_frames(tmp_path, supervision):
    items = [replace(each, frames=(12, 16, 1, 9)[each.frames - 80]) for each in videos(interval=(1, 16))]
    for result in train(video_data(tmp_path, items, untimed(items), noise=0.2), supervision=supervision).values():
        assert score(result, "auc").value > 90


def test_calibration_lets_a_barely_trained_head_raise_alarms_and_keeps_its_ranking(tmp_path):
    rare = video_data(tmp_path, videos(frames=400, interval=(101, 140)))
    raw, result = train(rare, [variant("baseline", learning_rates=[1e-3], calibrate=on) for on in (False, True)])
    assert score(raw, "detected").value == 0
    assert score(result, "auc").value == pytest.approx(score(raw, "auc").value, abs=1e-3)
    assert score(result, "false_alarms").value < 3
    assert score(result, "detected").value > 80


def test_a_group_with_one_class_is_empty_and_says_why(data):
    items = [replace(each, scenario="park") if each.label == "normal" else each for each in data.manifest.items]
    [result] = train(listing(data, items), [variant("baseline")])
    for metric in ("auc", "ap"):
        assert score(result, metric, "scenario:park").value is None
        assert "no anomalous frame" in score(result, metric, "scenario:park").note


@pytest.mark.parametrize(
    ("kept", "measured"), [(["val/fire0.mp4"], True), (["val/normal0.mp4", "val/normal1.mp4"], False), ([], False)]
)
def test_validation_videos_that_cannot_rank_leave_the_defaults(data, kept, measured):
    items = [each for each in data.manifest.items if each.split != "val" or each.id in kept]
    [result] = train(listing(data, items), [variant("baseline")])
    assert (result.chosen["learning_rate"], result.chosen["epoch"]) == (0.03, 3)
    assert "default settings" in score(result, "auc").note
    assert (result.validation is not None) == measured


def test_labels_that_cannot_train_a_head_are_refused(data):
    with pytest.raises(FramewakeError, match="have no interval"):
        train(listing(data, untimed(data.manifest.items)), supervision="frames")
    abnormal = listing(data, [each for each in data.manifest.items if each.label != "normal"])
    with pytest.raises(FramewakeError, match="needs videos labelled 'normal'"):
        train(abnormal, supervision="video")


def test_deviation_is_the_gap_to_the_exemplar_in_pieces_of_any_size(monkeypatch):
    exemplar = np.full((1, 4, 2), [0.9, 0.1])
    step = np.repeat([[0.1, 0.7]], 20, axis=1)
    whole = scorers.deviations(step, exemplar, 0.1)
    np.testing.assert_allclose(whole[0, :19], 0, atol=1e-7)
    np.testing.assert_allclose(whole[0, 22:], 0.6)
    monkeypatch.setattr(scorers, "_CELLS", 5 * 16)
    np.testing.assert_allclose(scorers.deviations(step, exemplar, 0.1), whole, atol=1e-7)


def test_frames_take_the_nearest_stored_score():
    assert list(every_frame(np.array([1, 2, 3]), np.array([1, 5, 8]), 11)) == [1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3]
    assert list(every_frame(np.array([1, 1, 2, 2]), np.array([0, 0, 1, 1]), 2)) == [1, 2]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_trains_the_heads_that_the_cpu_does(data, results):
    for method, result in train(replace(data, device="cuda")).items():
        np.testing.assert_allclose(result.predictions["score"], results[method].predictions["score"], atol=1e-2)
