"""Small stores of random values."""

import numpy as np

from framewake.methods.base import PlanningContext
from framewake.methods.registry import dataset_params, main_variants
from framewake.params import AugmentSettings
from framewake.recipe import AdapterTokens, Augmented, BackboneInfo, Clips, Recipe, Strided, Texts
from framewake.store import Rows, StoreWriter, row_key
from framewake.store.editor import StoreEditor

INFO = BackboneInfo(
    name="test",
    weights="random",
    architecture="test",
    activation="gelu",
    size=32,
    resize=32,
    interpolation="bicubic",
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    channels=6,
    token_shapes=((5, 8), (5, 8), (3, 4)),
    has_text=True,
)
TRAJECTORIES = Recipe(INFO, Augmented(AugmentSettings(steps=3)))
FRAMES = Recipe(INFO, Strided(4))
TOKENS = Recipe(INFO, Clips(2), AdapterTokens(1))
TEXT = Recipe(INFO, Texts())


def main_recipe(task, info=INFO, **entry):
    """The largest store of an entry that has no `methods`."""
    setup = PlanningContext(dataset_params(task=task, **entry), info, [])
    return main_variants(setup)[0].needs["features"].recipe if task == "actions" else setup.pooled.recipe


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def clip_rows(n, view=0):
    arrays = {
        "tokens": noise([n, view], 1, 2, 5, 8),
        "outputs": noise([n, view, 1], 1, 2, 3, 4),
        "features": noise([n, view, 2], 1, 2, 6),
        "frame": np.array([[1, 5]]),
        "time": np.array([[0.04, 0.2]]),
    }
    return Rows("clips", row_key(f"h{n}", view), arrays)


def video_rows(n, length, first=0, stop=None):
    frame = np.arange(length) * 4
    arrays = {"features": noise(n, length, 6), "frame": frame, "time": frame / 25}
    return Rows("frames", f"h{n}", {k: v[first:stop] for k, v in arrays.items()}, first, stop in (None, length))


def image_rows(n, schedules):
    yield Rows("clean", f"h{n}", {"clean": noise(n, 1, 6)})
    for k in range(schedules):
        yield Rows("trajectories", row_key(f"h{n}", k), {"trajectories": noise([n, k], 1, 3, 6)})


def write_store(path, recipe, rows, items=0):
    """Item n is named `f"{n:03}"` and has the content hash `f"h{n}"`."""
    with StoreWriter(path, recipe) as writer:
        for piece in rows:
            writer.add(piece)
    if items:
        StoreEditor(path, recipe).record("ids", {f"{n:03}": f"h{n}" for n in range(items)})
    return path
