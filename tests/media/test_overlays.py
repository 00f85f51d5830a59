"""What a heat map shows, and what its file is called."""

import numpy as np
import pytest

from framewake.media.overlays import with_caption, with_heat
from framewake.runtime.heat_maps import map_names
from framewake.tasks.answers import HeatMap

GREY = np.full((40, 300, 3), 100, np.uint8)
SPOT = np.exp(-(((np.arange(300) - 50) / 20) ** 2)) * np.ones((40, 1))


def coloured(heat, score, threshold=4):
    return (with_heat(GREY, heat, HeatMap(heat, score, threshold).strength) != GREY).any(axis=2)


def test_only_an_alarm_glows_and_a_worse_one_more_widely():
    assert not coloured(1 + 0.1 * SPOT, 3.99).any()
    slight, severe = coloured(SPOT, 4), coloured(SPOT, 12)
    assert slight[20, 50] and severe[slight].all() and slight.sum() < severe.sum() < severe.size / 4


@pytest.mark.parametrize(("score", "threshold"), [(1, 0), (-1, -2)])
def test_any_threshold_can_be_drawn(score, threshold):
    assert coloured(SPOT, score, threshold)[20, 50]


def test_the_caption_leaves_the_picture_whole_and_tells_verdicts_and_scores_apart():
    good, faulty, worse = (with_caption(GREY, score, 4, scale=True) for score in (3, 5, 6))
    np.testing.assert_array_equal(faulty[:40], GREY)
    assert (good != faulty).any() and (faulty != worse).any()


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["bad/002.png", "good/002.png", "good/003.png"], ["bad-002", "good-002", "003"]),
        (["a/x/1.png", "b/x/1.png", "b/Y/1.png", "b/y/1.png"], ["a-x-1", "b-x-1", None, None]),
        (["a/1.png", "a/1.jpg", "a/2.png", "a/2.png"], ["1.png", "1.jpg", "2.png", "2.png-2"]),
        ([GREY, "0.png", GREY], [None, None, "2"]),
    ],
)
def test_namesakes_are_told_apart_by_their_folders(paths, names):
    found = map_names(paths)
    assert len({name.casefold() for name in found}) == len(paths)
    assert [name and own for own, name in zip(found, names, strict=True)] == names
