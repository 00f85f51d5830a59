import numpy as np
import pytest
import torch

from framewake.methods.seq.batches import TrajectorySampler
from framewake.methods.seq.feature_matrix import FeatureMatrix
from framewake.methods.seq.head import Head, Scaler
from framewake.methods.seq.head_stack import HeadStack, Inputs
from framewake.methods.seq.loss import seq_loss, smoothness
from framewake.ops import soft_dtw, soft_dtw_barycenter
from support.seq import variants

SHARES = np.full(3, 1 / 3)
TARGETS, ALIGNED = torch.tensor([0, 1, 1, 0])[:, None].expand(4, 3), torch.tensor([True, True, False, True])


def training(task, method, **seq):
    return variants(task, **seq)[method].settings


def logits(classes):
    generator = np.random.default_rng(0)
    return [torch.from_numpy(2 * generator.normal(size=(4, *shape, classes))) for shape in ((3,), (1,), (2, 3))]


def toy_batches(settings, device):
    rows = FeatureMatrix([np.random.default_rng(0).normal(size=(12 * 11, 6))], 12 * 11, 6)
    sampler = TrajectorySampler(np.arange(12) % 3, 2, 5, has_clean=True)
    streams = [sampler.batches(settings, seed) for seed in range(settings.seeds)]
    return [Inputs.gather([next(stream) for stream in streams], rows, torch.device(device)) for _ in range(4)]


@pytest.mark.parametrize("task", ["images", "anomaly"])
def test_the_loss_is_equation_15_written_out(task):
    settings = training(task, "seq", ce_weight=2, smooth_weight=0.3, gamma=0.2, include_clean=True)
    queries, clean, supports = logits(classes=2)

    def terms(sequence, label):
        entropy = -sequence[:, label].mean().log() if task == "images" else -sequence[:, label].log().mean()
        return 2 * entropy + 0.3 * sum((sequence[t] - sequence[t - 1]).square().sum() for t in (1, 2)) / 2

    expected = 0
    for n, label in enumerate(TARGETS[:, 0]):
        query = queries[n].softmax(dim=-1)
        expected += terms(query, label) - (2 * clean[n, 0].softmax(dim=-1)[label].log() if task == "images" else 0)
        if ALIGNED[n]:
            exemplar = soft_dtw_barycenter(
                supports[n, None].softmax(dim=-1), 0.2, iterations=settings.barycenter_iterations
            )
            expected += soft_dtw(query[None], exemplar, 0.2)[0] + terms(exemplar[0], label)
    torch.testing.assert_close(seq_loss(queries, clean, supports, TARGETS, ALIGNED, settings), expected / 4)


def test_gradients_equal_finite_differences_and_reach_the_supports():
    settings = training("images", "seq", barycenter_iterations=0, include_clean=True)  # the mixing is then constant
    inputs = [values.requires_grad_() for values in logits(classes=3)]
    assert torch.autograd.gradcheck(lambda *values: seq_loss(*values, TARGETS, ALIGNED, settings), inputs)
    [gradient] = torch.autograd.grad(seq_loss(*inputs, TARGETS, ALIGNED, settings), inputs[2])
    assert (gradient.abs().sum(dim=(1, 2, 3)) > 0).tolist() == ALIGNED.tolist()


def test_mil_takes_the_highest_frames_of_each_bag():
    settings = training("anomaly", "baseline", supervision="mil", bag_windows=2, top_k=2)
    queries, clean, supports = logits(classes=2)
    targets = torch.tensor([0, 0, 1, 1])[:, None].expand(4, 3)
    normal, abnormal = queries.softmax(dim=-1)[..., 1].reshape(2, 6).sort().values[:, -2:]
    expected = -torch.cat([1 - normal, abnormal]).log().mean()
    torch.testing.assert_close(seq_loss(queries, clean, supports, targets, ALIGNED, settings), expected)


def test_confident_mistakes_keep_the_loss_and_gradients_finite():
    inputs = [(1000 * values).float().requires_grad_() for values in logits(classes=3)]
    loss = seq_loss(*inputs, TARGETS, ALIGNED, training("images", "seq", include_clean=True))
    assert all(values.isfinite().all() for values in (loss, *torch.autograd.grad(loss, inputs)))


def test_a_single_step_is_smooth():
    assert smoothness(torch.rand(3, 1, 4)).tolist() == [0, 0, 0]


def test_each_point_of_the_grid_steps_as_adamw_does():
    settings = training("images", "seq", learning_rates=[0.03, 0.01], weight_decays=[0, 2])
    stack, batches = HeadStack(settings, SHARES, 6, torch.device("cpu")), toy_batches(settings, "cpu")
    for inputs in batches:
        stack.step(inputs, progress=0)
    for point, (rate, decay) in enumerate(settings.grid):
        one = HeadStack(
            training("images", "seq", learning_rates=[1], weight_decays=[0]), SHARES, 6, torch.device("cpu")
        )
        groups = [
            {"params": [one.weight], "weight_decay": decay},
            {"params": [one.bias], "weight_decay": 0},
        ]
        optimiser = torch.optim.AdamW(groups, lr=rate)
        for inputs in batches:
            optimiser.zero_grad()
            one.loss(inputs).sum().backward()
            optimiser.step()
        for found, expected in zip(stack.layers(), one.layers(), strict=True):
            np.testing.assert_allclose(found[point], expected[0], atol=1e-5)


def test_a_step_on_an_accelerator_reads_no_value_on_the_host():
    # Tensors on the meta device have no values, so any attempt to read one raises.
    settings = training("images", "seq", steps=2, barycenter_iterations=1)
    stack = HeadStack(settings, SHARES, 6, torch.device("meta"))
    assert stack.step(toy_batches(settings, "meta")[0], progress=0).is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_cuda_step_never_waits_for_the_device():
    settings = training("images", "seq")
    stack, batches = HeadStack(settings, SHARES, 6, torch.device("cuda")), toy_batches(settings, "cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [stack.step(inputs, progress=0) for inputs in batches]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert losses[-1].isfinite().all()


@pytest.mark.parametrize("seed", range(10))
def test_predictions_change_no_faster_than_the_bound_of_appendix_d(seed):
    generator = np.random.default_rng(seed)
    head = Head(generator.normal(size=(4, 8)) * 10 ** generator.uniform(-2, 1), generator.normal(size=4), False)
    features = generator.normal(size=(50, 8)).cumsum(axis=0) * 10 ** generator.uniform(-3, 0)
    moved, given = (
        np.linalg.norm(np.diff(v, axis=0), axis=1) for v in (np.exp(head.log_probabilities(features)), features)
    )
    assert (moved <= np.linalg.norm(head.weight, 2) * given).all()


@pytest.mark.parametrize("normalize", [False, True])
def test_a_folded_head_on_stored_features_equals_the_trained_one_on_scaled_features(normalize):
    generator = np.random.default_rng(0)
    features, weight, bias = 5 + generator.normal(size=(30, 6)), generator.normal(size=(3, 6)), generator.normal(size=3)
    scaler = Scaler.fit(np.split(features, [7]), normalize=normalize, length=10)
    scaled = scaler(features)
    np.testing.assert_allclose(scaled.mean(axis=0), 0, atol=1e-5)
    assert np.square(scaled).sum(axis=1).mean() == pytest.approx(100)
    expected = Head(weight, bias, normalize=False).log_probabilities(scaled)
    np.testing.assert_allclose(scaler.fold(weight, bias).log_probabilities(features), expected, atol=1e-4)


def test_identical_features_are_not_scaled_up():
    assert Scaler.fit([np.full((9, 4), 0.3)], normalize=True, length=10).scale == 1
