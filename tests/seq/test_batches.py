import tracemalloc

import numpy as np
import pytest

from framewake.methods.seq import feature_matrix
from framewake.methods.seq.batches import NO_CLASS, SupportPool, TrajectorySampler, Windows, WindowSampler
from support.seq import experiment, variants


def trainings(task, **seq):
    return {name: variant.settings for name, variant in variants(task, **seq).items()}


@pytest.mark.parametrize("seed", range(20))
def test_supports_share_the_class_but_not_the_owner_and_repeat_only_if_they_must(seed):
    generator = np.random.default_rng(seed)
    classes, owners = generator.integers(NO_CLASS, 5, size=20), generator.integers(6, size=20)
    pool = SupportPool(classes, owners)
    drawn = pool.draw(np.arange(20).repeat(60), 3, generator).reshape(20, 60, 3)
    for query, draws in enumerate(drawn):
        others = set(np.flatnonzero((classes == classes[query]) & (owners != owners[query]) & (classes != NO_CLASS)))
        assert pool.candidates[query] == len(others)
        assert set(draws.ravel()) == (others or {query})
        assert {len(set(draw)) for draw in draws} == {min(len(others), 3) or 1}


def test_a_query_and_its_supports_share_a_schedule():
    labels = np.arange(40) % 4
    sampler = TrajectorySampler(labels, schedules=2, steps=5, has_clean=True)
    batch = next(sampler.batches(trainings("images", steps=3)["seq"], seed=0))
    assert {tuple(row) for row in batch.queries % 11} == {(1, 3, 5), (6, 8, 10)}
    assert (batch.supports % 11 == batch.queries[:, None] % 11).all()
    assert (labels[batch.supports // 11] == batch.targets[:, None]).all()
    assert (batch.supports // 11 != batch.queries[:, None] // 11).all()


def test_every_method_meets_the_same_images_and_each_image_once_an_epoch():
    sampler, met = TrajectorySampler(np.arange(48) % 4, schedules=2, steps=5, has_clean=True), []
    for method, training in trainings("images").items():
        batches = sampler.batches(training, seed=1)
        queries = np.vstack([next(batches).queries for _ in range(3)])
        assert ((queries % 11 == 0) == (method == "baseline")).all()
        assert (np.diff(queries) == 1).all() == (method != "views")
        met.append(tuple(queries[:, 0] // 11))
    assert len(set(met)) == 1
    assert sorted(met[0]) == list(range(48))


def test_windows_stay_inside_their_video_and_stretch_a_short_one():
    windows = Windows(np.array([5, 2, 4]), steps=4)
    assert windows.rows(np.arange(4)).tolist() == [[0, 1, 2, 3], [1, 2, 3, 4], [5, 5, 6, 6], [7, 8, 9, 10]]
    assert windows.classes(np.array([0, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0])).tolist() == [0, NO_CLASS, 1, 0]
    assert Windows(np.array([3, 3]), steps=8).steps == 3


def test_a_bag_spreads_over_one_video_and_only_normal_bags_are_aligned():
    training = trainings("anomaly", supervision="mil", window=5)["seq"]
    batch = next(WindowSampler(np.full(4, 104), np.repeat([0, 1, 0, 1], 104), training).batches(training, seed=0))
    video, start = np.divmod(batch.queries[:, 0].reshape(-1, 4), 104)
    assert (video == video[:, :1]).all()
    assert (start // 25 == np.arange(4)).all()
    assert (batch.aligned == (batch.targets[:, 0] == 0)).all()


def test_rows_past_the_limit_are_not_held_in_memory(monkeypatch):
    monkeypatch.setattr(feature_matrix, "MAX_MEMORY_BYTES", 2**20)
    tracemalloc.start()
    chunks = (np.arange(start, start + 500, dtype=np.float32)[:, None].repeat(64, 1) for start in range(0, 50_000, 500))
    index = np.array([[0, 1, 2], [49_999, 7, 7]])
    found = feature_matrix.FeatureMatrix(chunks, 50_000, 64).take(index)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found == index[..., None]).all()
    assert peak < 2**20  # of 12 MB


def test_the_control_of_one_frame_sees_only_the_most_augmented_step():
    rows = {row.name: row.settings for row in experiment("parts", "images")}
    sampler = TrajectorySampler(np.arange(40) % 4, schedules=2, steps=5, has_clean=True)
    single, whole = (next(sampler.batches(rows[name], seed=0)) for name in ("one_frame", "seq_no_clean"))
    assert set((single.queries % 11).flat) == {5, 10} and single.queries.shape[1] == 1
    assert single.clean.size == whole.clean.size == 0 and whole.queries.shape[1] == 5
