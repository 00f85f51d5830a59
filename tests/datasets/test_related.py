"""The rule for related files, on synthetic features."""

import numpy as np
import pytest

from framewake.audit.related import related_groups


def bursts(count, frames, *, noise=0.3, seed=0):
    """Features, and the burst of each."""
    generator, truth = np.random.default_rng(seed), np.repeat(np.arange(count), frames)
    return generator.normal(size=(count, 128))[truth] + noise * generator.normal(size=(len(truth), 128)), truth


def keeps_together(groups, truth):
    return all(len(set(groups[truth == burst])) == 1 for burst in set(truth))


@pytest.mark.parametrize("offset", [0, 5], ids=["centred", "in a narrow cone, as CLIP's are"])
@pytest.mark.parametrize("shares_label", [True, False])
def test_bursts_are_found_whether_or_not_they_share_a_label(offset, shares_label):
    features, truth = bursts(30, 12)
    labels = truth % 2 if shares_label else np.random.default_rng(1).integers(2, size=len(truth))
    groups = related_groups(features + offset, labels)
    assert keeps_together(groups, truth) and len(set(groups)) >= 25


@pytest.mark.parametrize(("classes", "size"), [(2, 150), (40, 4), (1, 100)])
def test_classes_that_lie_far_apart_are_no_groups(classes, size):
    features, labels = bursts(classes, size, noise=0.1)
    assert len(set(related_groups(features, labels))) >= 0.95 * len(labels)


def test_a_class_that_is_one_recording_is_one_group():
    varied, recording = bursts(120, 1)[0], bursts(1, 60, noise=0.1, seed=1)[0]
    groups = related_groups(np.vstack([varied, recording]), np.repeat([0, 1, 2], 60))
    assert len(set(groups[120:])) == 1 and len(set(groups[:120])) >= 110


def test_the_still_stretches_of_a_long_recording_are_joined():
    stretches, recording = bursts(12, 3, noise=0.2)
    features = stretches.repeat(15, axis=0) + 0.01 * np.random.default_rng(1).normal(size=(540, 128))
    assert keeps_together(related_groups(features, recording.repeat(15) % 2), recording.repeat(15))


def test_names_join_nothing_that_the_features_do_not_confirm():
    features, labels = bursts(100, 1)[0], np.arange(100) % 2
    paths = [f"{label}/day{row // 10}/IMG_{row}.jpg" for row, label in enumerate(labels)]
    assert np.array_equal(related_groups(features, labels, paths), related_groups(features, labels))


def test_a_name_brings_a_stray_frame_back_to_its_burst():
    features, truth = bursts(40, 1)[0], np.r_[np.arange(40), np.zeros(7, int)]
    features = np.vstack([features, features[0] + 0.05 * bursts(6, 1, seed=1)[0], bursts(1, 1, seed=2)[0]])
    paths = [f"{burst % 2}/take{burst}_{row}.jpg" for row, burst in enumerate(truth)]
    assert not keeps_together(related_groups(features, truth % 2), truth)
    assert keeps_together(related_groups(features, truth % 2, paths), truth)
