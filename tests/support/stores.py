"""Small stores of random values."""

import numpy as np

from framewake.methods.base import PlanningContext
from framewake.methods.registry import dataset_params
from framewake.params import AugmentSettings
from framewake.recipe import Augmented, BackboneInfo, Clips, Recipe, Stills, Strided, Texts, Tokens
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
IMAGES = Recipe(INFO, Stills())
TRAJECTORIES = Recipe(INFO, Augmented(AugmentSettings(steps=3)))
FRAMES = Recipe(INFO, Strided(4))
TOKENS = Recipe(INFO, Clips(2), Tokens(1))
TEXT = Recipe(INFO, Texts())


def recipes_of(task, info=INFO, **entry):
    """The pooled features' recipe, and then those of an image's trajectories or of a clip's tokens."""
    setup = PlanningContext(dataset_params(task=task, **entry), info, [])
    more = [setup.trajectories] if task == "images" else setup.clip_tokens.values() if task == "actions" else []
    return [need.recipe for need in (setup.pooled, *more)]


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def clip_rows(n, view=0):
    arrays = {
        "tokens": noise([n, view], 1, 2, 5, 8),
        "frame": np.array([[1, 5]]),
        "time": np.array([[0.04, 0.2]]),
    }
    return Rows(row_key(f"h{n}", view), arrays)


def video_rows(n, length, first=0, stop=None):
    frame = np.arange(length) * 4
    arrays = {"features": noise(n, length, 6), "frame": frame, "time": frame / 25}
    return Rows(f"h{n}", {k: v[first:stop] for k, v in arrays.items()}, first, stop in (None, length))


def image_row(n):
    return Rows(f"h{n}", {"features": noise(n, 1, 6)})


def view_rows(n, schedules):
    for k in range(schedules):
        yield Rows(row_key(f"h{n}", k), {"trajectories": noise([n, k], 1, 3, 6)})


def write_store(path, recipe, rows, items=0):
    """Item n is named `f"{n:03}"` and has the content hash `f"h{n}"`."""
    with StoreWriter(path, recipe) as writer:
        for piece in rows:
            writer.add(piece)
    if items:
        StoreEditor(path, recipe).record("ids", {f"{n:03}": f"h{n}" for n in range(items)})
    return path
