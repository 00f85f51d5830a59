"""For each sampling: which frames a decoded file gives the backbone, and which rows the outputs become.

A frame that several stores lack goes through the backbone once.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby, islice

import numpy as np
import torch

from framewake.errors import UnreadableFileError
from framewake.extract.batching import Encoded, Work
from framewake.extract.crops import channels_first, framed, seeded_crop, view_source
from framewake.extract.runner import Arrays, Piece, Runner
from framewake.extract.schedules import CLEAN, AugmentStep, schedule
from framewake.extract.speeds import SpeedMeter
from framewake.media.requests import Frames
from framewake.recipe import Augmented, Clips, Output, Pooled, Recipe, Speeds, Strided
from framewake.store import Job, Rows, Skipped, row_key

FileJobs = Mapping[Recipe, Job]  # what each store lacks of one file
Decoded = tuple[FileJobs, Frames | UnreadableFileError]
_Picture = tuple[int, AugmentStep]  # a member of a group of images, at one step


def image_works(decoded: Iterator[Decoded], runner: Runner) -> Iterator[Work]:
    """Images go in groups: a step is the same for all of them, so one call augments a whole batch."""
    while group := list(islice(decoded, runner.batch_frames)):
        crops, shape = {}, next(iter(group[0][0])).backbone.shape
        wanted: dict[tuple[AugmentStep, frozenset[Output]], list[int]] = {}  # to the members that need it
        for member, (jobs, image) in enumerate(group):
            if isinstance(image, UnreadableFileError):
                continue
            crops[member] = runner.streams.aside(framed, image.pixels, next(iter(jobs)))
            outputs: dict[AugmentStep, set[Output]] = {}
            for recipe, job in jobs.items():
                augmented = [step for view in job.views for step in _steps(recipe, view, job.hash)]
                for step in [CLEAN] * job.clean + augmented:
                    outputs.setdefault(step, set()).add(recipe.output)
            for step, some in outputs.items():
                wanted.setdefault((step, frozenset(some)), []).append(member)
        # NumPy joins them: PyTorch would start threads, and spin until the backbone's passes left those a core.
        uploads: dict[tuple[object, ...], torch.Tensor] = {}
        pieces = []
        for (step, asked), members in wanted.items():
            if (source := (bool(step.crop_area), *members)) not in uploads:
                # A step's own crop is cut from the whole picture.
                parts = [_whole(group[member]) if step.crop_area else crops[member] for member in members]
                uploads[source] = runner.upload(torch.from_numpy(np.concatenate([part.numpy() for part in parts])))
            pieces.append(Piece(uploads[source], asked, _transform(step, shape)))
        order = [[(member, step) for member in members] for (step, _), members in wanted.items()]
        yield Work(pieces, partial(_image_rows, group, order))


def _whole(decoded: Decoded) -> torch.Tensor:
    _, image = decoded
    assert isinstance(image, Frames)
    return channels_first(image.pixels)


def _steps(recipe: Recipe, view: int, content: str) -> tuple[AugmentStep, ...]:
    assert isinstance(recipe.sampling, Augmented)
    return schedule(recipe.sampling.augment, view, content)


def _transform(step: AugmentStep, shape: tuple[int, int]) -> Callable[[torch.Tensor], torch.Tensor] | None:
    if step == CLEAN:
        return None
    from framewake.extract.augment import augment  # loads torchvision, which takes seconds

    return partial(augment, step=step, shape=shape)


def _image_rows(group: list[Decoded], order: list[list[_Picture]], results: list[Arrays]) -> Iterator[Encoded]:
    found = {
        picture: {key: values[place : place + 1] for key, values in arrays.items()}
        for pictures, arrays in zip(order, results, strict=True)
        for place, picture in enumerate(pictures)
    }
    for member, (jobs, image) in enumerate(group):
        if isinstance(image, UnreadableFileError):
            yield from _skipped(jobs, image)
            continue
        for recipe, job in jobs.items():
            if job.clean:
                yield recipe, Rows(job.hash, _of(recipe, found[member, CLEAN]))
            for view in job.views:
                pictures = (found[member, step] for step in _steps(recipe, view, job.hash))
                steps = np.stack([picture[Pooled(), "features"] for picture in pictures], axis=1)
                yield recipe, Rows(row_key(job.hash, view), {"trajectories": steps})


def frame_works(decoded: Iterator[Decoded], runner: Runner) -> Iterator[Work]:
    """A video comes in bounded pieces. Frames that no store lacks are decoded, but not encoded."""
    meter, aside = SpeedMeter(runner.upload), runner.streams.aside
    for jobs, frames in decoded:
        if isinstance(frames, UnreadableFileError):
            yield _skipping(jobs, frames)
            continue
        lacking = {recipe: _lacking(recipe, job, frames) for recipe, job in jobs.items()}
        speeds = {recipe: aside(meter.measure, frames, recipe) for recipe in jobs if isinstance(recipe.output, Speeds)}
        by_frame = [
            frozenset(recipe.output for recipe in jobs.keys() - speeds if offset in lacking[recipe])
            for offset in range(len(frames.pixels))
        ]
        runs = [(some, list(run)) for some, run in groupby(range(len(by_frame)), by_frame.__getitem__) if some]
        pieces = [Piece(runner.upload(aside(framed, frames.pixels[run], next(iter(jobs)))), some) for some, run in runs]
        final = len(frames.pixels) - 1 if frames.last else -1
        yield Work(
            pieces, partial(_frame_rows, jobs, lacking, [run for _, run in runs], speeds, _timestamps(frames), final)
        )


def _lacking(recipe: Recipe, job: Job, frames: Frames) -> dict[int, int]:
    """The decoded frames that a store lacks: offset in this piece → position among the video's rows."""
    positions = dict(enumerate(range(frames.first, frames.first + len(frames.pixels))))
    if isinstance(recipe.sampling, Strided):  # another store may have had the video decoded more densely
        stride = recipe.sampling.stride
        positions = {offset: n // stride for offset, n in enumerate(frames.frame.tolist()) if n % stride == 0}
    return {offset: position for offset, position in positions.items() if position not in job.present}


def _frame_rows(
    jobs: FileJobs,
    lacking: dict[Recipe, dict[int, int]],
    runs: list[list[int]],
    speeds: dict[Recipe, np.ndarray],
    timestamps: dict[str, np.ndarray],
    final: int,
    results: list[Arrays],
) -> Iterator[Encoded]:
    found = {offset: (arrays, n) for run, arrays in zip(runs, results, strict=True) for n, offset in enumerate(run)}
    for recipe, positions in lacking.items():
        job, stride = jobs[recipe], getattr(recipe.sampling, "stride", 0)
        for _, adjacent in groupby(enumerate(positions.items()), lambda each: each[1][1] - each[0]):
            offsets = [offset for _, (offset, _) in adjacent]
            if recipe in speeds:
                arrays = {"speeds": speeds[recipe][offsets]}
            else:
                rows = [(_of(recipe, found[offset][0]), found[offset][1]) for offset in offsets]
                arrays = {name: np.stack([values[name][n] for values, n in rows]) for name in rows[0][0]}
            arrays |= {name: values[offsets] for name, values in timestamps.items()}
            last = offsets[-1] == final or 0 < job.length <= arrays["frame"][-1] + stride
            yield recipe, Rows(job.hash, arrays, positions[offsets[0]], bool(last))


def clip_works(decoded: Iterator[Decoded], runner: Runner) -> Iterator[Work]:
    """View 0 of a clip is framed as the recipe says. The others are seeded crops of the same decoded frames."""
    for jobs, frames in decoded:
        if isinstance(frames, UnreadableFileError):
            yield _skipping(jobs, frames)
            continue
        recipe, content = next((recipe, job.hash) for recipe, job in jobs.items())
        assert isinstance(recipe.sampling, Clips)
        views = sorted({view for job in jobs.values() for view in job.views})
        whole = runner.upload(runner.streams.aside(view_source, frames.pixels, recipe)) if any(views) else None
        for view in views:
            recipes = [each for each, job in jobs.items() if view in job.views]
            outputs = frozenset(each.output for each in recipes)
            if whole is None or view == 0:
                piece = Piece(runner.upload(runner.streams.aside(framed, frames.pixels, recipe)), outputs)
            else:
                shape, flip = recipe.backbone.shape, recipe.sampling.flip
                piece = Piece(
                    whole, outputs, partial(seeded_crop, content_hash=content, view=view, shape=shape, flip=flip)
                )
            yield Work([piece], partial(_clip_rows, recipes, row_key(content, view), _timestamps(frames)))


def _clip_rows(
    recipes: list[Recipe], key: str, timestamps: dict[str, np.ndarray], results: list[Arrays]
) -> Iterator[Encoded]:
    for recipe in recipes:
        arrays = _of(recipe, results[0]) | timestamps
        yield recipe, Rows(key, {name: values[None] for name, values in arrays.items()})


def _of(recipe: Recipe, arrays: Arrays) -> dict[str, np.ndarray]:
    return {name: values for (output, name), values in arrays.items() if output == recipe.output}


def _timestamps(frames: Frames) -> dict[str, np.ndarray]:
    return {"frame": frames.frame.astype(np.int32), "time": frames.time.astype(np.float64)}


def _skipped(jobs: FileJobs, error: UnreadableFileError) -> Iterable[Encoded]:
    return [(recipe, Skipped(job.hash, error.reason)) for recipe, job in jobs.items()]


def _skipping(jobs: FileJobs, error: UnreadableFileError) -> Work:
    return Work([], lambda _: _skipped(jobs, error))
