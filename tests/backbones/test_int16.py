"""The int16 product, against float64."""

import numpy as np
import pytest
import torch

from framewake.backbones.fused_linear import ACTIVATIONS, FusedLinear
from framewake.backbones.int16_linear import Int16Linear
from framewake.device import autocast, pick_precision

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(pick_precision("auto", CPU) != "int16", reason="int16 runs on AVX2 without AVX-512")


def errors(found, expected):
    return (found - expected).norm(dim=-1) / expected.norm(dim=-1)


@pytest.mark.parametrize("seed", range(12))
def test_any_shape_follows_float64_on_any_number_of_threads(seed, monkeypatch):
    rows, width, outputs = np.random.default_rng(seed).integers((1, 1, 8), (200, 300, 70)).tolist()
    torch.manual_seed(seed)
    weight, bias, values = torch.randn(outputs, width), torch.randn(outputs), torch.randn(2, width, rows).mT
    residual, layer = torch.randn(2, rows, outputs), Int16Linear(weight, bias)
    expected, kept = values.double() @ weight.double().T + bias, residual.clone()
    assert errors(found := layer(values), expected).max() < 1e-3
    assert errors(layer(values, residual), expected + residual).max() < 1e-3 and torch.equal(residual, kept)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert torch.equal(layer(values), found) and torch.equal(layer(values[1, -1]), found[1, -1])


def test_nothing_overflows_where_tokens_equal_the_weights_or_have_one_loud_channel():
    weight = torch.cat([torch.ones(1, 4096), -torch.ones(1, 4096), 1e6 * torch.eye(2, 4096), -torch.eye(2, 4096)])
    found = Int16Linear(weight, torch.zeros(6))(weight)
    torch.testing.assert_close(found, weight @ weight.T, rtol=1e-3, atol=0)


def test_zeros_give_the_bias_and_what_is_not_finite_shows_in_its_own_token():
    values = torch.tensor([[0.0, 0.0], [torch.nan, 1.0], [torch.inf, 1.0]])
    found = Int16Linear(torch.ones(3, 2), torch.arange(3.0))(values)
    assert found[0].tolist() == [0, 1, 2] and not found[1:].isfinite().any()


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_layer_takes_it_only_under_autocast(activation):
    torch.manual_seed(0)
    layer, values = FusedLinear(torch.randn(256, 128) / 11, torch.randn(256), activation), torch.randn(9, 128)
    exact = layer(values)
    with autocast(CPU, "int16"):
        assert 1e-5 < errors(layer(values), exact).max() < 1e-3
    assert torch.equal(layer(values), exact)


def test_small_gradients_pass_back_as_they_do_in_float64():
    torch.manual_seed(0)
    weight, values = torch.randn(256, 128) / 11, torch.randn(9, 128, requires_grad=True)
    with autocast(CPU, "int16"):
        output = FusedLinear(weight, None, "gelu")(values)
    exact = torch.nn.functional.gelu(values.double() @ weight.double().T)
    found, expected = (torch.autograd.grad(1e-9 * each.sin().sum(), values)[0] for each in (output, exact))
    assert 1e-5 < errors(found, expected).max() < 2e-3
