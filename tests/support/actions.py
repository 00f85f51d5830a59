"""A synthetic action dataset made directly in token space, for tests of the few-shot methods.

A class is a scene and a direction: its clips drift along the scene's path forwards or backwards, so only frame order
separates the two classes of a scene.
"""

from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from typing import get_args

import numpy as np
import torch

from framewake.backbones.describe import describe
from framewake.backbones.load import load_backbone
from framewake.datasets.manifest import Item, Manifest
from framewake.files import HashCache, hash_value
from framewake.methods.base import PlanningContext
from framewake.methods.registry import dataset_params, experiments, main_variants
from framewake.methods.training import TrainingData, describe_run, load_model, train_runs
from framewake.methods.tsam.settings import RowName
from framewake.recipe import Recipe, Texts
from framewake.store import FeatureStore, Rows, StoreWriter, row_key, text_key
from framewake.store.runs import Run, save_run
from framewake.tasks.few_shot.clips import Clips as SplitClips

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


def action_params(views=1, entry=(), **tsam):
    clips = {"frames": FRAMES, "cached_blocks": 2, "storage": "fp16", "views": views}
    tsam = QUICK | {"side_steps": tsam.get("steps", QUICK["steps"]), "side_averaging": None} | tsam
    rows = {} if "methods" in tsam else {"methods": get_args(RowName)}
    return dataset_params(task="actions", clips=clips, tsam=tsam, **rows | dict(entry))


def action_data(folder, spec, *, seed=0, views=1):
    """Write the stores into `folder`. A class's text is its scene's mean feature, so it knows no direction."""
    info = describe(spec, None, HashCache(), folder)
    backbone, cut = load_backbone(spec, info), max(info.depth - 2, 0)
    planned, text_recipe = PlanningContext(action_params(views), info, []), Recipe(info, Texts())
    needs = {"features": planned.pooled, **planned.clip_tokens}
    generator, (tokens, width) = torch.Generator().manual_seed(seed), info.token_shapes[cut]
    time = torch.linspace(-1, 1, FRAMES)[:, None, None]
    items, texts = [], {}
    with ExitStack() as held:
        writers = {n: held.enter_context(StoreWriter(folder / r.recipe.store_name, r.recipe)) for n, r in needs.items()}
        for split, scene in ((split, scene) for split, count in SCENES.items() for scene in range(count)):
            place, path = torch.randn(2, width, generator=generator)
            for direction, number in product((1, -1), range(CLIPS)):
                label = f"{split} scene {scene} {'in' if direction > 0 else 'out'}"
                items.append(Item(f"{label}/{number}.mp4", hash_value([label, number]), label, split))
                for view in range(views if split == "train" else 1):
                    noise = torch.randn(FRAMES, tokens, width, generator=generator)
                    inputs = place + 0.6 * direction * time * path + 0.2 * noise
                    outputs = backbone.blocks(inputs, cut)
                    arrays = {"tokens": inputs, "outputs": outputs, "features": backbone.readout(outputs)}
                    times = {"frame": np.arange(FRAMES)[None], "time": np.arange(FRAMES)[None] / 25}
                    for name, values in arrays.items():
                        own = {needs[name].array: values[None].numpy()} | times
                        writers[name].add(Rows(row_key(items[-1].hash, view), own))
                texts[label] = backbone.readout(backbone.blocks(place.expand(1, tokens, -1), cut)).numpy()
    if info.has_text:
        with StoreWriter(folder / text_recipe.store_name, text_recipe) as writer:
            for label, features in texts.items():
                writer.add(Rows(text_key(label), {"features": features, "cut_tokens": np.zeros(1)}))
    recipes = [*(need.recipe for need in needs.values()), *[text_recipe] * info.has_text]
    stores = {recipe.key: FeatureStore(folder / recipe.store_name) for recipe in recipes}
    manifest = Manifest("actions", ".", tuple(sorted(items, key=lambda item: item.id)))
    descriptions = {label: [label] for label in texts}
    return TrainingData(
        "drifts",
        action_params(views),
        manifest,
        lambda recipe: stores.get(recipe.key),
        lambda: backbone,
        "cpu",
        descriptions,
    )


def setup_of(data, **settings):
    return PlanningContext.of(action_params(data.dataset.clips.views, **settings), data.backbone().info, data.manifest)


def variants_of(data, **settings):
    return main_variants(setup_of(data, **settings))


def experiment_of(data, name, **settings):
    return experiments()[name].variants(setup_of(data, **settings))


def design_of(data, method, **tsam):
    return variants_of(data, methods=(method,), **tsam)[0].settings


def needs_of(data):
    """All that the stores hold."""
    return variants_of(data, methods=("tsam_side",))[0].needs


def clips_of(data, split):
    return SplitClips(data.features(needs_of(data)).split(split), split)


def with_items(data, keep):
    return replace(data, manifest=replace(data.manifest, items=tuple(filter(keep, data.manifest.items))))


def train_variants(data, folder, variants):
    """Row -> its result."""
    return {row.name: result for row, result in train_runs(data, variants, lambda row: folder / row.name)}


def saved_runs(data, folder, variants):
    """Row -> its run on disk."""
    for row, result in train_runs(data, variants, lambda row: folder / row.name):
        about = {"dataset": data.name, "backbone": "tiny", "recipe": needs_of(data)["features"].recipe.to_json()}
        save_run(folder / row.name, result, about | describe_run(row, data.dataset))
    return {variant.name: Run(folder / variant.name) for variant in variants}


def loaded(data, run):
    return load_model(run, device="cpu", backbone=data.backbone)


def score_of(run, metric="1shot"):
    return next(score["value"] for score in run.record["scores"] if score["metric"] == metric)
