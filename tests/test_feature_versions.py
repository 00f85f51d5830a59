"""A recipe gives the features that were recorded for its algorithm version, or else old stores would serve wrong ones.

If this fails, make `Recipe._current_algorithm` higher for the recipes that changed. Then record the new versions with
`RECORD_FEATURES=1 pytest tests/test_feature_versions.py`, which never replaces what is recorded.
"""

import json
import os
from functools import cache
from pathlib import Path
from typing import get_args
from zlib import crc32

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from framewake.backbones.load import load_backbone, load_text_tower
from framewake.extract.encode import encode
from framewake.extract.text import encode_texts
from framewake.params import AugmentSettings, Crop, ExtractSettings
from framewake.recipe import (
    Augmented,
    BlockSummaries,
    Clips,
    Output,
    Pooled,
    Recipe,
    Sampling,
    Spaced,
    Speeds,
    Stills,
    Strided,
    Texts,
    Tokens,
)
from framewake.store.jobs import job_for
from framewake.store.quantise import to_stored
from support.media import write_image
from support.models import tiny_dinov2, tiny_siglip
from support.pieces import described

RECORDED = Path(__file__).with_name("feature_versions.json")
CASES = {
    "stills": (Stills(), Pooled()),
    "stills, whole": (Stills(crop="whole"), Pooled()),
    "stills, value range": (Stills(value_range=(1000, 3000)), Pooled()),
    "tokens": (Stills(), Tokens(2)),
    "tokens, fp16": (Stills(), Tokens(4, "fp16")),
    "block summaries": (Stills(), BlockSummaries(2)),
    "the paper's augmentation": (Augmented(AugmentSettings(kind="paper", steps=3)), Pooled()),
    "the authors' augmentation": (Augmented(AugmentSettings(kind="authors_code", steps=3)), Pooled()),
    "strided": (Strided(2), Pooled()),
    "speeds": (Strided(2), Speeds()),
    "spaced": (Spaced(3), Pooled()),
    "clips": (Clips(3, flip=True), Pooled()),
    "clips, motion": (Clips(3, crop="motion"), Tokens(3)),
    "clips, focus": (Clips(3, crop="focus"), Pooled()),
    "texts": (Texts(), Pooled()),
}


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    """`features(recipe's parts)` gives the recipe, and 32 random projections of all that it stores of a synthetic file.

    The weights and pixels come from NumPy's legacy generator, whose numbers never change.
    """
    folder, generator = tmp_path_factory.mktemp("versions"), np.random.RandomState(0)
    scene, block = (np.kron(generator.randint(0, 256, (*shape, 3)), np.ones((4, 4, 1))) for shape in [(12, 18), (4, 4)])
    for frame in range(6):
        pixels = scene.astype(np.uint8)
        pixels[10:26, 20 + 2 * frame : 36 + 2 * frame] = block
        write_image(folder / "video" / f"{frame}.png", pixels)
    write_image(folder / "deep.png", (scene[..., 0] * 16).astype(np.uint16))

    @cache
    def model(build):
        spec = build(folder / build.__name__)
        weights = load_file(file := folder / build.__name__ / "model.safetensors")
        for name, values in weights.items():
            noise = np.random.RandomState(crc32(name.encode())).normal(0, 0.1, values.shape)
            weights[name] = np.asarray(noise + (("norm" in name and "weight" in name) or "lambda" in name), np.float32)
        save_file(weights, file)
        return spec, described(spec)

    def projected(sampling, output, build=tiny_siglip, int8=None):
        spec, info = model(build)
        recipe = Recipe(info.model_copy(update={"int8": int8}), sampling, output)
        if recipe.is_text:
            found = encode_texts(load_text_tower(spec, info), ["a photo of a cat."])
        else:
            still = "deep.png" if sampling.value_range else "video/0.png"
            path = folder / (still if isinstance(sampling, Stills | Augmented) else "video")
            jobs = {recipe: [job_for(recipe, "0" * 32, path, views=4, length=6)]}
            settings = ExtractSettings(device="cpu", precision="fp32")
            found = (rows for _, rows in encode(load_backbone(spec, recipe.backbone), jobs, settings))
        stored = [to_stored(recipe, rows) for rows in sorted(found, key=lambda rows: (rows.key, rows.first))]
        arrays = [np.concatenate([each[name] for each in stored]).astype(float).ravel() for name in sorted(stored[0])]
        values = np.concatenate([array / (np.linalg.norm(array) or 1) for array in arrays])
        return recipe, np.random.RandomState(0).normal(size=(32, len(values))) @ values

    return projected


def distance(name, recipe, values):
    """From the recorded features, as a share of their size."""
    recorded, key = json.loads(RECORDED.read_text()), f"{name}: version {recipe.algorithm}"
    if key not in recorded and os.environ.get("RECORD_FEATURES"):
        recorded[key] = values.round(6).tolist()
        lines = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in sorted(recorded.items()))
        RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert key in recorded, __doc__
    return np.linalg.norm(values - recorded[key]) / np.linalg.norm(values)


def test_the_cases_hold_every_sampling_output_and_crop():
    assert {type(part) for case in CASES.values() for part in case} == {*get_args(Sampling), *get_args(Output)}
    assert {sampling.crop or "centre" for sampling, _ in CASES.values()} == set(get_args(Crop))


@pytest.mark.parametrize("name", CASES)
def test_features_change_only_with_their_version(features, name):
    assert distance(name, *features(*CASES[name])) < 1e-3, __doc__


@pytest.mark.parametrize("build", [tiny_dinov2, tiny_siglip])
def test_int8_rounds_as_it_did(features, build, monkeypatch):
    """Another CPU rounds a few values the other way. Another scheme differs by about as much as from fp32."""
    monkeypatch.setattr("framewake.backbones.int8.pick_precision", lambda *_: "fp32")
    (plain, exact), (recipe, rounded) = (features(Strided(1), Pooled(), build, int8) for int8 in (None, True))
    assert distance(build.__name__, plain, exact) < 1e-3, __doc__
    rounding = np.linalg.norm(rounded - exact) / np.linalg.norm(exact)
    assert distance(f"{build.__name__}, int8", recipe, rounded) < rounding / 2, __doc__
