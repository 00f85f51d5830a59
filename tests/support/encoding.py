"""Synthetic media, recipes and jobs for the tests of stage 1."""

from dataclasses import replace

import numpy as np
from PIL import Image

from framewake.extract.encode import encode
from framewake.params import ExtractSettings
from framewake.recipe import Augmented, Stills, Tokens
from framewake.store import Job, Skipped
from support.stores import recipes_of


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
    """The recipes of a task, with the centre crop that the libraries' own preprocessing takes."""
    return recipes_of(task, backbone.info, crop="centre", **sections)


def encoded(backbone, recipes, jobs, advance=lambda frames: None, **settings):
    """Each file's rows. A clip's rows in its three stores are joined, with the last block's tokens as `outputs`."""

    def own(recipe, job):
        if isinstance(recipe.sampling, Stills):
            return [replace(job, views=())] * job.clean
        return [replace(job, clean=False)] * bool(job.views) if isinstance(recipe.sampling, Augmented) else [job]

    settings = ExtractSettings(**{"device": "cpu", "precision": "fp32"} | settings)
    by_recipe = {recipe: [part for job in jobs for part in own(recipe, job)] for recipe in recipes}
    order, found = [job.hash for job in jobs], {}
    for recipe, rows in encode(backbone, by_recipe, settings, advance=advance):
        if isinstance(rows, Skipped):
            found[rows.hash, 0] = rows
            continue
        if recipe.output == Tokens(backbone.info.depth):
            rows.arrays["outputs"] = rows.arrays.pop("tokens")
        found.setdefault((rows.key, rows.first), rows).arrays.update(rows.arrays)
    places = [order.index(key.partition("/")[0]) for key, _ in found]
    if len(by_recipe[recipes[0]]) == len(jobs):  # else a file that only has views comes after the others
        assert places == sorted(places)
    return [rows for _, rows in sorted(zip(places, found.values(), strict=True), key=lambda pair: pair[0])]


def assert_same_rows(first, second, tolerance=1e-4):
    assert [(set(r.arrays), r.key, r.first) for r in first] == [(set(r.arrays), r.key, r.first) for r in second]
    for one, other in zip(first, second, strict=True):
        for name, array in one.arrays.items():
            np.testing.assert_allclose(array, other.arrays[name], atol=tolerance)
