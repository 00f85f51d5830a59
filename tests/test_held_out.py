import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score, roc_auc_score

from framewake.heads.held_out import CREDITS, best_credits, held_out_answers
from framewake.steps.trial import cheapest_level, rounds, survivors


def test_held_out_answers_equal_a_fit_without_each_group():
    generator = np.random.default_rng(0)
    vectors, groups = generator.normal(size=(40, 7)), generator.integers(12, size=40)
    marks = generator.random((40, 3)) < 0.4
    answers = held_out_answers(vectors @ vectors.T + 1e5, marks, groups, 0.5)
    for held in (groups == group for group in set(groups)):
        expected = Ridge(0.5).fit(vectors[~held], marks[~held]).predict(vectors[held])
        np.testing.assert_allclose(answers[held], expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("metric", ["auc", "map"])
def test_credits_give_scikit_learns_score_and_what_each_file_does_to_it(metric, seed):
    generator = np.random.default_rng(seed)
    marks = generator.random((30, 3)) < 0.4
    answers = marks + generator.normal(size=marks.shape)

    def score(weights):
        if metric == "auc":
            return roc_auc_score(marks[:, 0], answers[:, 0], sample_weight=weights)
        return average_precision_score(marks, answers, sample_weight=weights)

    credits, whole = CREDITS[metric](marks, answers), score(np.ones(30))
    assert credits.mean() == pytest.approx(whole)
    slopes = [(score(1 + 1e-6 * row) - whole) / 1e-6 for row in np.eye(30)[:8]]
    np.testing.assert_allclose(credits[:8], whole + 30 * np.array(slopes), atol=1e-4)


def test_features_that_only_tell_recordings_apart_score_no_better_than_chance():
    groups, scores = np.arange(50).repeat(2), []
    marks = np.eye(2, dtype=bool)[groups % 2]
    for generator in map(np.random.default_rng, range(20)):
        vectors = generator.normal(size=(50, 128))[groups] + 0.1 * generator.normal(size=(100, 128))
        scores.append([best_credits([vectors], None, marks, by, "accuracy").mean() for by in (np.arange(100), groups)])
    by_file, by_recording = np.mean(scores, axis=0)
    assert by_file == 1 and by_recording < 0.55


def test_class_texts_count_only_where_they_help():
    generator, marks = np.random.default_rng(0), np.eye(4, dtype=bool)[np.arange(60) % 4]
    vectors = np.hstack([marks, np.zeros((60, 8))]) + 0.6 * generator.normal(size=(60, 12))
    plain, helped, misled = (
        best_credits([vectors], cosines, marks, np.arange(60), "accuracy").mean()
        for cosines in (None, 0.3 * marks, 0.3 * np.roll(marks, 1, axis=1))
    )
    assert misled == plain < 0.9 < helped


def _right(count, *wrong):
    return {name: (np.arange(count) >= errors).astype(float) for name, errors in zip("abc", wrong, strict=False)}


@pytest.mark.parametrize(
    ("credits", "left", "chosen"),
    [
        (_right(100, 40, 12, 10), "bc", "c"),  # a clear loser goes, and a small lead waits for more files
        (_right(100, 0, 0, 0), "abc", "a"),  # a hundred files cannot show a point
        (_right(400, 0, 0, 0), "a", "a"),
        (_right(800, 30, 6, 0), "bc", "b"),
    ],
)
def test_the_race_drops_what_cannot_win_and_takes_the_cheaper_of_level_ones(credits, left, chosen):
    assert survivors(credits, credits, np.arange(len(credits["a"]))) == list(left)
    assert cheapest_level(credits) == chosen


def test_a_lead_that_only_the_texts_give_drops_no_candidate():
    assert survivors(_right(100, 40, 10), _right(100, 40, 45), np.arange(100)) == ["a", "b"]


def test_the_sample_doubles():
    assert [rounds(800), rounds(221), rounds(20)] == [[100, 200, 400, 800], [55, 110, 221], [20]]
