"""A synthetic action dataset made directly in token space, for tests of the few-shot methods.

A class is a scene and a direction: its clips drift along the scene's path forwards or backwards, so only frame order
separates the two classes of a scene.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import torch

from framewake.backbones.describe import describe
from framewake.backbones.load import load_backbone
from framewake.datasets.manifest import Item, Manifest
from framewake.files import HashCache, hash_value
from framewake.methods.base import PlanningContext
from framewake.methods.registry import dataset_params, experiments, main_variants
from framewake.methods.training import PendingRun, TrainingData, describe_run, load_model, train_runs
from framewake.recipe import AdapterTokens, Clips, Recipe, Texts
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
    return dataset_params(task="actions", clips=clips, tsam=QUICK | tsam, **dict(entry))


def action_data(folder, spec, *, seed=0, views=1):
    """Write the stores into `folder`. A class's text is its scene's mean feature, so it knows no direction."""
    info = describe(spec, None, HashCache(), folder)
    backbone, cut = load_backbone(spec, info), max(info.depth - 2, 0)
    recipe, text_recipe = Recipe(info, Clips(FRAMES), AdapterTokens(cut, "fp16")), Recipe(info, Texts())
    generator, (tokens, width) = torch.Generator().manual_seed(seed), info.token_shapes[cut]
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
                    outputs = backbone.blocks(inputs, cut)
                    arrays = {"tokens": inputs, "outputs": outputs, "features": backbone.readout(outputs)}
                    arrays = {name: value[None].numpy() for name, value in arrays.items()}
                    arrays |= {"frame": np.arange(FRAMES)[None], "time": np.arange(FRAMES)[None] / 25}
                    writer.add(Rows("clips", row_key(items[-1].hash, view), arrays))
                texts[label] = backbone.readout(backbone.blocks(place.expand(1, tokens, -1), cut)).numpy()
    if info.has_text:
        with StoreWriter(folder / text_recipe.store_name, text_recipe) as writer:
            for label, features in texts.items():
                writer.add(Rows("texts", text_key(label), {"features": features, "cut_tokens": np.zeros(1)}))
    names = [each.store_name for each in (recipe, text_recipe)[: 1 + info.has_text]]
    stores = {name: FeatureStore(folder / name) for name in names}

    def locate(need):
        need = need.served_by(recipe) or need
        return need, stores[need.recipe.store_name]

    manifest = Manifest("actions", ".", tuple(sorted(items, key=lambda item: item.id)))
    descriptions = {label: [label] for label in texts}
    return TrainingData("drifts", action_params(views), manifest, locate, lambda: backbone, "cpu", descriptions)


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
    return {run.variant.name: result for run, result in train_runs(data, _pending(folder, variants))}


def saved_runs(data, folder, variants):
    """Row -> its run on disk."""
    for run, result in train_runs(data, _pending(folder, variants)):
        about = {"dataset": data.name, "backbone": "tiny", "recipe": needs_of(data)["features"].recipe.to_json()}
        save_run(run.folder, result, about | describe_run(run.variant, data.dataset))
    return {variant.name: Run(folder / variant.name) for variant in variants}


def _pending(folder, variants):
    return [PendingRun(each, folder / each.name, [folder / row.name for row in each.members]) for each in variants]


def loaded(data, run):
    return load_model(run, device="cpu", backbone=data.backbone)


def score_of(run, metric="1shot"):
    return next(score["value"] for score in run.record["scores"] if score["metric"] == metric)
