"""What bounds stage 1, in frames a second: the backbone on tensors in memory."""

import time
from collections.abc import Callable
from functools import partial

import torch

from framewake.backbones.load import load_backbone
from framewake.device import autocast, pick_device
from framewake.extract.runner import default_batch_frames
from framewake.extract.streams import Streams
from framewake.recipe import BackboneInfo


def backbone_rate(spec: str, info: BackboneInfo, precision: str) -> float:
    with Streams(pick_device("auto")) as streams:
        backbone = load_backbone(spec, info).to(streams.device)
        batch = default_batch_frames(info, streams.device, streams.threads, precision)
        pixels = torch.randn(batch, 3, info.size, info.size, device=streams.device)
        return batch * _calls_a_second(partial(backbone.features, pixels), streams, precision)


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
