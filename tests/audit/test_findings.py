"""The audit's numerics, on synthetic clouds of features."""

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf
from sklearn.neighbors import NearestNeighbors

from framewake.audit import neighbours
from framewake.audit.duplicates import isolation, move_alike, near_duplicates
from framewake.audit.labels import doubts, ledoit_wolf_shrinkage
from framewake.audit.neighbours import nearest
from framewake.vectors import unit_length


def clouds(seed=0, count=400, classes=10, noise=0.6):
    generator, labels = np.random.default_rng(seed), np.arange(count) % classes
    return unit_length(
        generator.normal(size=(classes, 48))[labels] + noise * generator.normal(size=(count, 48))
    ), labels


def test_neighbours_are_those_of_scikit_learn_and_the_index_finds_nearly_all(monkeypatch):
    vectors, _ = clouds(count=5000, classes=100)
    distance, index = NearestNeighbors(n_neighbors=10).fit(vectors).kneighbors()
    np.testing.assert_allclose(nearest(vectors).distance, distance, atol=1e-3)
    monkeypatch.setattr(neighbours, "_EXACT_UP_TO", 100)
    found = nearest(vectors)
    assert (found.index[:, 0] == index[:, 0]).mean() > 0.98
    np.testing.assert_allclose(
        found.distance, np.linalg.norm(vectors[:, None] - vectors[found.index], axis=2), atol=1e-3
    )
    copies = nearest(vectors[np.arange(300) % 2])  # two clusters, and more ties than a list holds
    assert copies.distance.max() < 0.01 and (copies.index != np.arange(300)[:, None]).all()


@pytest.mark.parametrize("count", [2, 20, 500])
def test_the_shrinkage_is_scikit_learn_s(count):
    vectors = clouds(count=count)[0]
    assert ledoit_wolf_shrinkage(vectors) == pytest.approx(ledoit_wolf(vectors, assume_centered=True)[1], rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_wrong_labels_come_first_with_their_true_class(seed):
    vectors, true = clouds(seed)
    labels, wrong = true.copy(), np.random.default_rng(seed).choice(len(true), 20, replace=False)
    labels[wrong] = (labels[wrong] + 3) % 10
    suggested, odds = doubts(vectors, labels, nearest(vectors).index)
    assert set(np.argsort(-odds)[:20]) == set(wrong) and (suggested == true).all()
    assert set() < set(np.flatnonzero(odds > 0)) <= set(wrong)


def test_the_rare_kinds_of_a_small_set_are_not_called_wrong():
    """Four classes of twelve kinds each, of which most are rare. Every label is right."""
    likely_wrong = 0
    for generator in map(np.random.default_rng, range(5)):
        labels, shares = np.arange(108) % 4, 1 / np.arange(1, 13) ** 2
        kinds = generator.normal(size=(4, 12, 48))[labels, generator.choice(12, 108, p=shares / shares.sum())]
        vectors = unit_length(kinds + 0.6 * generator.normal(size=kinds.shape))
        likely_wrong += (doubts(vectors, labels, nearest(vectors).index)[1] > np.log(3)).sum()
    assert likely_wrong == 0


@pytest.mark.parametrize("offset", [0, 5], ids=["spread", "all alike"])
def test_copies_are_paired_and_nothing_else_at_any_scale_of_distances(offset):
    vectors, _ = clouds()
    copies = vectors[:10] + 0.02 * np.random.default_rng(1).normal(size=(10, 48))
    both = unit_length(unit_length(np.vstack([vectors, copies])) + offset)
    assert near_duplicates(both, nearest(both))[0].tolist() == [[n, 400 + n] for n in range(10)]


def test_more_copies_than_neighbours_are_all_flagged_and_a_stranger_is_the_outlier():
    vectors, _ = clouds()
    both = np.vstack([vectors, vectors[:1].repeat(30, axis=0), -vectors[:1]])
    assert set(near_duplicates(both, nearest(both))[0].ravel()) == {0, *range(400, 430)}
    assert isolation(nearest(both)).argmax() == 430


def test_one_scene_with_other_movements_is_no_copy():
    generator = np.random.default_rng(0)
    one, other = 5 * generator.normal(size=48) + generator.normal(size=(2, 8, 48))
    assert move_alike(one, one + 0.3 * generator.normal(size=one.shape)) and not move_alike(one, other)
