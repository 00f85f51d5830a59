"""Media files to the rows of a store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import torch

from framewake.backbones.load import Backbone
from framewake.device import pick_device
from framewake.extract.batching import run_batched
from framewake.extract.runner import Runner
from framewake.extract.streams import Streams
from framewake.extract.works import frame_works, token_works, trajectory_works
from framewake.media.pool import decode_all
from framewake.media.requests import ClipRequest, ImageRequest, StrideRequest
from framewake.params import ExtractSettings
from framewake.recipe import Recipe
from framewake.store import Job, Rows, Skipped

_WORKS = {"trajectories": trajectory_works, "frames": frame_works, "tokens": token_works}


def encode(
    backbone: Backbone,
    recipe: Recipe,
    jobs: Sequence[Job],
    settings: ExtractSettings,
    *,
    advance: Callable[[int], None] = lambda frames: None,
) -> Iterator[Rows | Skipped]:
    """The jobs' rows, in job order. Each file is decoded once, in another process, while the backbone works.

    The backbone is moved to the device. `advance(n)` is called for every n frames that it encodes.
    """
    device, threads = pick_device(settings.device), torch.get_num_threads()
    # On a CPU the backbone is the slow side, and a decoder sleeps as soon as it is ahead.
    workers = threads if device.type == "cuda" else max(threads // 2, 1)
    requests = (_request(job, recipe) for job in jobs)
    with (
        Streams(device) as streams,
        closing(decode_all(requests, workers=workers, timeout=settings.decode_timeout)) as results,
    ):
        runner = Runner(backbone, recipe, settings, streams)
        decoded = ((jobs[index], result) for index, result in results)
        yield from run_batched(_WORKS[recipe.kind](decoded, recipe, runner), runner, advance)


def _request(job: Job, recipe: Recipe) -> ImageRequest | ClipRequest | StrideRequest:
    info = recipe.backbone
    square = (info.size, info.size) if recipe.whole_frame else None
    short_side = info.size if square else info.resize
    if recipe.frames:
        # A clip repeats frames to fill its row. A video with a row for each frame has no need to.
        frames = min(recipe.frames, job.length) if recipe.kind == "frames" and job.length else recipe.frames
        return ClipRequest(job.path, frames, short_side, info.interpolation, square)
    if recipe.stride:
        return StrideRequest(job.path, recipe.stride, short_side, info.interpolation, square)
    return ImageRequest(job.path, short_side, info.interpolation)
