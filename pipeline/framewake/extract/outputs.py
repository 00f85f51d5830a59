"""From one pass of the backbone to the arrays of several outputs."""

from collections.abc import Collection

import torch
from torch import Tensor
from torch.nn import functional

from framewake.backbones.base import Backbone
from framewake.recipe import BlockSummaries, Output, Pooled, Tokens


def forward(backbone: Backbone, pixels: Tensor, outputs: Collection[Output]) -> dict[tuple[Output, str], Tensor]:
    """Normalised pixels (B, 3, H, W) to each output's arrays by name. No block runs that no output needs."""
    depth = backbone.info.depth
    cuts = sorted({cut for output in outputs for cut in _cuts(output, depth)})
    if not cuts:
        return {(Pooled(), "features"): backbone.features(pixels)}

    after, tokens = {}, backbone.stem(pixels)
    for start, cut in zip([0, *cuts], cuts, strict=False):
        after[cut] = tokens = backbone.blocks(tokens, start, cut)
    arrays: dict[tuple[Output, str], Tensor] = {}
    if Pooled() in outputs:
        arrays[Pooled(), "features"] = backbone.features_from(tokens, cuts[-1])
    for output in outputs:
        if isinstance(output, BlockSummaries):
            arrays[output, "blocks"] = torch.stack([_summary(after[cut]) for cut in _cuts(output, depth)], dim=1)
        elif isinstance(output, Tokens):
            arrays[output, "tokens"] = after[output.cut]
    return arrays


def _cuts(output: Output, depth: int) -> list[int]:
    """The numbers of blocks after which an output reads the tokens."""
    match output:
        case Tokens(cut):
            return [cut]
        case BlockSummaries(count):
            return list(range(depth - count + 1, depth + 1))
        case _:
            return []


def _summary(tokens: Tensor) -> Tensor:
    """(B, N, W) to (B, 2, W). A map with a single position has only that to average."""
    normed = functional.layer_norm(tokens.float(), tokens.shape[-1:])
    return torch.stack([normed[:, 0], normed[:, min(1, normed.shape[1] - 1) :].mean(dim=1)], dim=1)
