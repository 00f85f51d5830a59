import numpy as np
import pytest
from scipy.stats import sem

from framewake.intervals import mean_replicates, percentile_interval


def half_width(replicates):
    low, high = percentile_interval(replicates)
    return (high - low) / 2


def test_one_seed_s_interval_is_the_normal_one():
    scores = np.random.default_rng(0).random((1, 2000)) < 0.8
    assert half_width(mean_replicates(scores)) == pytest.approx(1.96 * sem(scores[0]), rel=0.1)


def test_differences_of_replicates_are_paired():
    generator = np.random.default_rng(0)
    first = generator.normal(size=(1, 2000))
    gain = generator.normal(0.05, 0.1, size=(1, 2000))
    paired = mean_replicates(first + gain) - mean_replicates(first)
    assert half_width(paired) == pytest.approx(1.96 * sem(gain[0]), rel=0.1)


def test_seeds_that_disagree_widen_the_interval():
    assert half_width(mean_replicates(np.repeat([[0.0], [1.0], [2.0]], 50, axis=1))) > 0.5


def test_groups_are_drawn_whole_whatever_their_names():
    scores, groups = np.random.default_rng(0).random((1, 400)), np.repeat(np.arange(400), 5)
    copied = mean_replicates(scores.repeat(5, axis=1), groups)
    assert half_width(copied) == pytest.approx(1.96 * sem(scores[0]), rel=0.1)
    assert np.array_equal(copied, mean_replicates(scores.repeat(5, axis=1), np.char.add("g", (-groups).astype(str))))
    assert np.array_equal(mean_replicates(scores, np.arange(400)[::-1]), mean_replicates(scores))


@pytest.mark.parametrize(("count", "truth"), [(6, 0.6), (20, 0.9)])
def test_intervals_of_a_few_unequal_groups_cover_the_truth(count, truth, monkeypatch):
    monkeypatch.setattr("framewake.intervals.REPLICATES", 100)
    generator, covered = np.random.default_rng(0), 0
    for _ in range(50):
        groups = np.repeat(np.arange(count), generator.integers(2, 20, count))
        right = generator.random(len(groups)) < generator.beta(truth, 1 - truth, count)[groups]
        covered += abs(right.mean() - truth) <= half_width(mean_replicates(right[None], groups))
    assert covered >= 45
