import torch
from torch import nn

from framewake.backbones.fused_linear import FusedLinear
from framewake.backbones.hierarchical import HierarchicalBackbone, WholeBackbone
from framewake.backbones.vit import Block, VisionTransformer

WIDTH = 32


def test_a_large_key_bias_costs_no_precision():
    torch.manual_seed(0)
    library = nn.TransformerEncoderLayer(WIDTH, 4, 64, 0, "gelu", batch_first=True, norm_first=True).double()
    library.requires_grad_(False)
    attention, tokens = library.self_attn, torch.randn(2, 9, WIDTH)
    attention.in_proj_weight *= 2
    attention.in_proj_bias[WIDTH : 2 * WIDTH] = 300 * torch.randn(WIDTH)
    expected = library(tokens.double())
    library.float()
    block = Block(
        heads=4,
        norm1=library.norm1,
        qkv=FusedLinear(attention.in_proj_weight, attention.in_proj_bias),
        out=FusedLinear(attention.out_proj.weight, attention.out_proj.bias),
        norm2=library.norm2,
        up=FusedLinear(library.linear1.weight, library.linear1.bias, "gelu"),
        down=FusedLinear(library.linear2.weight, library.linear2.bias),
    )
    torch.testing.assert_close(block(tokens), expected.float(), atol=1e-4, rtol=0)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.cosine_similarity(block(tokens), expected, dim=-1).min() > 0.9999
    assert attention.in_proj_bias.any(), "the library's own model must be left as it was"


def test_the_stem_and_the_first_quarter_of_the_blocks_stay_in_fp32():
    stem, *blocks = layers = [nn.Linear(WIDTH, WIDTH) for _ in range(9)]
    types = []
    for layer in layers:
        layer.register_forward_hook(lambda _, __, output: types.append(output.dtype))
    backbone = VisionTransformer(stem, blocks, nn.Identity(), class_token_readout=False)
    with torch.autocast("cpu", torch.bfloat16):
        backbone.features(torch.randn(2, 5, WIDTH))
    assert types == [torch.float32] * 3 + [torch.bfloat16] * 6


def test_backbones_with_their_library_s_layers_never_run_in_bf16():
    stem, block, pixels = nn.Conv2d(3, 4, 2, 2), nn.Conv2d(4, 4, 1), torch.randn(2, 3, 4, 4)
    head = nn.Sequential(nn.Flatten(), nn.Linear(16, 5))
    model = nn.Sequential(stem, block, head)
    for backbone in (HierarchicalBackbone(stem, [block], head, (4, 4), channels_first=True), WholeBackbone(model)):
        with torch.autocast("cpu", torch.bfloat16):
            features = backbone.features(pixels)
        torch.testing.assert_close(features, model(pixels))
