"""`motion` and the adapters that start from it, on synthetic clips whose classes differ in their direction alone."""

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize
from torch.nn import functional

from framewake.heads.motion.appearance import appearance, fit_appearance
from framewake.heads.motion.descriptors import Moving
from framewake.heads.motion.model import episode_cosines
from framewake.methods.training import evaluate_run
from framewake.tasks.few_shot.episodes import draw_episodes
from support import actions
from support.models import tiny_dinov2


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return actions.action_data(folder, tiny_dinov2(folder / "model"))


def trained(data, folder, *methods, **tsam):
    return actions.saved_runs(data, folder, actions.variants_of(data, entry={"methods": methods}, **tsam))


def always_trains(monkeypatch, *, keeps):
    """These clips are so easy that validation would leave nothing to gain."""
    monkeypatch.setattr("framewake.methods.tsam.fit.is_finished", lambda history, d: len(history.losses) >= d.steps)
    monkeypatch.setattr("framewake.methods.tsam.on_motion.clearly_beats", lambda *_: keeps)


def test_cosines_from_pairwise_products_are_those_to_each_mean():
    vectors = functional.normalize(torch.randn(24, 9, generator=torch.Generator().manual_seed(0)), dim=1)
    episodes = draw_episodes(list("abcd") * 6, n_way=3, n_shot=4, n_episodes=20, generator=np.random.default_rng(0))
    expected = torch.cosine_similarity(
        vectors[episodes.query][:, :, None], vectors[episodes.support].mean(2)[:, None], -1
    )
    torch.testing.assert_close(episode_cosines(vectors, vectors, episodes), expected)


def test_only_the_patch_that_changes_has_weight():
    generator = torch.Generator().manual_seed(0)
    tokens = torch.randn(1, 1, 26, 16, generator=generator).repeat(1, 4, 1, 1)
    tokens[0, :, 8] = torch.randn(4, 16, generator=generator)
    moving = Moving.of(tokens, prefix=1)
    torch.testing.assert_close(moving.mean(moving.patches), functional.layer_norm(tokens[:, :, 8], (16,)))


def test_appearance_is_scikit_learn_s_kernel_ridge_of_the_differences_from_class_means():
    generator = torch.Generator().manual_seed(0)
    looks, frames = torch.randn(40, 5, generator=generator), torch.randn(30, 4, 3, generator=generator)
    targets = torch.tensor([0, 2, 7] * 10)
    residuals = torch.stack([frames[n] - frames[targets == label].mean(0) for n, label in enumerate(targets)])
    oracle = KernelRidge(alpha=1, kernel="rbf", gamma=2.5).fit(normalize(looks[:30]), residuals.flatten(1))
    found = appearance(looks[30:], *fit_appearance(looks[:30], frames, targets))
    np.testing.assert_allclose(found.flatten(1), oracle.predict(normalize(looks[30:])), atol=1e-5)


def test_it_tells_directions_apart_which_mean_frames_cannot(data, tmp_path):
    runs = trained(data, tmp_path, "frozen", "motion")
    assert actions.score_of(runs["motion"]) > 90 > actions.score_of(runs["frozen"])
    assert actions.score_of(runs["motion"], "1shot_reversed_queries") < 60


@pytest.mark.parametrize("method", ["motion_side", "motion_tsam"])
def test_an_adapter_that_is_not_kept_leaves_motion_and_is_still_reported(data, tmp_path, monkeypatch, method):
    always_trains(monkeypatch, keeps=False)
    runs = trained(data, tmp_path, "motion", method)
    assert runs[method].record["outputs"] == runs["motion"].record["outputs"]
    first, *_, last = runs[method].record["scores"]
    assert "16 steps ran, and step 0 is kept" in first["note"] and "trained checkpoint scores" in first["note"]
    assert last["part"] == "trained_checkpoint" and last["value"] > 80


@pytest.mark.parametrize("method", ["motion_side", "motion_tsam"])
def test_a_kept_adapter_changes_the_answers_and_survives_saving(data, tmp_path, monkeypatch, method):
    always_trains(monkeypatch, keeps=True)
    runs = trained(data, tmp_path, "motion", method, averaging=0.5)
    assert runs[method].record["chosen"]["step"] > 0
    assert (
        evaluate_run(runs[method], data).outputs == runs[method].record["outputs"] != runs["motion"].record["outputs"]
    )
