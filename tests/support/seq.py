"""Synthetic feature stores for SEQ, and a way to train on them."""

import numpy as np

from framewake.datasets.manifest import Item, Manifest
from framewake.files import hash_value
from framewake.params import DatasetParams
from framewake.recipe import BackboneInfo, media_recipe
from framewake.methods.seq.train import train_runs
from framewake.methods.seq.spec import main_variants
from framewake.store import FeatureStore, Rows, StoreWriter, row_key
from framewake.store.runs import Run, save_run
from framewake.store.training import PendingRun, TrainingData

CHANNELS, SCHEDULES, STEPS, STRIDE = 12, 2, 5, 4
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
    return DatasetParams(task=task, augment={"schedules": SCHEDULES, "steps": STEPS}, seq=quick | seq)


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
        yield Rows("clean", each.hash, {"clean": clean[None].astype(np.float32)})
        for schedule in range(SCHEDULES if each.split == "train" else 0):
            drift = np.linspace(0, 1, STEPS)[:, None] * 0.3 * generator.normal(size=CHANNELS)
            trajectory = (clean + drift)[None].astype(np.float32)
            yield Rows("trajectories", row_key(each.hash, schedule), {"trajectories": trajectory})

    return _data(folder, "images", items, rows)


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
        yield Rows("frames", each.hash, {"features": features.astype(np.float32), "frame": frame, "time": frame / 25})

    return _data(folder, "anomaly", items, rows, listed)


def train(data, variants=None, **seq):
    """Results by method; or, for a list of variants, in its order."""
    chosen = main_variants(params(data.manifest.task, **seq), INFO) if variants is None else variants
    pending = [PendingRun(variant, data.store.path.parent / str(n)) for n, variant in enumerate(chosen)]
    results = {run.checkpoint: result for run, result in train_runs(data, pending)}
    ordered = [results[run.checkpoint] for run in pending]
    return ordered if variants else {variant.method: result for variant, result in zip(chosen, ordered, strict=True)}


def saved(folder, variant, result):
    save_run(folder, result, {"dataset": "toy", "method": variant.method, "settings": variant.settings})
    return Run(folder)


def score(result, metric, part=""):
    [found] = [each for each in result.scores if (each.metric, each.part) == (metric, part)]
    return found


def _generator(*words):
    return np.random.default_rng(int(hash_value(words), 16))


def _data(folder, task, items, rows, listed=None):
    recipe = media_recipe(params(task), INFO)
    with StoreWriter(folder / recipe.store_name, recipe) as writer:
        for each in items:
            for piece in rows(each):
                writer.add(piece)
    manifest = Manifest(task, ".", tuple(sorted(listed or items, key=lambda each: each.id)))
    return TrainingData("toy", manifest, FeatureStore(folder / recipe.store_name), SCHEDULES, "synthetic", "cpu")
