"""The task's numbers, against scikit-learn and against synthetic truth."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, precision_score, recall_score

import framewake
from framewake.audit.tags import tag_doubts
from framewake.datasets import Item
from framewake.datasets.tags import tag_label
from framewake.heads.one_against_rest import OneAgainstRest
from framewake.store.runs import score_record
from framewake.tasks.tags.calibration import TagCalibration, thresholds
from framewake.tasks.tags.scores import scores
from framewake.vectors import unit_length

TAGS = np.array(list("abcd"))


def tagged(count, noise=1.0, seed=0):
    """Features `(count, 32)`, marks `(4, count)` and labels."""
    generator = np.random.default_rng(seed)
    marks = generator.random((4, count)) < [[0.5], [0.3], [0.2], [0.1]]
    features = marks.T @ np.random.default_rng(1).normal(size=(4, 32)) + noise * generator.normal(size=(count, 32))
    return features.astype(np.float32), marks, [tag_label(["(none)", *TAGS[own].tolist()]) for own in marks.T]


def scored(marks, probabilities, groups=None):
    items = [Item(str(n), str(n), "", "test", "" if groups is None else f"g{groups[n]}") for n in range(marks.shape[1])]
    answers = {"id": np.array([item.id for item in items]), "classes": TAGS, "label": marks}
    found = scores(answers | {"probability": probabilities, "predicted": probabilities >= 0.5}, items)
    return {(score.metric, score.part): score_record(score) for score in found}


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_scikit_learn_s(seed):
    marks = tagged(80, seed=seed)[1]
    marks[2] = False  # a tag with no test file is not scored
    probabilities = expit(2 * marks - 1 + np.random.default_rng(seed).normal(size=marks.shape)).round(1)
    probabilities[3] /= 4  # and this one is never given
    found, truth, sure = scored(marks, probabilities), marks[[0, 1, 3]].T, probabilities[[0, 1, 3]].T
    assert found["map", ""]["value"] == pytest.approx(100 * average_precision_score(truth, sure))
    for metric, oracle in (("precision", precision_score), ("recall", recall_score), ("f1", f1_score)):
        expected = 100 * oracle(truth, sure >= 0.5, average=None, zero_division=0)
        assert [found[metric, f"tag:{tag}"]["value"] for tag in "abd"] == pytest.approx(expected)
        assert found[metric, ""]["value"] == pytest.approx(expected.mean())


def test_copies_in_one_group_do_not_narrow_the_interval():
    marks = tagged(200)[1]
    probabilities = expit(marks + np.random.default_rng(0).normal(size=marks.shape))
    copies = np.repeat(np.arange(200), 4)
    alone, grouped = scored(marks, probabilities), scored(marks[:, copies], probabilities[:, copies], copies)
    assert grouped["map", ""]["ci95"] == pytest.approx(alone["map", ""]["ci95"], rel=0.1)
    assert scored(marks[:, copies], probabilities[:, copies])["map", ""]["ci95"] < 0.7 * alone["map", ""]["ci95"]


def test_the_regression_equals_scikit_learn_s():
    features, marks, _ = tagged(200, noise=3)
    weight, bias = OneAgainstRest(features, marks).solve(0.5)
    centred = unit_length(features) - unit_length(features).mean(axis=0)
    centred /= np.sqrt(np.square(centred).sum(axis=1).mean())
    expected = [LogisticRegression(C=2, tol=1e-8).fit(centred, own).predict_proba(centred)[:, 1] for own in marks]
    np.testing.assert_allclose(expit(weight @ unit_length(features).T + bias[:, None]), expected, atol=0.01)


def test_calibration_recovers_true_probabilities_and_thresholds_reach_the_best_f1():
    generator = np.random.default_rng(0)
    logits = generator.normal([[0], [-2], [-4]], [[4], [2], [3]], (3, 6000))
    marks = generator.random(logits.shape) < expit(logits)
    given = logits * [[3], [2], [2.5]] + [[1], [2], [0]]
    found = TagCalibration.of(given, marks)
    probabilities = expit(found.scale[:, None] * given + found.shift[:, None])
    assert np.abs(probabilities - expit(logits)).max() < 0.05
    for has, sure, limit in zip(marks, probabilities, thresholds(probabilities, marks), strict=True):
        assert (
            f1_score(has, sure >= limit) > max(f1_score(has, sure >= other) for other in np.arange(1, 10) / 10) - 0.01
        )


def test_the_audit_finds_planted_mistakes():
    features, marks, labels = tagged(400)
    wrong = marks.copy()
    wrong[np.arange(12) % 4, np.arange(12)] ^= True
    items = [Item(str(n), "", ";".join(TAGS[own]) or "(none)", "train") for n, own in enumerate(wrong.T)]
    suggested, odds = tag_doubts(features, items, TAGS.tolist())
    assert (suggested[:12] == labels[:12]).sum() >= 10 and (odds[:12] > 0).sum() >= 10
    assert (odds[12:] > 0).sum() <= 4


@pytest.mark.parametrize("form", ["text", "lists", "matrix"])
def test_fit_takes_tags_in_any_form(form):
    (features, marks, labels), (new, truth, _) = tagged(120), tagged(200, seed=2)
    given = {"text": [*labels[:-1], ""], "lists": [TAGS[own].tolist() for own in marks.T], "matrix": marks.T * 1}[form]
    model = framewake.fit(features, given)
    assert model.classes == (list(range(4)) if form == "matrix" else list("abcd"))
    assert f1_score(truth.T, model.predict(new) >= model.thresholds, average="macro") > 0.9
