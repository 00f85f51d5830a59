from importlib.resources import files

import numpy as np
import pytest
import torch

from framewake import open_dataset, read_image
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.backbones.fused_linear import ACTIVATIONS, FusedLinear
from framewake.backbones.int8 import in_int8
from framewake.backbones.int8_linear import Int8Linear, gelu, round_rows
from framewake.device import pick_precision
from framewake.int8_product import product_with, weight_range
from framewake.plan.workspace import Workspace
from framewake.steps.verify import live_agreement
from support import task_media
from support.in_process import build as build_workspace
from support.in_process import write_params
from support.models import tiny_dinov2, tiny_siglip
from support.pieces import loaded, random_pixels


@pytest.mark.parametrize("width", [95, 96])
def test_the_product_is_exact_at_the_extremes_where_16_bit_sums_saturate(width):
    weight, values = torch.tensor(np.random.default_rng(0).choice([-127, 127, 3], (55, width))).split([48, 7])
    weight = (127 * weight / weight_range(weight)[:, None]).round().long()
    np.testing.assert_array_equal(product_with(weight.char())(values.char()), values @ weight.T)


def test_rounding_errs_by_half_a_step_at_most_whatever_a_row_s_signs():
    values = np.random.default_rng(0).normal(size=(5, 37)).astype(np.float32)
    values[1], values[2], values[3] = abs(values[1]), -abs(values[2]), 0
    rows, steps, middles = round_rows(values, np.ones(37, np.float32), np.zeros(37, np.float32), 0.0)
    np.testing.assert_allclose(steps, (values.max(axis=1, initial=0) - values.min(axis=1, initial=0)) / 253, atol=1e-8)
    assert (abs(steps[:, None] * rows + middles[:, None] - values) <= 0.501 * steps[:, None]).all()


@pytest.mark.parametrize("form", ["none", "tanh"])
def test_the_polynomial_gelu_follows_torch_s_out_to_loud_tokens(form):
    values = torch.cat([torch.linspace(-8, 8, 2001), torch.tensor([-100.0, 100.0])])
    found = values.numpy().copy()
    gelu(found)
    np.testing.assert_allclose(found, torch.nn.functional.gelu(values, approximate=form), atol=1e-3)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_layer_with_its_norm_and_activation_follows_the_plain_ones(activation):
    torch.manual_seed(0)
    norm, layer = torch.nn.LayerNorm(48).requires_grad_(False), FusedLinear(torch.randn(32, 48) / 7, None, activation)
    norm.weight.uniform_(0.5, 2), norm.bias.normal_()
    values = 5 * torch.randn(3, 20, 48) + 9
    expected = layer(norm(values))
    assert (Int8Linear(layer, norm(values), norm)(values) - expected).norm() < 0.02 * expected.norm()


def test_loud_channels_and_loud_tokens_drown_no_others():
    generator = torch.Generator().manual_seed(0)
    weight, values = torch.randn(64, 64, generator=generator), torch.randn(200, 64, generator=generator)
    values[:, 0], weight[:, 0] = 100 * values[:, 0] + 500, weight[:, 0] / 100
    layer = Int8Linear(FusedLinear(weight, weight[0]), values)
    values[0, 1:] *= 1000
    expected = values.double() @ weight.double().T + weight[0] + values
    error = (layer(values, values) - expected).norm(dim=1) / (expected - values).norm(dim=1)
    assert error.max() < 0.02


def test_a_few_firing_neurons_leave_the_silent_ones_at_zero():
    generator = torch.Generator().manual_seed(0)
    weight = torch.randn(16, 3072, generator=generator) + 1  # with a mean, errors that the channels share add up
    values = 50 * torch.rand(40, 3072, generator=generator) * (torch.rand(40, 3072, generator=generator) < 0.003)
    expected = values.double() @ weight.double().T
    assert (Int8Linear(FusedLinear(weight, None), None)(values) - expected).norm() < 0.01 * expected.norm()


def test_a_cpu_with_no_int8_kernel_keeps_its_default_arithmetic(monkeypatch):
    monkeypatch.setattr("framewake.device.has_int8_kernel", lambda: False)
    assert pick_precision("fp32", torch.device("cpu"), int8=True) == pick_precision("auto", torch.device("cpu"))


def test_int8_is_a_recipe_of_its_own_that_predict_and_verify_follow(tmp_path, model):
    entry = task_media.images(tmp_path / "media") | {"backbone": f"hf:{model}", "methods": ["logistic"]}
    build_workspace(write_params(tmp_path, exact=entry, d=entry | {"int8": True}))
    exact, rounded = (open_dataset(name, tmp_path).features for name in ("exact", "d"))
    assert 0.99 < torch.cosine_similarity(torch.tensor(exact), torch.tensor(rounded)).min() < 0.999999
    assert live_agreement(next(tmp_path.glob("features/d/*.zarr"))) > 0.999999
    trained = chosen_run(Workspace(tmp_path), "d")
    answers = Predictor(trained).predict([tmp_path / "media" / name for name in trained.run.prediction("id")])
    found = [answer.rows[0]["probability"] for answer in answers]
    assert found == pytest.approx(trained.run.prediction("probability")[0], abs=1e-4)


@pytest.mark.parametrize("floats", ["fp32", "bf16"])
@pytest.mark.parametrize("build", [tiny_dinov2, tiny_siglip])
def test_features_stay_close_and_depend_on_no_other_picture(build, floats, tmp_path, monkeypatch):
    monkeypatch.setattr("framewake.backbones.int8.pick_precision", lambda *_: floats)
    backbone, pixels = loaded(build(tmp_path)), random_pixels(32, 4)
    expected, twin = backbone.features(pixels), in_int8(backbone)
    features = twin.features(pixels)
    assert not torch.equal(features, expected) and torch.cosine_similarity(features, expected).min() > 0.99
    assert torch.equal(backbone.features(pixels), expected), "the backbone itself must stay in fp32"
    assert torch.equal(twin.features(torch.cat([pixels[:1], 50 * pixels[1:]]))[0], features[0])
    tokens = [model.blocks(model.stem(pixels), 0) for model in (twin, backbone)]
    assert torch.cosine_similarity(*tokens, dim=-1).min() > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        "hf:facebook/dinov2-small",
        "hf:facebook/dinov2-base",
        "hf:google/vit-base-patch16-224",
        "hf:google/siglip-base-patch16-224",
        "open_clip:ViT-B-16-quickgelu/openai",
    ],
)
def test_real_weights_keep_their_features_on_pictures_that_did_not_calibrate_them(spec):
    backbone, names = loaded(spec), ("motorcycle_left.png", "coins.png", "clock_motion.png", "retina.jpg")
    pictures = [torch.tensor(read_image(files("skimage") / "data" / name)).permute(2, 0, 1) / 255 for name in names]
    resized = [torch.nn.functional.interpolate(each[None], 224, mode="bilinear", antialias=True) for each in pictures]
    mean, std = torch.tensor([backbone.info.mean, backbone.info.std])[..., None, None]
    pixels = (torch.cat(resized) - mean) / std
    assert torch.cosine_similarity(in_int8(backbone).features(pixels), backbone.features(pixels)).min() > 0.99
