"""The ensemble learns from augmented views, through SEQ's head."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from framewake.methods.registry import main_variants
from framewake.methods.training import train_runs
from support.seq import features, image_data, images, loaded, params, saved, setup


def rows_of(task, items):
    dataset = params(task, epochs=10).model_copy(update={"methods": ("seq", "logistic", "ensemble")})
    return main_variants(setup(dataset, items))


def runs_of(folder, items):
    data = image_data(folder, items, noise=1.0)
    trained = train_runs(data, rows_of("images", items), lambda row: folder / row.name)
    return data, {row.name: saved(folder / row.name, row, result, data) for row, result in trained}


def test_a_saved_ensemble_adds_the_logits_of_a_refitted_seq_head(tmp_path):
    data, runs = runs_of(tmp_path, images())
    shares, weights = runs["ensemble"].record["chosen"]["shares"], runs["ensemble"].saved().weights
    assert set(shares) == {"seq", "logistic"}
    assert not np.allclose(weights["seq/weight"][0], runs["seq"].saved().weights["weight"][0])

    vectors = features(data, "test").vectors()
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    logits = shares["seq"] * (unit @ weights["seq/weight"][0].T + weights["seq/bias"][0])
    logits += shares["logistic"] * (unit @ weights["logistic/weight"].T + weights["logistic/bias"])
    found = loaded(runs["ensemble"]).pick(None).predict({"features": vectors})[0]
    np.testing.assert_allclose(found, softmax(logits, axis=1), atol=1e-5)


@pytest.mark.parametrize(
    "items",
    [
        pytest.param([each for each in images() if each.split != "val"], id="no validation data"),
        pytest.param(
            images((("train", 30), ("val", 3), ("test", 2)), "abc") + images((("train", 2), ("val", 3)), "d"),
            id="a rare class",
        ),
    ],
)
def test_seq_stays_out_where_it_could_mislead(tmp_path, items):
    _, runs = runs_of(tmp_path, items)
    assert list(runs["ensemble"].record["chosen"]["shares"]) == ["logistic"]


def test_clips_have_no_views_to_add():
    clips = [replace(each, frames=20) for each in images()]
    assert [member.name for member in rows_of("videos", clips)[-1].members] == ["logistic"]
