"""Saved runs with made-up predictions, in the shapes that SEQ and TSAM save them."""

import io
from uuid import uuid4

import numpy as np
from PIL import Image

from framewake.datasets.manifest import Item, Manifest
from framewake.intervals import mean_replicates
from framewake.report.table_runs import TableRun
from framewake.store.runs import Run, RunResult, Score, save_run

BACKBONE = "hf:facebook/dinov2-small"
CLIP = "open_clip:ViT-B-16-quickgelu/openai"


def manifest(task, labels=("a", "b"), per_class=2, root="photos", **fields):
    items = [
        Item(f"{split}/{label}/{n}.jpg", f"{split}{k}-{n}", label, split)
        for split in ("test", "train")
        for k, label in enumerate(labels)
        for n in range(per_class)
    ]
    return Manifest(task, root, tuple(items), **fields)


def mean_score(metric, right, **fields):
    """The score of `(seeds, units)` outcomes between 0 and 1."""
    right = np.atleast_2d(right)
    return Score(metric, 100 * right.mean(), *right.shape, 100 * mean_replicates(right), **fields)


def entry(folder, data, method, result, *, dataset="pets", backbone=BACKBONE, tags=None, runs="main", **about):
    """Save a run. `about` takes `settings`, the row's `model`, and the backbone's `size` and `weights`."""
    path = folder / "runs" / runs / dataset / f"{method}-{uuid4().hex[:8]}"
    record = {
        "task": data.task,
        "medium": data.medium,
        "method": method,
        "model": about.pop("model", method),
        "data": {"protocol": {"n_way": 5, "shots": [1, 5]}},
        "settings": about.pop("settings", {"epochs": 30}),
        "recipe": {"backbone": {"name": backbone, "size": 224, "weights": "0123abcd"} | about},
        "versions": {"torch": "2.9.1"},
    }
    save_run(path, result if isinstance(result, RunResult) else RunResult(result), record)
    return TableRun(dataset, backbone, Run(path), data, tags or {})


def _curves(generator, steps):
    decay = np.exp(-np.arange(steps) * generator.uniform(3, 9) / steps)
    return {
        "loss": list(enumerate((2 * decay + 0.2 * generator.random(steps)).tolist(), 1)),
        "validation": list(enumerate((92 - 50 * decay).tolist(), 1)),
    }


def _test_arrays(data):
    items, classes = data.split("test"), data.classes()
    label = np.array([classes.index(item.label) for item in items])
    return {"id": np.array([item.id for item in items]), "classes": np.array(classes), "label": label}


def image_result(data, accuracy, seed=0):
    arrays, generator = _test_arrays(data), np.random.default_rng(seed)
    label = arrays["label"]
    right = np.random.default_rng(0).random(len(label)) + generator.normal(0, 0.02, (3, len(label))) < accuracy
    arrays["predicted"] = np.where(right, label, (label + 1) % len(arrays["classes"]))
    arrays["probability"] = generator.uniform(0.4, 1, right.shape)
    return RunResult([mean_score("accuracy", right)], 100 * accuracy, {}, _curves(generator, 30), {}, arrays)


def action_result(data, accuracy, seed=0):
    arrays, generator = _test_arrays(data), np.random.default_rng(seed)
    label = arrays["label"]
    arrays |= {"asked": np.full(len(label), 50), "right": generator.binomial(50, accuracy, len(label))}
    arrays["confused_with"] = np.where(arrays["right"] < 50, (label + 1) % len(arrays["classes"]), -1)
    one, five, backwards = (generator.binomial(5, p, 200) / 5 for p in (accuracy, accuracy**0.5, accuracy / 2))
    scores = [
        mean_score("1shot", one),
        mean_score("5shot", five),
        mean_score("1shot_reversed_queries", backwards, headline=False),
        mean_score("1shot_reversed_both", one, headline=False),
    ]
    return RunResult(scores, 100 * accuracy, {}, _curves(generator, 600), {}, arrays)


def anomaly_result(data, level, seed=0):
    items, generator = data.split("test"), np.random.default_rng(seed)
    truth = np.concatenate([(np.arange(60) // 20 == 1) & (item.label != "normal") for item in items])
    arrays = {
        "id": np.array([item.id for item in items]),
        "label": np.array([item.label for item in items]),
        "offsets": 60 * np.arange(len(items) + 1),
        "score": 0.3 * truth + np.repeat(generator.uniform(0, 0.7, len(truth) // 5), 5),
        "truth": truth,
    }

    def made_up(metric, **fields):
        return mean_score(metric, generator.random(12) * (1 - level) + level, **fields)

    parts = [f"type:{label}" for label in data.classes() if label != "normal"] + ["scenario:shop"]
    scores = [made_up(metric) for metric in ("auc", "ap", "auc_abnormal")]
    scores += [made_up(metric, part=part, headline=False) for part in parts for metric in ("auc", "ap")]
    scores += [Score("auc", None, 1, 2, note="undefined with no anomaly", part="scenario:park", headline=False)]
    scores += [made_up("delay_frames", headline=False, note="at the threshold 0.5")]
    return RunResult(scores, 100 * level, {"supervision": "frames"}, _curves(generator, 20), {}, arrays)


def every_task(folder, labels):
    """Entries of an image set with these labels, and of the two synthetic demo sets."""
    images = manifest("images", labels, 4, skipped={f"train/{labels[0]}/broken.jpg": "the file is empty"})
    videos = manifest("anomaly", ("normal", "walker", "vehicle"), 3, "data/demo/intruders")
    clips = manifest("actions", ("cat in", "cat out", "moon in", "moon out", "tree in"), 3, "data/demo/zooms")
    levels = {
        ("pets", image_result): (images, {"baseline": 0.8, "views": 0.895, "trajectories": 0.9, "seq": 0.901}),
        ("intruders", anomaly_result): (videos, {"baseline": 0.5, "trajectories": 0.6, "seq": 0.65}),
        ("zooms", action_result): (clips, {"frozen": 0.6, "otam": 0.9, "tsam": 0.8, "tsam_side": 0.95}),
    }
    entries = [
        entry(folder, data, method, result(data, level, seed), dataset=dataset)
        for (dataset, result), (data, methods) in levels.items()
        for seed, (method, level) in enumerate(methods.items())
    ]
    empty = [Score(metric, None, 0, 0, note="the backbone has no text tower") for metric in ("1shot", "5shot")]
    return [*entries, entry(folder, clips, "zero_shot", empty, dataset="zooms")]


def thumbnail(_dataset, item_id, _side, _sighting):
    jpeg = io.BytesIO()
    Image.new("RGB", (160, 120), (sum(item_id.encode()) % 256, 140, 180)).save(jpeg, "JPEG")
    return jpeg.getvalue()
