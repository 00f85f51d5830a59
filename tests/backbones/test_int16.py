"""The int16 product and attention, against float64."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from framewake.backbones.fused_linear import ACTIVATIONS, FusedLinear
from framewake.backbones.int16_layers import Int16Linear, attend_in_int16
from framewake.backbones.vit import Block
from framewake.device import autocast, pick_precision

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(pick_precision("auto", CPU) != "int16", reason="this CPU does not take int16")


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


def exact_attention(query, keys_values, heads):
    parts = (each.double().chunk(heads, dim=-1) for each in (query, *keys_values.chunk(2, dim=-1)))
    return torch.cat([(q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v for q, k, v in zip(*parts, strict=True)], dim=-1)


@pytest.mark.parametrize("seed", range(12))
def test_attention_of_any_shape_follows_float64_and_depends_on_no_other_picture(seed, monkeypatch):
    queries, tokens, heads, size = np.random.default_rng(seed).integers((1, 1, 1, 8), (200, 300, 5, 81)).tolist()
    torch.manual_seed(seed)
    query, keys_values = 2 * torch.randn(3, queries, heads * size), torch.randn(3, 2 * heads * size, tokens).mT
    found = attend_in_int16(query, keys_values, heads)
    assert errors(found, exact_attention(query, keys_values, heads)).max() < 2e-3
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    assert torch.equal(attend_in_int16(query[1:2, -1:], keys_values[1:2], heads), found[1:2, -1:])


@pytest.mark.parametrize("gain", [-1e4, -30.0, 0.0, 30.0, 1e4])
def test_attention_takes_scores_of_any_size_and_sign(gain):
    keys = torch.linspace(1, 2, 7)[None, :, None].expand(1, 7, 8)
    query, keys_values = torch.full((1, 1, 8), gain), torch.cat([keys, torch.eye(7, 8)[None]], dim=-1)
    expected = exact_attention(query, keys_values, 1).float()
    torch.testing.assert_close(attend_in_int16(query, keys_values, 1), expected, atol=1e-4, rtol=0)


def test_a_token_that_is_not_finite_shows_in_its_own_picture_s_attention():
    tokens = torch.ones(2, 5, 24)
    tokens[0, 3] = torch.nan
    found = attend_in_int16(*tokens.split((8, 16), dim=-1), 1)
    assert not found[0].isfinite().any() and found[1].isfinite().all()


def test_a_block_attends_in_int16_unless_a_gradient_must_pass(monkeypatch):
    torch.manual_seed(0)
    width, calls = 192, []
    monkeypatch.setattr(
        "framewake.backbones.int16_layers.attend_in_int16", lambda *given: calls.append(1) or attend_in_int16(*given)
    )
    sizes = {"qkv": 3 * width, "out": width, "up": width, "down": width}
    layers = {name: FusedLinear(torch.randn(size, width) / 14, None) for name, size in sizes.items()}
    block = Block(heads=3, norm1=torch.nn.Identity(), norm2=torch.nn.Identity(), **layers)
    tokens = torch.randn(2, 9, width, requires_grad=True)
    exact = block(tokens)
    with autocast(CPU, "int16"):
        plain, tracked = block(tokens.detach()), block(tokens)
    assert len(calls) == 1 and errors(plain, exact).max() < 1e-3
    assert errors(*(torch.autograd.grad(each.sin().sum(), tokens)[0] for each in (tracked, exact))).max() < 5e-3


@pytest.mark.slow
def test_the_kernels_for_avx2_pass_too():
    """A CPU with AVX-512 would never run them otherwise."""
    narrow = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-q", "-m", "not slow", __file__]
    assert subprocess.run(command, env=narrow).returncode == 0
