from collections import Counter

import numpy as np
import pytest

from framewake.errors import FramewakeError
from framewake.tasks.few_shot.episodes import draw_episodes


def draw(labels, n_way=2, n_shot=1, n_episodes=50, seed=0):
    generator = np.random.default_rng(seed)
    return draw_episodes(labels, n_way=n_way, n_shot=n_shot, n_episodes=n_episodes, generator=generator)


@pytest.mark.parametrize("seed", range(10))
def test_rows_are_distinct_and_of_their_class(seed):
    generator = np.random.default_rng(seed)
    n_way, n_shot = generator.integers(2, 6), generator.integers(1, 6)
    sizes = generator.integers(n_shot + 1, n_shot + 4, size=n_way + seed % 3)
    labels = generator.permutation(np.repeat(list("abcdefgh")[: len(sizes)], sizes))
    episodes = draw(list(labels), n_way, n_shot)
    rows = np.concatenate([episodes.support, episodes.query[..., None]], -1)
    assert rows.shape == (50, n_way, n_shot + 1)
    assert (labels[rows] == np.unique(labels)[episodes.classes][..., None]).all()
    assert all(len(set(episode.ravel())) == episode.size for episode in rows)
    assert all(len(set(classes)) == n_way for classes in episodes.classes)


def test_classes_and_ordered_clips_are_uniform():
    episodes = draw(list("aaaa" + "b" * 20 + "ccc"), n_shot=2, n_episodes=18_000)
    assert np.bincount(episodes.classes[:, 0]) == pytest.approx([6000] * 3, rel=0.05)
    of_a = episodes.classes == 0
    orders = Counter(map(tuple, np.column_stack([episodes.query[of_a], episodes.support[of_a]])))
    assert list(orders.values()) == pytest.approx([500] * 24, rel=0.2)


def test_the_generator_alone_decides():
    labels = list("aaabbbccc")
    assert (draw(labels).support == draw(labels).support).all()
    assert (draw(labels).support != draw(labels, seed=1).support).any()


def test_impossible_episodes_name_the_cause():
    with pytest.raises(FramewakeError, match="needs 3 classes, but the split has 2"):
        draw(list("aabb"), n_way=3)
    with pytest.raises(FramewakeError, match="'007' has 2"):
        draw(["NA"] * 3 + ["007"] * 2, n_shot=2)
