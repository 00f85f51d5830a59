"""Files of format version 1, made from synthetic media with a tiny random model. Never regenerate them."""

from pathlib import Path

import numpy as np
import pytest

from framewake import open_store
from framewake.methods.training import load_model
from framewake.migrate.runs import open_run
from framewake.steps.verify import checksum_faults
from framewake.tasks.anomaly.answers import every_frame
from framewake.tasks.few_shot.answers import Examples, embed

FILES = Path(__file__).with_name("v1")
EXPECTED = np.load(FILES / "expected.npz")


def model(run):
    return load_model(run, device="cpu", backbone=None)


def store(kind):
    return open_store(next(FILES.glob(f"{kind}-*.zarr")))


@pytest.mark.parametrize("kind", ["trajectories", "frames", "tokens", "text"])
def test_a_store_opens_whole(kind):
    opened = store(kind)
    assert checksum_faults(opened.path) == []
    assert opened.recipe.store_name == opened.path.name
    assert opened.ids == EXPECTED[f"{kind}/ids"].tolist()
    arrays = opened.to_xarray()
    assert {f"{kind}/{name}" for name in (*arrays, "ids")} == {name for name in EXPECTED if name.startswith(f"{kind}/")}
    for name, values in arrays.items():
        np.testing.assert_allclose(values.values[:3], EXPECTED[f"{kind}/{name}"], atol=1e-6)


def test_an_image_head_gives_its_saved_predictions():
    run, images = open_run(FILES / "seq"), store("trajectories")
    features = np.stack([images[item_id]["clean"] for item_id in run.prediction("id")])
    probabilities = model(run).pick(None).predict({"features": features})[0]
    np.testing.assert_array_equal(probabilities.argmax(1), run.prediction("predicted")[0])
    np.testing.assert_allclose(probabilities.max(1), run.prediction("probability")[0], atol=1e-5)
    assert run.needs["features"].recipe.backbone == images.recipe.backbone
    assert run.replicates(0).shape == (1000,)


def test_an_anomaly_head_gives_its_saved_scores():
    run = open_run(FILES / "seq_deviation")
    videos = [store("frames")[item_id] for item_id in run.prediction("id")]
    scores = [every_frame(model(run).predict([v]).mean(axis=0), v["frame"], 20) for v in videos]
    np.testing.assert_allclose(np.concatenate(scores), run.prediction("score"), atol=1e-5)


def test_a_side_adapter_gives_what_it_gave():
    """Its weights are random, so that every part of it shows in the result."""
    clips = [store("tokens")[item_id] for item_id in store("tokens").ids[:3]]
    side = model(open_run(FILES / "tsam_side"))
    predictor = Examples(side, ["a", "b"], np.concatenate([embed(side, clip) for clip in clips[:2]]))
    np.testing.assert_allclose(predictor.probabilities(clips[2]), EXPECTED["tsam_side"], atol=1e-4)
