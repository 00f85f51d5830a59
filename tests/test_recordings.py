"""Sliding a model of clips over a recording, with features that say their class outright."""

import tracemalloc

import numpy as np
import pytest

from framewake.media.movement import movement_times
from framewake.tasks.answers import NewFile
from framewake.tasks.recordings import ClipProfile, interval_answerer
from support.media import picture, write_video

CLASSES, FRAMES, STRIDE = ["a", "b", "c"], 4, 5


def frames_of(label, count, generator):
    return np.eye(16)[label] + 0.4 + 0.05 * generator.normal(size=(count, 16))


def intervals(features, moves=None, rate=25, piece=7):
    """By default something moves all the time."""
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

    moves = np.arange(0, len(features) / 5, 0.12) if moves is None else moves
    return answerer.answer(NewFile(0, pieces(), STRIDE * len(features), moves, rate))


@pytest.mark.parametrize("seed", range(5))
def test_joined_shots_get_their_own_labels_and_edges(seed):
    generator = np.random.default_rng(seed)
    lengths, labels = generator.integers(3, 15, 6), np.cumsum(generator.integers(1, 3, 6)) % 3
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


def test_pauses_separate_actions_of_one_class_and_a_twitch_is_none():
    actions = [(1, 3), (4, 5.5), (11.5, 13)]
    moves = np.sort(np.concatenate([*(np.arange(*each, 0.12) for each in actions), [3.45, 8, 8.12]]))
    found = intervals(frames_of(0, 75, np.random.default_rng(0)), moves)
    np.testing.assert_allclose([(row["start_time"], row["end_time"]) for row in found], actions, atol=0.3)
    assert intervals(frames_of(0, 20, np.random.default_rng(0)), np.empty(0)) == []


def test_the_gaps_between_the_frames_of_a_time_lapse_are_no_pauses():
    [only] = intervals(frames_of(0, 50, np.random.default_rng(0)), np.arange(1.0, 11), rate=1)
    assert (only["start_frame"], only["end_frame"]) == (1, 250)


def test_a_brief_other_label_joins_its_neighbour_and_a_lasting_one_does_not():
    generator = np.random.default_rng(0)

    def leaning(label, count, by=0.15):  # too little for a cut
        return frames_of(0, count, generator) - np.eye(16)[0] + by * np.eye(16)[label]

    assert [row["label"] for row in intervals(np.vstack([leaning(0, 10), leaning(1, 10)]))] == ["a", "b"]
    [only] = intervals(np.vstack([leaning(0, 10), leaning(1, 2, by=0.3), leaning(0, 10)]))
    assert (only["label"], only["start_frame"], only["end_frame"]) == ("a", 1, 110)


@pytest.mark.parametrize("noise", [0, 8])
def test_a_small_thing_that_moves_is_seen_and_noise_and_flicker_are_not(tmp_path, noise):
    generator, frames = np.random.default_rng(0), []
    for number in range(30):
        pixels, left = picture(size=(192, 144)).astype(float), 20 + 6 * np.clip(number - 9, 0, 10)
        pixels[60:70, left : left + 10] = 255
        frames.append(generator.normal(pixels - 12 * (number in (3, 25)), noise).clip(0, 255).astype(np.uint8))
    [times] = movement_times(write_video(tmp_path / "a.mp4", frames, rate=5), None, None, lambda: None, every=0.1)
    np.testing.assert_allclose(times, np.arange(10, 20) / 5)


def test_memory_does_not_grow_with_the_recording():
    peaks = []
    for length in (200, 200, 4000):
        features = frames_of(0, length, np.random.default_rng(0))
        moves = np.arange(0, length / 5, 0.12)
        tracemalloc.start()
        assert len(intervals(features, moves)) == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 5 * moves.nbytes < features.nbytes  # only the times of movement are held
