"""What bounds stage 1, in frames a second: the backbone on tensors in memory, and the machine's matrix products."""

import time
from collections.abc import Callable
from functools import partial

import torch

from framewake.backbones.fused_linear import FusedLinear
from framewake.backbones.load import load_backbone
from framewake.device import autocast, pick_device
from framewake.extract.runner import default_batch_frames
from framewake.extract.streams import Streams
from framewake.recipe import BackboneInfo

SIDE = 2048  # of the square matrices


def backbone_rate(spec: str, info: BackboneInfo, precision: str) -> float:
    with Streams(pick_device("auto")) as streams:
        backbone = load_backbone(spec, info).to(streams.device)
        batch = default_batch_frames(info, streams.device, streams.threads)
        pixels = torch.randn(batch, 3, info.size, info.size, device=streams.device)
        return batch * _calls_a_second(partial(backbone.features, pixels), streams, precision)


def rate_at_matmul_peak(info: BackboneInfo, precision: str) -> float:
    """The rate of a ViT if all its time went on large matrix products."""
    with Streams(pick_device("auto")) as streams:
        square = torch.randn(SIDE, SIDE, device=streams.device)
        ways = (
            square.matmul,
            FusedLinear(square, None),
        )  # PyTorch's own is the faster on some CPUs, and oneDNN's on others
        peak = 2 * SIDE**3 * max(_calls_a_second(partial(way, square), streams, precision) for way in ways)
    tokens, width = info.token_shapes[0]
    # All blocks in full but the last, of which only the keys and values are needed for every token.
    operations = (info.depth - 1) * tokens * (24 * width**2 + 4 * tokens * width) + tokens * 4 * width**2
    return peak / operations


def _calls_a_second(work: Callable[[], object], streams: Streams, precision: str) -> float:
    """With every stream busy. The fastest of several timings, as a ceiling should be."""

    def call() -> None:
        with torch.inference_mode(), autocast(streams.device, precision):
            work()

    calls, seconds = 2 * streams.count, []
    for _ in range(4):
        start = time.perf_counter()
        for wait in [streams.start(call) for _ in range(calls)]:
            wait()
        if streams.device.type == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return calls / min(seconds)
