"""`best` on rare classes, on few validation files and on what it has never seen. All data is synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.preprocessing import normalize
from sklearn.utils.class_weight import compute_sample_weight

import framewake
from framewake import FramewakeError
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.heads.logistic import Regression
from framewake.methods.best import Standing, best_of
from framewake.methods.registry import dataset_params
from framewake.plan.workspace import Workspace
from framewake.runtime.unfamiliar import Screening
from framewake.tasks import task_of
from framewake.tasks.answers import Options
from framewake.tasks.classify.calibration import ranking_part
from framewake.tasks.classify.class_weights import item_weights
from framewake.tasks.unknown import UnknownGate
from support.media import picture
from support.seq import features, image_data, images


def clouds(seed, sizes, channels=32, apart=1.0, noise=1.0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = 1 + apart * np.random.default_rng(0).normal(size=(len(sizes), channels))
    return centres[labels] + noise * np.random.default_rng([seed, 1]).normal(size=(len(labels), channels)), labels


@pytest.mark.parametrize("seed", range(2))
def test_a_class_of_one_file_in_a_thousand_is_predicted(seed):
    model, (fresh, truth) = framewake.fit(*clouds(seed, [5000, 5], 64, 0.5)), clouds(9, [500, 100], 64, 0.5)
    common, rare = recall_score(truth, model.predict(fresh).argmax(axis=1), average=None)
    assert common > 0.97 and rare > 0.7


def test_one_odd_validation_file_of_a_rare_class_decides_nothing(tmp_path):
    def val(rare):
        return replace(some, items=images((("val", 200),), "a") + images((("val", rare),), "b"))

    some = features(image_data(tmp_path, images()), "val")
    assert ranking_part(val(1), "ab") is None and len(ranking_part(val(4), "ab")) == 204


def test_a_rare_class_weighs_a_fifth_of_the_largest_as_in_scikit_learn(tmp_path):
    assert (item_weights(np.repeat([0, 1, 2], [50, 20, 10])) == 1).all()
    items = images((("train", 50),), "a") + images((("train", 2),), "b")
    training = features(image_data(tmp_path, items, noise=1.5), "train")
    unit, targets = normalize(training.vectors()), training.targets(training.classes)
    weights, spread = compute_sample_weight({0: 1, 1: 5}, targets) * 52 / 60, np.sqrt(unit.var(axis=0).sum())
    # With two classes, scikit-learn fits one vector where we fit two, which halves its penalty.
    oracle = LogisticRegression(C=2, tol=1e-8).fit(unit / spread, targets, weights)
    weight, bias = Regression(training, training.classes, from_text=False).solve(1.0)
    np.testing.assert_allclose(
        np.diff(unit @ weight.T + bias)[:, 0], oracle.decision_function(unit / spread), atol=0.02
    )


@pytest.mark.parametrize(("count", "chosen"), [(20, "preferred"), (500, "other")])
def test_a_lead_of_six_points_counts_on_many_validation_files_alone(count, chosen, tmp_path):
    val = replace(features(image_data(tmp_path, images()), "val"), items=images((("val", count),)))
    dataset = dataset_params(task="images")
    rows = {"other": (0, 36.0), "preferred": (5, 30.0), "last resort": (-1, 99.0)}
    standings = {name: Standing(*row, task_of(dataset).margin(row[1], val, dataset)) for name, row in rows.items()}
    assert best_of(standings, standings.get) == chosen


@pytest.mark.parametrize("keep", [None, 0.8])
def test_the_share_to_keep_holds_for_new_files_though_training_has_bursts(keep):
    kept = []
    for seed in range(10):
        shots, labels = clouds(seed, [20] * 5, noise=0.5)
        bursts = shots.repeat(3, axis=0) + 0.01 * np.random.default_rng(seed).normal(size=(300, 32))
        gate = UnknownGate.of(bursts, labels.repeat(3), np.arange(100).repeat(3))
        kept.append(np.mean(gate.strangeness(clouds(99, [100] * 5, noise=0.5)[0]) <= gate.limit(keep or 0.95)))
    assert np.mean(kept) == pytest.approx(keep or 0.95, abs=0.03)


def test_validation_files_set_the_threshold_where_training_files_have_ungrouped_copies():
    (shots, labels), (val, val_labels) = clouds(0, [40] * 5, noise=0.5), clouds(1, [5] * 5, noise=0.5)
    vectors, labels = np.vstack([shots, shots, shots, val]), np.concatenate([labels, labels, labels, val_labels])
    gate = UnknownGate.of(vectors, labels, np.arange(625), is_validation=np.arange(625) >= 600)
    assert np.mean(gate.strangeness(clouds(2, [100] * 5, noise=0.5)[0]) > gate.threshold) < 0.15


def screened(gate, vectors, **options):
    screening = Screening(gate, Options(**options))
    return [screening.rows([{"label": "a"}, {"label": "b"}], vector[None]) for vector in vectors], screening


def test_strangers_are_marked_and_only_a_batch_further_than_the_test_files_gets_a_remark():
    gate = UnknownGate.of(*clouds(0, [40] * 5, noise=0.5), np.arange(200))
    strangers, shifted = np.random.default_rng(1).normal(size=(20, 32)), clouds(2, [12] * 5, noise=0.62)[0]
    marked = [{"label": "a", "unfamiliar": 1}, {"label": "b", "unfamiliar": 1}]
    assert screened(gate, strangers)[0] == [marked] * 20
    assert screened(gate, strangers, unknown=True)[0] == [[{"label": "", "unfamiliar": 1}]] * 20
    assert "will not hold" in screened(gate, shifted)[1].remark({})
    assert not screened(gate, shifted)[1].remark({"distant": 90, "unfamiliar": 60})
    assert not screened(gate, clouds(3, [12] * 5, noise=0.5)[0])[1].remark({})


def test_a_run_with_no_gate_says_so_and_a_percentage_is_refused():
    [rows], screening = screened(None, np.ones((1, 4)))
    assert rows[0] == {"label": "a", "unfamiliar": None} and "column is empty" in screening.remark({})
    for options, message in (({"unknown": True}, "Train it again"), ({"keep": 95}, "give 0.9")):
        with pytest.raises(FramewakeError, match=message):
            Screening(None, Options(**options))


def test_a_gate_that_was_saved_with_a_centre_and_a_threshold_alone_declines_as_it_did():
    saved = {"examples": np.eye(2), "labels": np.arange(2), "centre": np.array([0.5, 0.0]), "threshold": np.array(-1.0)}
    # Less the centre, (0, 1) points at (-1, 2): 2 log 0.106 - log 1.447 = -4.87. And (-1, 0) gives 2 log 1 - log 2.
    gate, vectors = UnknownGate(**saved), np.array([[0.0, 1.0], [-1.0, 0.0]])
    assert gate.strangeness(vectors) == pytest.approx([-4.866, -np.log(2)], abs=0.01)
    assert [rows[0]["label"] for rows in screened(gate, vectors, unknown=True)[0]] == ["a", ""]
    with pytest.raises(FramewakeError, match="--keep needs"):
        screened(gate, vectors, keep=0.9)


def test_the_best_anomaly_model_raises_every_alarm_that_one_of_its_members_does(trained):
    workspace = Workspace(trained("anomalous_stills"))
    files = [*sorted(workspace.root.glob("media/*.png"))[:4], *map(picture, range(1, 5)), picture() * 0]
    alarms = {
        method: [answer.rows[0]["alarm"] for answer in Predictor(chosen_run(workspace, "d", method)).predict(files)]
        for method in ("best", "baseline", "nearest", "patches")
    }
    best = alarms.pop("best")
    assert best == np.any(list(alarms.values()), axis=0).tolist() and all(best[4:]) and not all(best)
