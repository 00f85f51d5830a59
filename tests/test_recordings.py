"""Sliding a model of clips over a recording, with features that say their class outright."""

import tracemalloc

import numpy as np
import pytest

from framewake.tasks.answers import NewFile
from framewake.tasks.recordings import ClipProfile, interval_answerer

CLASSES, FRAMES, STRIDE = ["a", "b", "c"], 4, 5


def frames_of(label, count, generator):
    return np.eye(16)[label] + 0.4 + 0.05 * generator.normal(size=(count, 16))


def intervals(features, piece=7):
    generator, labels = np.random.default_rng(0), np.arange(30) % 3
    clips, times = np.stack([frames_of(k, FRAMES, generator) for k in labels]), np.tile(np.arange(FRAMES) / 5, (30, 1))
    profile = ClipProfile.of(clips, times, [CLASSES[k] for k in labels])
    answerer = interval_answerer(
        lambda clip: np.eye(3)[clip["features"][0, :, :3].mean(0).argmax()], CLASSES, profile, None
    )
    assert answerer.period == pytest.approx(0.2)

    def pieces():
        for start in range(0, len(features), piece):
            numbers = STRIDE * np.arange(start, min(start + piece, len(features)))
            yield {"features": features[start : start + piece], "frame": numbers, "time": numbers / 25}

    return answerer.answer(NewFile(0, pieces(), STRIDE * len(features)))


@pytest.mark.parametrize("seed", range(5))
def test_joined_shots_get_their_own_labels_and_edges(seed):
    generator = np.random.default_rng(seed)
    lengths, labels = generator.integers(2, 15, 6), np.cumsum(generator.integers(1, 3, 6)) % 3
    found = intervals(np.vstack([frames_of(k, n, generator) for k, n in zip(labels, lengths, strict=True)]))
    assert [row["label"] for row in found] == [CLASSES[k] for k in labels]
    ends = [*(STRIDE * np.cumsum(lengths)[:-1] - 2), STRIDE * lengths.sum()]
    assert [(row["start_frame"], row["end_frame"]) for row in found] == list(
        zip([1, *np.add(ends[:-1], 1)], ends, strict=True)
    )
    assert [row["end_time"] for row in found] == pytest.approx([(end - 1) / 25 for end in ends])


def test_a_frozen_picture_and_another_world_are_none_of_them():
    generator = np.random.default_rng(0)
    parts = [frames_of(1, 1, generator).repeat(10, axis=0), frames_of(0, 10, generator), -frames_of(2, 10, generator)]
    assert [(row["label"], row["start_frame"], row["end_frame"]) for row in intervals(np.vstack(parts))] == [
        ("a", 49, 98)
    ]


def test_memory_does_not_grow_with_the_recording():
    peaks = []
    for length in (200, 200, 4000):
        features = frames_of(0, length, np.random.default_rng(0))
        tracemalloc.start()
        assert len(intervals(features)) == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]
