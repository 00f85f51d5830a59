"""Media files to the rows of their stores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from math import gcd

import torch

from framewake.backbones.base import Backbone
from framewake.device import INTEGER_PRECISIONS, pick_device, pick_precision, reporting_memory
from framewake.errors import UnreadableFileError
from framewake.extract.batching import Encoded, run_batched
from framewake.extract.crops import decoded_size
from framewake.extract.row_builders import Decoded, FileJobs, clip_works, frame_works, image_works
from framewake.extract.runner import Runner
from framewake.extract.streams import Streams
from framewake.media.in_memory import PictureLike, decode_picture
from framewake.media.pool import decode_all
from framewake.media.requests import ClipRequest, Frames, ImageRequest, Request, StrideRequest
from framewake.media.worker import IdleWorkers
from framewake.params import ExtractSettings
from framewake.recipe import Clips, Recipe, Spaced, Strided
from framewake.store import Job


def encode(
    backbone: Backbone,
    jobs: Mapping[Recipe, Sequence[Job]],
    settings: ExtractSettings,
    *,
    advance: Callable[[int], None] = lambda frames: None,
    in_memory: Mapping[str, PictureLike] = {},
    check_content: bool = False,
    decoders: IdleWorkers | None = None,
) -> Iterator[Encoded]:
    """The rows of each store, file by file. A file is decoded once, in another process, while the backbone works.

    The recipes share their backbone, crop and kind of sampling; they may differ in output and stride. The backbone
    is moved to the device. `advance(n)` is called for every n frames that it encodes. The pictures
    `in_memory`, by their jobs' hashes, are decoded in this process. With `check_content`, a file that
    does not have its job's hash raises FileChangedError.
    """
    files: dict[str, dict[Recipe, Job]] = {}  # by hash
    for recipe, some in jobs.items():
        for job in some:
            files.setdefault(job.hash, {})[recipe] = job
    if not files:
        return
    device, threads = pick_device(settings.device), torch.get_num_threads()
    recipe = next(iter(jobs))
    precision = pick_precision(settings.precision, device, int8=recipe.backbone.int8)
    # A lone picture has no second pass to run beside it, and takes all threads.
    is_lone = len(files) == 1 and all(job.clean for some in jobs.values() for job in some)
    # On a CPU the backbone is the slow side, and a decoder sleeps as soon as it is ahead.
    workers = threads if device.type != "cpu" else max(threads // 2, 1)
    requests = (_request(file, check_content) for content, file in files.items() if content not in in_memory)
    with (
        reporting_memory("Encoding"),
        Streams(device, count=1 if is_lone else threads if precision in INTEGER_PRECISIONS else None) as streams,
        closing(decode_all(requests, workers=workers, timeout=settings.decode_timeout, idle=decoders)) as results,
    ):
        runner = Runner(backbone, settings, streams, precision)
        decoded = _in_order(files, in_memory, (result for _, result in results))
        if recipe.has_frame_rows:
            works = frame_works(decoded, runner)
        else:
            works = clip_works(decoded, runner) if isinstance(recipe.sampling, Clips) else image_works(decoded, runner)
        yield from run_batched(works, runner, advance)


def _in_order(
    files: Mapping[str, FileJobs], in_memory: Mapping[str, PictureLike], results: Iterator[Frames | UnreadableFileError]
) -> Iterator[Decoded]:
    for content, jobs in files.items():
        if content in in_memory:
            request = _request(jobs, check_content=False)
            assert isinstance(request, ImageRequest)
            try:
                yield jobs, decode_picture(in_memory[content], request)
            except UnreadableFileError as error:
                yield jobs, error
            continue
        for result in results:
            yield jobs, result
            if isinstance(result, UnreadableFileError) or result.last:
                break
    next(results, None)  # lets the pool see that its workers are done


def _request(jobs: FileJobs, check_content: bool) -> Request:
    """The one decoding that serves all of a file's jobs."""
    recipe, job = next(iter(jobs.items()))
    short_side, squeeze = decoded_size(recipe)
    content = job.hash if check_content else None
    how = (short_side, recipe.backbone.interpolation, squeeze, recipe.sampling.value_range, content)
    match recipe.sampling:
        case Clips(frames):
            return ClipRequest(job.path, *how, frames=frames)
        case Spaced(frames):  # a clip repeats frames to fill its row; a video with a row for each has no need to
            return ClipRequest(job.path, *how, frames=min(frames, job.length or frames))
        case Strided():
            stride = gcd(*(each.sampling.stride for each in jobs if isinstance(each.sampling, Strided)))
            return StrideRequest(job.path, *how, stride=stride)
        case _:
            return ImageRequest(job.path, *how)
