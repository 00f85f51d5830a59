"""Synthetic feature stores for SEQ, and a way to train on them."""

from pathlib import Path

import numpy as np

from framewake.datasets.manifest import Item, Manifest
from framewake.files import hash_value
from framewake.methods.base import PlanningContext
from framewake.methods.registry import dataset_params, experiments, main_variants
from framewake.methods.training import TrainingData, describe_run, load_model, train_runs
from framewake.recipe import BackboneInfo
from framewake.store import FeatureStore, Rows, StoreWriter, row_key
from framewake.store.editor import StoreEditor
from framewake.store.runs import Run, save_run

CHANNELS, SCHEDULES, STEPS, STRIDE = 12, 2, 5, 4
ROWS = {
    "images": ["baseline", "views", "trajectories", "seq"],
    "videos": ["baseline", "seq"],
    "anomaly": ["baseline", "trajectories", "seq", "seq_deviation"],
}
INFO = BackboneInfo(
    name="synthetic",
    weights="random",
    architecture="none",
    activation="gelu",
    size=32,
    resize=32,
    interpolation="bicubic",
    mean=(0, 0, 0),
    std=(1, 1, 1),
    channels=CHANNELS,
    token_shapes=(),
    has_text=False,
)


def params(task, **seq):
    quick = {"seeds": 2, "epochs": 3, "batch_size": 16, "learning_rates": [0.03, 0.01]}
    augment = {"schedules": SCHEDULES, "steps": STEPS}
    entry = {"task": task, "augment": augment, "clips": {"frames": STEPS}, "methods": ROWS[task]}
    return dataset_params(**entry, seq=quick | seq)


def setup(dataset, items=None):
    """By default with the items of `images` or `videos`."""
    items = items or (videos() if dataset.task == "anomaly" else images())
    return PlanningContext(dataset, INFO, [each for each in items if each.split != "test"])


def variants(task, items=None, **seq):
    """The main table's rows by name."""
    return {variant.name: variant for variant in main_variants(setup(params(task, **seq), items))}


def experiment(name, task, items=None, **seq):
    return experiments()[name].variants(setup(params(task, **seq), items))


def item(name, label, split, **fields):
    return Item(name, hash_value(name), label, split, **fields)


def images(counts=(("train", 6), ("val", 3), ("test", 5)), labels="abcd", subset=""):
    return [
        item(f"{subset}{split}/{label}{n}.png", label, split, subset=subset)
        for split, count in counts
        for label in labels
        for n in range(count)
    ]


def image_data(folder, items, noise=0.5):
    """Each class is a cloud round a centre of its own, which differs from subset to subset."""

    def rows(each):
        generator = _generator(each.hash)
        clean = 3 * _generator(each.label, each.subset).normal(size=CHANNELS) / CHANNELS**0.5 + 1
        clean += noise * generator.normal(size=CHANNELS)
        yield Rows(each.hash, {"features": clean[None].astype(np.float32)})
        for schedule in range(SCHEDULES if each.split == "train" else 0):
            drift = np.linspace(0, 1, STEPS)[:, None] * 0.3 * generator.normal(size=CHANNELS)
            trajectory = (clean + drift)[None].astype(np.float32)
            yield Rows(row_key(each.hash, schedule), {"trajectories": trajectory})

    return _data(folder, "images", items, rows)


def clip_data(folder, items, noise=0.5):
    """Clips of fixed classes, whose frames scatter round their class's centre."""

    def rows(each):
        centre = 3 * _generator(each.label).normal(size=CHANNELS) / CHANNELS**0.5 + 1
        features = centre + noise * _generator(each.hash).normal(size=(1, STEPS, CHANNELS))
        frame = np.arange(STEPS, dtype=np.int32)[None]
        arrays = {"features": features.astype(np.float32), "frame": frame, "time": frame / 25}
        yield Rows(row_key(each.hash, 0), arrays)

    return _data(folder, "videos", items, rows)


def videos(counts=(("train", 4), ("val", 2), ("test", 3)), frames=80, interval=(30, 61)):
    return [
        item(
            f"{split}/{label}{n}.mp4",
            label,
            split,
            frames=frames + n,
            scenario="shop" if n else "road",
            intervals=() if label == "normal" else (interval,),
        )
        for split, count in counts
        for label in ("normal", "fire", "theft")
        for n in range(count)
    ]


def video_data(folder, items, listed=None, noise=0.5):
    """Frames inside an item's intervals are shifted along one direction. `listed` replaces the manifest's items."""

    def rows(each):
        frame = np.arange(0, each.frames, STRIDE, dtype=np.int32)
        features = 1 + noise * _generator(each.hash).normal(size=(len(frame), CHANNELS))
        for first, last in each.intervals:
            features[(first <= frame + 1) & (frame + 1 <= last), :3] += 1
        yield Rows(each.hash, {"features": features.astype(np.float32), "frame": frame, "time": frame / 25})

    return _data(folder, "anomaly", items, rows, listed)


def train(data, chosen=None, **seq):
    """Results by row; or, for a list of variants, in its order."""
    rows = chosen or list(variants(data.dataset.task, data.manifest.items, **seq).values())
    results = dict(train_runs(data, rows, lambda row: Path()))  # SEQ writes no checkpoint
    return [results[row] for row in rows] if chosen else {row.name: results[row] for row in rows}


def features(data, split):
    """The pooled features of a split, in the order in which a task meets them."""
    return data.features({"features": setup(data.dataset).pooled}).split(split)


def saved(folder, variant, result, data):
    save_run(folder, result, {"dataset": data.name} | describe_run(variant, data.dataset))
    return Run(folder)


def loaded(run):
    return load_model(run, device="cpu", backbone=None)


def score(result, metric, part=""):
    [found] = [each for each in result.scores if (each.metric, each.part) == (metric, part)]
    return found


def _generator(*words):
    return np.random.default_rng(int(hash_value(words), 16))


def _data(folder, task, items, rows, listed=None):
    planned = setup(params(task))
    recipes = {False: planned.pooled.recipe} | ({True: planned.trajectories.recipe} if task == "images" else {})
    for are_views, recipe in recipes.items():
        with StoreWriter(folder / recipe.store_name, recipe) as writer:
            for piece in (piece for each in items for piece in rows(each)):
                if ("trajectories" in piece.arrays) == are_views:
                    writer.add(piece)
        ids = {each.id: each.hash for each in items if each.split == "train" or not are_views}
        StoreEditor(folder / recipe.store_name, recipe).record("ids", ids)
    manifest = Manifest(task, ".", tuple(sorted(listed or items, key=lambda each: each.id)))
    stores = {recipe: FeatureStore(folder / recipe.store_name) for recipe in recipes.values()}
    return TrainingData("toy", params(task), manifest, stores.get, backbone=None)
