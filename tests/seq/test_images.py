from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from framewake import FramewakeError
from framewake.datasets.checks import check_manifest
from framewake.intervals import REPLICATES, percentile_interval
from framewake.methods.seq import feature_matrix
from framewake.tasks import rules_of
from support.seq import experiment, features, image_data, images, item, loaded, saved, score, train, variants

VARIANTS = list(variants("images").values())
SEQ = VARIANTS[-1]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return image_data(tmp_path_factory.mktemp("images"), images(), noise=0.8)


@pytest.fixture(scope="module")
def results(data):
    return train(data)


def clean(data, split):
    found = features(data, split)
    return found.vectors(), np.array([each.label for each in found.items])


def class_probabilities(run, vectors, subset=None):
    return loaded(run).pick(subset).predict({"features": vectors})[0]


def relabelled(data, split, label):
    items = tuple(replace(each, label=label(each)) if each.split == split else each for each in data.manifest.items)
    return replace(data, manifest=replace(data.manifest, items=items))


def test_every_row_is_near_logistic_regression(data, results):
    control = 100 * LogisticRegression().fit(*clean(data, "train")).score(*clean(data, "test"))
    assert list(results) == ["baseline", "views", "trajectories", "seq"]
    for result in results.values():
        accuracy = score(result, "accuracy")
        assert accuracy.value >= control - 10 > 50
        assert (accuracy.seeds, accuracy.n_test, accuracy.replicates.shape) == (2, 20, (REPLICATES,))
        low, high = percentile_interval(accuracy.replicates)
        assert low <= accuracy.value <= high
    assert len({result.weights["weight"].tobytes() for result in results.values()}) == 4


def test_the_figure_follows_from_the_saved_predictions(data, results):
    predictions = results["seq"].predictions
    assert list(predictions["classes"][predictions["label"]]) == list(clean(data, "test")[1])
    right = predictions["predicted"] == predictions["label"]
    assert score(results["seq"], "accuracy").value == pytest.approx(100 * right.mean())


def test_a_result_is_the_same_alone_and_in_company(data, results):
    company = [variant for variant in experiment("sweeps", "images") if variant.tags["setting"] == "gamma"]
    together = train(data, [*company, SEQ, VARIANTS[0]])
    np.testing.assert_array_equal(together[-2].weights["weight"], results["seq"].weights["weight"])
    assert not np.array_equal(together[0].weights["weight"], results["seq"].weights["weight"])
    [alone] = train(data, [VARIANTS[0]])
    np.testing.assert_array_equal(alone.weights["weight"], together[-1].weights["weight"])
    assert not np.array_equal(*alone.weights["weight"])  # the seeds do differ


def test_features_in_a_temporary_file_give_the_same_heads(data, results, monkeypatch):
    monkeypatch.setattr(feature_matrix, "MAX_MEMORY_BYTES", 0)
    np.testing.assert_array_equal(train(data, [SEQ])[0].weights["weight"], results["seq"].weights["weight"])


def test_test_labels_have_no_say_in_the_heads(data, results):
    [result] = train(relabelled(data, "test", lambda each: "unseen"), [SEQ])
    np.testing.assert_array_equal(result.weights["weight"], results["seq"].weights["weight"])
    assert score(result, "accuracy").value == 0
    assert list(result.predictions["classes"]) == [*"abcd", "unseen"]


def test_the_chosen_epoch_is_the_best_on_validation_data(results):
    for result in results.values():
        ranks = [
            (round(f, 9), -loss)
            for (_, f), (_, loss) in zip(*map(result.curves.get, ("validation", "validation loss")), strict=True)
        ]
        assert result.chosen["epoch"] == 1 + ranks.index(max(ranks))
        assert round(result.validation, 9) == max(ranks)[0]


def test_a_rate_that_learns_too_little_loses_a_tie_on_its_loss(tmp_path):
    easy = image_data(tmp_path, images(), noise=0.01)
    baseline = variants("images", learning_rates=[1e-6, 0.03])["baseline"]
    [result] = train(easy, [baseline])
    assert (result.validation, result.chosen["learning_rate"], result.chosen["epoch"]) == (100, 0.03, 3)


def test_one_validation_class_leaves_the_defaults_and_says_so(data):
    [result] = train(relabelled(data, "val", lambda each: "a"), [SEQ])
    assert (result.validation, result.chosen["learning_rate"], result.chosen["epoch"]) == (None, 0.03, 3)
    assert "default settings" in score(result, "accuracy").note


def test_a_saved_run_predicts_what_its_test_did(data, results, tmp_path):
    run = saved(tmp_path, SEQ, results["seq"], data)
    vectors = clean(data, "test")[0]
    probabilities = np.vstack([class_probabilities(run, row[None]) for row in vectors])
    np.testing.assert_array_equal(probabilities.argmax(axis=1), run.prediction("predicted")[0])
    np.testing.assert_allclose(probabilities.max(axis=1), run.prediction("probability")[0], rtol=1e-6)
    with pytest.raises(FramewakeError, match="backbone that it was trained on"):
        class_probabilities(run, vectors[:, :5])


def test_each_subset_has_its_own_head_and_the_mean_is_reported(tmp_path):
    small = (("train", 6), ("val", 3), ("test", 2))
    data = image_data(tmp_path, images(subset="R1") + images(small, subset="R3"), noise=0.7)
    [result] = train(data, [SEQ])
    parts = [score(result, "accuracy", f"subset:{name}") for name in ("R1", "R3")]
    assert [(part.n_test, part.headline) for part in parts] == [(20, False), (8, False)]
    assert score(result, "accuracy").value == pytest.approx((parts[0].value + parts[1].value) / 2)
    assert np.nanmean(score(result, "accuracy").replicates) == pytest.approx(score(result, "accuracy").value, abs=1)

    run = saved(tmp_path / "run", SEQ, result, data)
    second = np.array([each.subset == "R3" for each in features(data, "test").items])
    probabilities = class_probabilities(run, clean(data, "test")[0][second], subset="R3")
    np.testing.assert_allclose(probabilities.max(axis=1), run.prediction("probability")[0, second], rtol=1e-6)
    with pytest.raises(FramewakeError, match="R1, R3"):
        class_probabilities(run, clean(data, "test")[0])


def test_a_class_with_one_image_is_named_once_and_still_learned(tmp_path, capsys):
    data = image_data(tmp_path, [*images(), item("z0", "z", "train"), item("z1", "z", "test")], noise=0.1)
    result, _ = train(data, [SEQ, variants("images", supports=1)["seq"]])
    assert capsys.readouterr().err.count("no alignment term: z.") == 1
    assert score(result, "accuracy").value == 100


def test_one_training_class_is_refused(data):
    with pytest.raises(FramewakeError, match="a head needs two"):
        check_manifest("d", relabelled(data, "train", lambda each: "a").manifest, rules_of(data.dataset))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_trains_the_heads_that_the_cpu_does(data, results):
    for method, result in train(replace(data, device="cuda")).items():
        np.testing.assert_allclose(
            result.predictions["probability"], results[method].predictions["probability"], atol=1e-2
        )
