from copy import deepcopy
from dataclasses import replace
from itertools import product

import numpy as np
import ot
import pytest
import torch
from scipy.special import kl_div
from torch import nn

from framewake.backbones.base import Backbone
from framewake.methods.tsam.fit import best_sharpness, make_optimizer, train_step, training_batch
from framewake.methods.tsam.matching import clip_distances, transport
from framewake.methods.tsam.network import Network, unit
from framewake.methods.tsam.scoring import Logits, episode_logits
from framewake.methods.tsam.settings import Choice, Design
from framewake.recipe import Clips, Recipe, Tokens
from framewake.tasks.few_shot.clips import on_device
from framewake.tasks.few_shot.episodes import draw_episodes
from framewake.tasks.few_shot.model import Embedded
from support.actions import clips_of, design_of, needs_of


def adapted(data, method, device="cpu", **settings):
    recipe = needs_of(data)["tokens"].recipe
    design = design_of(data, method, **settings)
    return Network.adapted(design, recipe, lambda: deepcopy(data.backbone()).to(device)).to(device)


def disturbed(model):
    """As after some training: no layer is zero."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn(weight.shape, generator=generator)
    return model


def some_clips(data):
    return on_device(
        clips_of(data, "test").read(("tokens", "outputs", "features"), range(3), [0] * 3), torch.device("cpu")
    )


def random_frames(*shape, seed=0):
    return unit(1 + torch.randn(*shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64))


@pytest.mark.parametrize(
    ("method", "settings"),
    [("tsam", {}), ("tsam", {"adapters": 1}), ("tsam", {"perceiver": "simple"}), ("tsam_side", {})],
)
def test_step_zero_equals_the_frozen_model(data, method, settings):
    model, clips = adapted(data, method, **settings), some_clips(data)
    torch.testing.assert_close(model.prepare(model.embed(clips), Choice()), unit(clips["features"]), atol=2e-3, rtol=0)


@pytest.mark.parametrize(("method", "perceiver"), list(product(("tsam", "tsam_side"), ("sequential", "simple"))))
def test_only_the_sequential_scan_is_causal(data, method, perceiver):
    model, clips = disturbed(adapted(data, method, perceiver=perceiver)), some_clips(data)
    changed = {name: value.clone() for name, value in clips.items()}
    for value in changed.values():
        value[:, 2] = value[:, 2].flip(-1)
    moved = (model.embed(clips) - model.embed(changed)).abs().amax((0, 2)) > 1e-6
    assert moved.tolist() == ([False, False, True, True] if perceiver == "sequential" else [True] * 4)


@pytest.mark.parametrize("method", ["tsam", "tsam_side"])
def test_the_shared_pass_equals_encoding_the_reversed_clips(data, method):
    model, clips = disturbed(adapted(data, method)), some_clips(data)
    expected = torch.cat([model.embed(clips), model.embed({name: value.flip(1) for name, value in clips.items()})])
    torch.testing.assert_close(model.embed(clips, and_reversed=True), expected)


def test_the_last_adapter_needs_only_the_class_query(dino_data):
    model, clips = disturbed(adapted(dino_data, "tsam")), some_clips(dino_data)
    assert model.encoder.class_token_readout
    shortcut = model.embed(clips)
    model.encoder.class_token_readout = False
    torch.testing.assert_close(model.embed(clips), shortcut)


@pytest.mark.parametrize("method", ["tsam", "tsam_side"])
def test_every_saved_weight_trains(siglip_data, method):
    model, clips = disturbed(adapted(siglip_data, method)), clips_of(siglip_data, "train")
    batch = on_device(training_batch(clips, model, 0, 1), model.device)
    train_step(model, make_optimizer(model), batch, clips.text.to(model.device), Choice())
    assert {name for name, weight in model.named_parameters() if weight.grad.any()} == set(model.weights())


def test_adapters_follow_a_block_that_halves_the_grid(dino_data):
    class Stage(Backbone):
        layers = nn.ModuleList([nn.Sequential(nn.Linear(4, 8), nn.AdaptiveAvgPool2d((4, 8))), nn.Linear(8, 8)])

        def readout(self, tokens):
            return tokens.mean(1)

    info = dino_data.backbone().info.model_copy(update={"token_shapes": ((16, 4), (4, 8), (4, 8)), "channels": 8})
    recipe, tokens = Recipe(info, Clips(3), Tokens(0)), random_frames(2, 3, 16, 4).float()
    model = Network.adapted(Design(encoder="blocks", adapters=2), recipe, Stage)
    expected = Stage().blocks(tokens.flatten(0, 1), 0).mean(1).unflatten(0, (2, 3))
    torch.testing.assert_close(model.embed({"tokens": tokens}), unit(expected))


@pytest.mark.parametrize(
    ("matcher", "order_weight", "blind"),
    [("mean", 0, True), ("transport", 0, True), ("transport", 2, False), ("otam", 0, False)],
)
def test_only_ordered_matching_notices_a_reversed_clip(matcher, order_weight, blind):
    clips, design = random_frames(1, 3, 4, 6), Design(matcher=matcher)
    forwards, backwards = (clip_distances(x, clips, design, order_weight) for x in (clips, clips.flip(2)))
    assert torch.allclose(forwards, backwards) == blind


@pytest.mark.parametrize(("mass", "order_weight"), [("similarity", 0), ("uniform", 2)])
def test_the_distance_is_the_whole_objective_at_pots_plan(mass, order_weight):
    query, support = random_frames(2, 5, 6).numpy()
    time = np.arange(5)
    cost = np.linalg.norm(query[:, None] - support, axis=-1) + order_weight * (time[:, None] - time) ** 2 / 16
    a, b = (query @ support.mean(0), support @ query.mean(0)) if mass == "similarity" else np.ones((2, 5))
    a, b = a / a.sum(), b / b.sum()
    plan = ot.unbalanced.sinkhorn_unbalanced(a, b, cost, 0.1, 2.0)
    marginals = kl_div(plan.sum(1), a).sum() + kl_div(plan.sum(0), b).sum()
    expected = (cost * plan).sum() + 0.1 * kl_div(plan, np.outer(a, b)).sum() + 2.0 * marginals
    distance = transport(torch.tensor(query @ support.T), Design(mass=mass, marginal_penalty=2.0), order_weight)[1]
    assert distance.item() == pytest.approx(expected, abs=1e-3)


def test_the_distances_gradient_equals_finite_differences():
    query, support = random_frames(2, 3, 6)
    design = Design(sinkhorn_iterations=100)
    assert torch.autograd.gradcheck(lambda x: transport(x, design, 2.0)[1], (query @ support.T).requires_grad_())


@pytest.mark.parametrize("sign", [1, -1])
def test_the_distance_is_finite_for_equal_and_opposite_clips(sign):
    similarity = (sign * torch.ones(4, 4)).requires_grad_()
    distance = transport(similarity, Design(entropy=1e-3), 0.0)[1]
    assert distance.isfinite() and torch.autograd.grad(distance, similarity)[0].isfinite().all()


def test_the_motion_weight_scales_what_differs_from_the_clips_mean():
    frames = random_frames(2, 4, 6)
    mean = frames.mean(1, keepdim=True)
    torch.testing.assert_close(Network(Design()).prepare(frames, Choice(2.0, 3.0)), unit(mean + 3 * (frames - mean)))


def test_fusion_is_the_product_of_powers():
    few_shot, zero_shot = 5 * random_frames(2, 3, 4)
    product_ = few_shot.softmax(-1) ** 0.3 * zero_shot.softmax(-1) ** 0.7
    fused = Logits(few_shot, zero_shot).fused(0.3)
    torch.testing.assert_close(fused.softmax(-1), product_ / product_.sum(-1, keepdim=True))


def test_the_loss_is_the_mean_over_every_support_set_and_query():
    model, frames, text = Network(Design()), random_frames(2, 3, 4, 6).float(), random_frames(5, 6, seed=1).float()
    classes, few_shot, zero_shot = torch.tensor([4, 1]), [], []
    for way, clip in product(range(2), range(3)):
        zero_shot.append(-(100 * text @ unit(frames[way, clip].mean(0))).log_softmax(0)[classes[way]])
        for shot in set(range(3)) - {clip}:
            prototypes = unit(frames[:, shot] + text[classes, None])
            distances = clip_distances(frames[None, None, way, clip], prototypes[None], model.design, 2.0)
            few_shot.append(-(-10 * distances[0, 0]).log_softmax(0)[way])
    expected = torch.stack(few_shot).mean() + torch.stack(zero_shot).mean()
    torch.testing.assert_close(model.loss(frames, classes, text, Choice(2.0)), expected)


@pytest.mark.parametrize("n_episodes", [3, 100])  # each episode by itself, and the table of all pairs
def test_a_query_sees_neither_its_label_nor_the_other_queries(siglip_data, n_episodes):
    model, clips = disturbed(adapted(siglip_data, "tsam")), clips_of(siglip_data, "test")
    split = Embedded(clips.encode(model)[0], clips.labels, clips.text.to(model.device))
    episodes = clips.episodes(3, 1, n_episodes, np.random.default_rng(0))
    logits = episode_logits(model, split, episodes, Choice()).fused(0.5)
    # A query's position is its label.
    permuted = episode_logits(model, split, replace(episodes, query=episodes.query[:, [2, 0, 1]]), Choice()).fused(0.5)
    torch.testing.assert_close(permuted, logits[:, [2, 0, 1]])
    assert not torch.allclose(episode_logits(model, replace(split, text=None), episodes, Choice()).fused(0.5), logits)


def test_the_table_of_pairs_equals_matching_each_episode():
    labels = np.arange(9) % 3
    split = Embedded(random_frames(9, 4, 6).float(), labels, random_frames(3, 6, seed=1).float())
    many = draw_episodes(labels, n_way=3, n_shot=1, n_episodes=50, generator=np.random.default_rng(0))
    few = replace(many, **{name: rows[:2] for name, rows in vars(many).items()})
    by_table, by_episode = (
        episode_logits(Network(Design()), split, x, Choice(2.0, 2.0), split.frames.flip(1)) for x in (many, few)
    )
    torch.testing.assert_close(by_table.few_shot[:2], by_episode.few_shot)


@pytest.mark.parametrize("matcher", ["transport", "otam"])
@pytest.mark.parametrize("method", ["tsam", "tsam_side"])
def test_a_step_reads_no_value_back_from_the_device(siglip_data, method, matcher):
    """Meta tensors hold no values, so any copy to the host raises."""
    model, clips = adapted(siglip_data, method, "meta", optimizer="sgd"), clips_of(siglip_data, "train")
    model.design = model.design.changed(matcher=matcher)
    batch = {name: torch.from_numpy(value).to("meta") for name, value in training_batch(clips, model, 0, 1).items()}
    assert train_step(model, make_optimizer(model), batch, clips.text.to(model.device), Choice(2.0, 2.0)).is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", ["tsam", "tsam_side"])
def test_cuda_steps_equal_the_cpus_and_never_wait(siglip_data, method):
    clips, losses = clips_of(siglip_data, "train"), {}
    for device in ("cpu", "cuda"):
        model = adapted(siglip_data, method, device)
        optimizer, text = make_optimizer(model), clips.text.to(model.device)
        batches = [on_device(training_batch(clips, model, 0, step), model.device) for step in range(3)]
        torch.cuda.set_sync_debug_mode("error")
        try:
            losses[device] = torch.stack([train_step(model, optimizer, batch, text, Choice(2.0)) for batch in batches])
        finally:
            torch.cuda.set_sync_debug_mode("default")
    torch.testing.assert_close(losses["cuda"].cpu(), losses["cpu"], atol=1e-2, rtol=1e-2)


def test_features_that_lie_close_together_get_a_sharper_loss(dino_data, monkeypatch):
    clips, design = clips_of(dino_data, "train"), design_of(dino_data, "tsam")
    usual, read = best_sharpness(Network(design), clips, Choice()), clips.read
    monkeypatch.setattr(clips, "read", lambda *arguments: {"features": read(*arguments)["features"] + 5})
    assert usual < best_sharpness(Network(design), clips, Choice()) == 8
