"""The closed-form and converged classifiers against scikit-learn, and what the task adds to any classifier."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.covariance import shrunk_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.preprocessing import normalize

from framewake.heads.covariance import Scatter
from framewake.heads.logistic import Regression
from framewake.methods.linear.discriminant import DiscriminantModel
from framewake.methods.linear.spec import DiscriminantSettings
from framewake.methods.registry import dataset_params, main_variants
from framewake.tasks.classify.calibration import Calibration
from framewake.tasks.model import Context
from framewake.tasks.unknown import UnknownGate
from support.seq import features, image_data, images, score, setup, train


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return image_data(tmp_path_factory.mktemp("clouds"), images((("train", 12), ("val", 8), ("test", 20))), noise=1.0)


@pytest.mark.parametrize("count", [12, 200], ids=["fewer than channels", "more"])
def test_the_shrunk_inverse_is_that_of_the_pooled_covariance(count):
    vectors, targets = 3 + np.random.default_rng(0).standard_normal((count, 20), np.float32), np.arange(count) % 3
    centred = np.vstack([(own := vectors[targets == k]) - own.mean(axis=0) for k in range(3)])
    expected = np.linalg.inv(shrunk_covariance(centred.T @ centred / (count - 3), 0.2))
    found = Scatter.of(np.array_split(vectors, count // 6), targets, 3).divide(np.eye(20), 0.2)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_discriminant_answers_as_scikit_learn_s(data):
    training, test = features(data, "train"), features(data, "test")
    context = Context("discriminant", training.needs, "cpu", None)
    model = DiscriminantModel.fit(DiscriminantSettings(shrinkages=(0.3,)), training, training.take([]), context)
    oracle = LinearDiscriminantAnalysis("lsqr", 0.3).fit(normalize(training.vectors()), training.targets(model.classes))
    ours, theirs = (
        each - each[:, :1] for each in (model.logits_of(test), oracle.decision_function(normalize(test.vectors())))
    )
    np.testing.assert_allclose(ours / ours.std(), theirs / theirs.std(), atol=2e-3)


def test_the_logistic_regression_is_scikit_learn_s(data):
    training = features(data, "train")
    unit = normalize(training.vectors())
    spread = np.sqrt(unit.var(axis=0).sum())
    oracle = LogisticRegression(C=10, tol=1e-8, max_iter=1000).fit(unit / spread, training.targets(training.classes))
    weight, bias = Regression(training, training.classes, from_text=False).solve(0.1)
    found = torch.tensor(unit @ weight.T + bias).softmax(dim=1)
    np.testing.assert_allclose(found, oracle.predict_proba(unit / spread), atol=5e-3)


def test_calibration_finds_the_scale_that_drew_the_labels():
    generator = np.random.default_rng(0)
    logits = generator.normal(size=(5000, 5))
    assert Calibration.of(logits, (3 * logits + generator.gumbel(size=logits.shape)).argmax(1)).scale == pytest.approx(
        3, rel=0.1
    )


def test_a_class_that_training_never_saw_is_declined(tmp_path):
    data = image_data(tmp_path, images((("train", 10), ("val", 10), ("test", 20)), "abcdefgh"), noise=0.25)
    known = replace(data, manifest=replace(data.manifest, items=tuple(i for i in data.manifest.items if i.label < "g")))
    gate, test = UnknownGate.fit(features(known, "train"), features(known, "val")), features(data, "test")
    unknown = np.array([item.label >= "g" for item in test.items])
    assert roc_auc_score(unknown, gate.strangeness(test.vectors())) > 0.95
    assert np.mean(gate.strangeness(test.vectors()[~unknown]) > gate.threshold) < 0.15


def test_weights_help_a_rare_class_and_balanced_accuracy_is_scikit_learn_s(tmp_path):
    counts = {"ab": (("train", 60), ("val", 20), ("test", 60)), "c": (("train", 5), ("val", 3), ("test", 15))}
    items = [item for labels, sizes in counts.items() for item in images(sizes, labels)]
    data, recalls = image_data(tmp_path, items, noise=1.5), []
    for weights in (None, "balanced"):
        dataset = dataset_params(
            task="images", methods=["logistic"], class_weights=weights, augment=data.dataset.augment
        )
        [result] = train(replace(data, dataset=dataset), main_variants(setup(dataset, items)))
        label, [predicted] = result.predictions["label"], result.predictions["predicted"]
        assert score(result, "balanced_accuracy").value == pytest.approx(
            100 * balanced_accuracy_score(label, predicted)
        )
        recalls.append((predicted[label == 2] == 2).mean())
    assert recalls[1] > recalls[0]
