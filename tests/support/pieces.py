"""What must hold of every backbone, given its library's own forward."""

from pathlib import Path

import torch

from framewake.backbones.describe import describe
from framewake.backbones.load import load_backbone, load_text_tower
from framewake.backbones.spec import parse_spec
from framewake.files import HashCache


def described(spec, size=None, width=None):
    return describe(spec, size, HashCache(), Path.cwd(), width)


def loaded(spec, size=None, text=False, width=None):
    """With `text`, the model's text tower comes along as `.text`."""
    backbone = load_backbone(spec, described(spec, size, width))
    if text and backbone.info.has_text:
        backbone.text = load_text_tower(spec, backbone.info)
    return backbone


def probe_in_process(spec, size, width):
    """Stands in for describe's subprocess, which takes seconds to import its library."""
    from framewake.backbones.probe import probe

    return probe(parse_spec(str(spec), Path.cwd()), size, width)


def random_pixels(size, count=3, width=None):
    return torch.randn(count, 3, size, width or size, generator=torch.Generator().manual_seed(1))


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4 * theirs.abs().max().item())


def check_pieces(backbone, forward, count=3):
    info, pixels = backbone.info, random_pixels(backbone.info.size, count, backbone.info.width)
    with torch.inference_mode():
        expected = forward(pixels)
        assert expected.shape == (count, info.channels)
        assert_close(backbone.features(pixels), expected)
        tokens = [backbone.stem(pixels)]
        for index in range(info.depth):
            tokens.append(backbone.block(index, tokens[-1]))
        assert tuple(tuple(step.shape[1:]) for step in tokens) == info.token_shapes
        assert_close(backbone.readout(tokens[-1]), expected)
        assert_close(backbone.class_token_after(info.depth - 1, tokens[-2]), tokens[-1][:, :1])
        if backbone.class_token_readout:
            assert_close(backbone.readout(tokens[-1][:, :1]), expected)

    # Training resumes from tokens that were stored, and sends a gradient back to them.
    cut = max(info.depth - 2, 0)
    cached = torch.tensor(tokens[cut].numpy(), requires_grad=True)
    resumed = backbone.readout(backbone.blocks(cached, cut))
    assert_close(resumed.detach(), expected)
    resumed.square().sum().backward()
    assert cached.grad.isfinite().all() and cached.grad.abs().sum() > 0
    assert not any(weight.requires_grad for weight in backbone.parameters())
