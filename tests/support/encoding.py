"""Synthetic media, recipes and jobs for the tests of stage 1."""

import numpy as np
from PIL import Image

from framewake.extract.encode import encode
from framewake.params import ExtractSettings
from framewake.store import Job
from support.stores import main_recipe


def smooth_picture(seed, width=56, height=40):
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def image_job(folder, seed, **wanted):
    path = folder / f"{seed}.png"
    smooth_picture(seed, *((56, 40) if seed % 2 else (40, 61))).save(path)
    return Job(f"image{seed}", path, **wanted)


def video_job(folder, seed, frames, *, still=False, **wanted):
    """A folder of frames, which is lossless."""
    path = folder / f"video{seed}"
    path.mkdir()
    for frame in range(frames):
        smooth_picture([seed, 0 if still else frame]).save(path / f"{frame}.png")
    return Job(f"video{seed}", path, **wanted)


def broken_job(folder, name, **wanted):
    (folder / name).write_text("<html>Not found</html>")
    return Job(name, folder / name, **wanted)


def recipe_for(backbone, task, **sections):
    return main_recipe(task, backbone.info, **sections)


def encoded(backbone, recipe, jobs, advance=lambda frames: None, **settings):
    settings = ExtractSettings(**{"device": "cpu", "precision": "fp32"} | settings)
    return [rows for _, rows in encode(backbone, {recipe: jobs}, settings, advance=advance)]


def assert_same_rows(first, second, tolerance=1e-4):
    assert [(rows.table, rows.key, rows.first) for rows in first] == [(r.table, r.key, r.first) for r in second]
    for one, other in zip(first, second, strict=True):
        for name, array in one.arrays.items():
            np.testing.assert_allclose(array, other.arrays[name], atol=tolerance)
