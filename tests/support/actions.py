"""A synthetic action dataset made directly in token space, for tests of TSAM.

A class is a scene and a direction: its clips drift along the scene's path forwards or backwards, so only frame order
separates the two classes of a scene.
"""

from itertools import product

import numpy as np
import torch

from framewake.backbones.describe import describe
from framewake.backbones.load import load_backbone
from framewake.datasets.manifest import Item, Manifest
from framewake.files import HashCache, hash_value
from framewake.params import DatasetParams
from framewake.recipe import Recipe, media_recipe
from framewake.store import FeatureStore, Rows, StoreWriter, row_key, text_key
from framewake.store.runs import Run, save_run
from framewake.store.training import PendingRun, TrainingData
from framewake.methods.tsam.design import Design
from framewake.methods.tsam.train import train_runs
from framewake.methods.tsam.spec import main_variants

FRAMES, CLIPS = 4, 5
SCENES = {"train": 4, "val": 2, "test": 2}
QUICK = {
    "n_way": 3,
    "shots": (1, 2),
    "episodes": 200,
    "validation_episodes": 200,
    "steps": 16,
    "validate_every": 8,
    "learning_rate": 5e-3,
}


def action_params(**tsam):
    clips = {"frames": FRAMES, "cached_blocks": 2, "storage": "fp16"}
    return DatasetParams.model_validate({"task": "actions", "clips": clips, "tsam": QUICK | tsam})


def action_data(folder, spec, *, seed=0, views=1):
    """Write the stores into `folder`. A class's text is its scene's mean feature, so it knows no direction."""
    info = describe(spec, None, HashCache(), folder)
    backbone, recipe, text_recipe = (
        load_backbone(spec, info),
        media_recipe(action_params(), info),
        Recipe(kind="text", backbone=info),
    )
    generator, (tokens, width) = torch.Generator().manual_seed(seed), info.token_shapes[recipe.cut]
    time = torch.linspace(-1, 1, FRAMES)[:, None, None]
    items, texts = [], {}
    with StoreWriter(folder / recipe.store_name, recipe) as writer:
        for split, scene in ((split, scene) for split, count in SCENES.items() for scene in range(count)):
            place, path = torch.randn(2, width, generator=generator)
            for direction, number in product((1, -1), range(CLIPS)):
                label = f"{split} scene {scene} {'in' if direction > 0 else 'out'}"
                items.append(Item(f"{label}/{number}.mp4", hash_value([label, number]), label, split))
                for view in range(views if split == "train" else 1):
                    noise = torch.randn(FRAMES, tokens, width, generator=generator)
                    inputs = place + 0.6 * direction * time * path + 0.2 * noise
                    outputs = backbone.blocks(inputs, recipe.cut)
                    arrays = {"tokens": inputs, "outputs": outputs, "features": backbone.readout(outputs)}
                    arrays = {name: value[None].numpy() for name, value in arrays.items()}
                    arrays |= {"frame": np.arange(FRAMES)[None], "time": np.arange(FRAMES)[None] / 25}
                    writer.add(Rows("clips", row_key(items[-1].hash, view), arrays))
                texts[label] = backbone.readout(backbone.blocks(place.expand(1, tokens, -1), recipe.cut)).numpy()
    text = None
    if info.has_text:
        with StoreWriter(folder / text_recipe.store_name, text_recipe) as writer:
            for label, features in texts.items():
                writer.add(Rows("texts", text_key(label), {"features": features, "cut_tokens": np.zeros(1)}))
        text = FeatureStore(folder / text_recipe.store_name)
    manifest = Manifest("actions", ".", tuple(sorted(items, key=lambda item: item.id)))
    store, descriptions = FeatureStore(folder / recipe.store_name), {label: [label] for label in texts}
    return TrainingData("drifts", manifest, store, views, spec, "cpu", text, descriptions)


def variants_of(data, **tsam):
    return main_variants(action_params(**tsam), data.store.recipe.backbone)


def design_of(data, method, **tsam):
    return Design(**variants_of(data, methods=(method,), **tsam)[0].settings)


def train_variants(data, folder, variants):
    """method -> its result."""
    pending = [PendingRun(variant, folder / variant.method / "checkpoint") for variant in variants]
    return {run.variant.method: result for run, result in train_runs(data, pending)}


def saved_runs(data, folder, variants):
    """method -> its run on disk."""
    results = train_variants(data, folder, variants)
    for variant in variants:
        about = {"dataset": data.name, "method": variant.method, "settings": variant.settings}
        about |= {"backbone": "tiny", "recipe": data.store.recipe.model_dump(mode="json")}
        save_run(folder / variant.method, results[variant.method], about)
    return {method: Run(folder / method) for method in results}


def score_of(run, metric="1shot"):
    return next(score["value"] for score in run.record["scores"] if score["metric"] == metric)
