"""What the backbone makes of one file. What a store lacks is encoded for the look, and not saved."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from framewake.api.labelling import Labelling
from framewake.api.live import encoded_arrays
from framewake.backbones.geometry import token_grid
from framewake.errors import FramewakeError
from framewake.media import overlays
from framewake.media.in_memory import decode_picture
from framewake.media.requests import ImageRequest
from framewake.recipe import Augmented, FeatureRequest, Output, Pooled, Recipe, Stills, Tokens
from framewake.store import FeatureSet, FeatureStore, row_key
from framewake.vectors import unit_length
from framewake.web.explore.pictures import inline, path_of, pixels_of

_MOST_STEPS = 12
_LATEST_FRAME = 6000  # all frames before it must be decoded


def path_in_feature_space(labelling: Labelling, row: int) -> dict[str, Any]:
    """A video's frames or a picture's augmented steps, each with its place on their first two principal axes."""
    is_video = labelling.pair.setup.task.medium == "video"
    vectors, captions, pixels = _frames(labelling, row) if is_video else _steps(labelling, row)
    vectors = unit_length(vectors)
    places, cosines = _principal(vectors, 2).tolist(), (vectors @ vectors[0]).tolist()
    pictures = [*map(inline, pixels), *[None] * len(captions)]
    return {
        "steps": [
            {"caption": caption, "picture": picture, "place": place, "cosine": cosine}
            for caption, picture, place, cosine in zip(captions, pictures, places, cosines, strict=False)
        ]
    }


def token_colours(labelling: Labelling, row: int) -> dict[str, Any]:
    """Each patch's first three principal components, as red, green and blue."""
    pair, stored, frame = labelling.pair, _stored(labelling, row, Tokens), None
    block = pair.info.depth
    if stored:
        recipe = stored.needs["values"].recipe
        assert isinstance(recipe.output, Tokens)
        block = recipe.output.cut
    grid = token_grid(pair.info, block)
    if not stored:
        [tokens] = _encoded(labelling, [pixels_of(labelling, row, max(pair.info.shape))], Tokens(block), "tokens")
    elif isinstance(recipe.sampling, Stills):
        tokens = stored.read("values")[0]
    else:
        frames = _frame_numbers(stored)
        place = int((frames < _LATEST_FRAME).sum()) // 2
        clip = None if recipe.has_frame_rows else stored.read("values")[0]
        tokens, frame = stored.frames(0, "values", np.array([place]))[0] if clip is None else clip[place], frames[place]
    patches = tokens[grid.prefix :]
    colours = _principal(unit_length(patches - patches.mean(axis=1, keepdims=True)), 3)
    low, high = np.percentile(colours, [2, 98], axis=0)
    levels = (255 * ((colours - low) / np.maximum(high - low, 1e-9)).clip(0, 1)).astype(int)
    about = {"rows": grid.rows, "columns": grid.columns, "block": block, "stored": bool(stored)}
    return about | {"frame": None if frame is None else int(frame), "colours": levels.tolist()}


def _frames(labelling: Labelling, row: int) -> tuple[np.ndarray, list[str], list[np.ndarray]]:
    if not (data := _stored(labelling, row, Pooled)):
        raise FramewakeError("This file is not encoded yet. Try again in a moment.")
    (vectors, times), frames = data.frame_vectors(0, "values"), _frame_numbers(data)
    places = np.unique(np.linspace(0, max((frames < _LATEST_FRAME).sum() - 1, 0), _MOST_STEPS).astype(int))
    try:
        path, levels = path_of(labelling, row), labelling.pair.resolved.dataset.value_range
        found = dict(overlays.video_frames(path, set(frames[places].tolist()), levels))
    except FramewakeError:
        found = {}
    return (
        vectors[places],
        [f"{time:.1f} s" for time in times[places]],
        [found[n] for n in frames[places] if n in found],
    )


def _steps(labelling: Labelling, row: int) -> tuple[np.ndarray, list[str], list[np.ndarray]]:
    """The picture, and then the steps of the first schedule."""
    views, clean = _stored(labelling, row, Augmented), _stored(labelling, row, Pooled)
    try:
        pixels = _augmented(labelling, row, path_of(labelling, row))
    except FramewakeError:
        if not (views and clean):
            raise FramewakeError("No augmented steps of this file are stored, and the picture is not here.") from None
        pixels = []
    if views and clean:
        vectors = np.concatenate([clean.read("values"), views.read("values")[0]])
    else:
        vectors = np.stack(_encoded(labelling, pixels, Pooled(), "features"))
    return vectors, ["Original", *(f"Step {n}" for n in range(1, len(vectors)))], pixels


def _augmented(labelling: Labelling, row: int, path: Path) -> list[np.ndarray]:
    import torch

    from framewake.extract.augment import augment
    from framewake.extract.crops import decoded_size, framed
    from framewake.extract.schedules import schedule

    recipe, dataset = labelling.pair.setup.pooled.recipe, labelling.pair.resolved.dataset
    (side, squeeze), shape = decoded_size(recipe), recipe.backbone.shape
    pixels = decode_picture(path, ImageRequest(path, side, squeeze=squeeze, value_range=dataset.value_range)).pixels
    clean, whole = framed(pixels, recipe) / 255, torch.tensor(pixels).permute(0, 3, 1, 2) / 255
    steps = schedule(dataset.augment, 0, labelling.items[row].hash)
    images = [clean, *(augment(whole if step.crop_area else clean, step=step, shape=shape) for step in steps)]
    return list((255 * torch.cat(images)).round().byte().permute(0, 2, 3, 1).numpy())


def _stored(labelling: Labelling, row: int, kind: type) -> FeatureSet | None:
    """The file in the last store of this output or sampling that has it, as the need `values`."""
    pair, item = labelling.pair, labelling.items[row]
    for recipe in sorted(pair.stores, key=lambda recipe: -getattr(recipe.output, "cut", 0)):
        is_wanted = recipe == pair.setup.pooled.recipe if kind is Pooled else kind in map(type, vars(recipe).values())
        if is_wanted and (path := pair.stores[recipe].path).is_dir() and item.id in (store := FeatureStore(path)):
            need = FeatureRequest(recipe, {Pooled: "features", Tokens: "tokens", Augmented: "trajectories"}[kind])
            return FeatureSet(pair.resolved.name, [item], {"values": need}, {"values": store})
    return None


def _frame_numbers(data: FeatureSet) -> np.ndarray:
    if data.needs["values"].recipe.has_frame_rows:
        return data.timestamps(0, "values")["frame"]
    return np.asarray(data.stores["values"].read("frame", [row_key(data.items[0].hash, 0)])[0])


def _encoded(labelling: Labelling, pixels: list[np.ndarray], output: Output, array: str) -> list[np.ndarray]:
    pair = labelling.pair
    recipe: Recipe = replace(pair.setup.pooled.recipe, sampling=Stills(crop="whole"), output=output)
    batches = encoded_arrays(pair.data.backbone, FeatureRequest(recipe, array), pixels, pair.workspace.params.extract)
    return [batch[0] for batch in batches]


def _principal(vectors: np.ndarray, count: int) -> np.ndarray:
    """`(n, C)` → `(n, count)`."""
    left, spreads, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    return np.pad((left * spreads)[:, :count], ((0, 0), (0, max(count - len(spreads), 0))))
