"""`framewake.fit`, on plain arrays and on a dataset."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import framewake
from framewake import FramewakeError


def clouds(seed, count=120):
    labels = np.arange(count) % 3
    centres = np.random.default_rng(0).normal(size=(3, 16))
    return centres[labels] + 1.5 * np.random.default_rng(seed).normal(size=(count, 16)), np.array([10, 2, 33])[labels]


@pytest.mark.parametrize("method", [None, "logistic", "baseline"])
def test_arrays_give_a_model_as_good_as_scikit_learn_s(method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (features, labels), (fresh, truth) = clouds(1), clouds(2, 900)
    model = framewake.fit(features, labels, method)
    probabilities = model.predict(fresh)
    assert model.classes == [2, 10, 33] and probabilities.shape == (900, 3) and not list(tmp_path.iterdir())
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    accuracy = np.mean(np.array(model.classes)[probabilities.argmax(axis=1)] == truth)
    assert accuracy > LogisticRegression().fit(features, labels).score(fresh, truth) - 0.03


def test_unlabelled_rows_are_left_out():
    features, labels = clouds(1)
    names = [f"class {label}" for label in labels]
    padded = framewake.fit(np.concatenate([features, features[:2] + 9]), [*names, "", None], "logistic")
    np.testing.assert_allclose(padded.predict(features), framewake.fit(features, names, "logistic").predict(features))


def test_a_dataset_s_test_labels_change_nothing(trained):
    dataset = framewake.open_dataset("d", trained("images"))
    model = framewake.fit(dataset, method="seq")
    assert model.classes == ["cat", "dog", "owl"] and model.method == "seq"
    data = dataset.pair.data
    items = tuple(replace(item, label="cat") if item.split == "test" else item for item in data.manifest.items)
    dataset.pair.data = replace(data, manifest=replace(data.manifest, items=items))
    again = framewake.fit(dataset, method="seq")
    np.testing.assert_array_equal(model.predict(dataset.features), again.predict(dataset.features))


def test_a_dataset_of_clips_is_predicted_from_its_mean_features(trained):
    dataset = framewake.open_dataset("d", trained("videos"))
    assert framewake.fit(dataset, method="logistic").predict(dataset.features).shape == (len(dataset), 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: (x, None), "need labels"),
        (lambda x, y: (x, y[1:]), "one label a row"),
        (lambda x, y: (x, 0 * y), "two classes"),
        (lambda x, y: (x[:, 0], y), r"shape \(N, C\)"),
        (lambda x, y: (np.where(np.arange(120)[:, None] == 7, np.nan, x), y), "Row 7"),
        (lambda x, y: (x, y, "attentive"), "needs the tokens"),
        (lambda x, y: (x, y, "logistc"), "logistic"),
    ],
)
def test_bad_arguments_name_their_cause(change, message):
    with pytest.raises(FramewakeError, match=message):
        framewake.fit(*change(*clouds(1)))


def test_features_of_another_width_are_refused():
    features, labels = clouds(1)
    with pytest.raises(FramewakeError, match="same backbone"):
        framewake.fit(features, labels, "logistic").predict(features[:, :5])
