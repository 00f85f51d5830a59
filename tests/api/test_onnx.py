import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

from framewake import FramewakeError, read_image
from framewake.api import onnx_file
from framewake.api.onnx_preprocessing import preprocessing
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.extract.crops import decoded_size, framed
from framewake.media.in_memory import decode_picture
from framewake.media.requests import ImageRequest
from framewake.methods.registry import methods_for
from framewake.plan.workspace import Workspace
from framewake.recipe import Recipe, Stills
from support.stores import INFO

_BY_MODEL = {method.model: name for name, method in methods_for("images").items() if name != "estimator"}
CASES = [("images", name) for name in _BY_MODEL.values()]
CASES += [("anomalous_stills", name) for name in ("baseline", "nearest", "patches", "combined")]


@pytest.mark.parametrize(("kind", "method"), CASES)
def test_the_file_answers_as_the_predictor_does(trained, tmp_path, kind, method):
    run = chosen_run(Workspace(trained(kind)), "d", method)
    onnx_file.export_onnx(run, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    about, files = session.get_modelmeta().custom_metadata_map, sorted(trained(kind).glob("media/**/9.png"))
    assert str(trained(kind).parent).encode() not in (tmp_path / "model.onnx").read_bytes()
    for file, answer in zip(files, Predictor(run).predict(files, top_k=3), strict=True):
        [output] = session.run(None, {"pixels": read_image(file)})
        if kind == "images":
            expected = {row["label"]: row["probability"] for row in answer.rows}
            assert dict(zip(json.loads(about["classes"]), output, strict=True)) == pytest.approx(expected, abs=0.03)
        else:
            assert output == pytest.approx(answer.rows[0]["score"], rel=0.05, abs=0.01)
            assert float(about["threshold"]) == run.run.record["chosen"]["threshold"]


@pytest.mark.parametrize("crop", ["centre", "whole"])
@pytest.mark.parametrize("interpolation", ["bicubic", "bilinear"])
def test_preprocessing_is_stage_one_s_at_any_size(crop, interpolation):
    info = INFO.model_copy(update={"size": 32, "resize": 37, "interpolation": interpolation, "std": (1, 1, 1)})
    recipe, generator = Recipe(info, Stills(crop=crop)), np.random.default_rng(0)
    session = onnxruntime.InferenceSession(preprocessing(recipe, 18).SerializeToString())
    for height, width in [(37, 37), (9, 14), *generator.integers(20, 200, (12, 2)).tolist()]:
        pixels = np.asarray(Image.fromarray(generator.integers(0, 256, (9, 9, 3), np.uint8)).resize((width, height), 0))
        short_side, squeeze = decoded_size(recipe)
        expected = framed(decode_picture(pixels, ImageRequest("a", short_side, interpolation, squeeze)).pixels, recipe)
        found = torch.tensor(session.run(None, {"pixels": pixels})[0]) + torch.tensor(info.mean)[:, None, None]
        assert (255 * found - expected).abs().mean() < 0.3, (height, width)


@pytest.mark.parametrize("bands", [1, 3])
def test_deep_values_are_scaled_by_the_models_range(bands):
    recipe = Recipe(INFO, Stills(crop="whole", value_range=(7000, 9040, "integers")))
    last = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 18]> g (float[?, ?, ?, ?] normalised) => (float[?, ?, ?, ?] same)'
        "{ same = Identity (normalised) }"
    )
    session = onnxruntime.InferenceSession(onnx_file._joined(preprocessing(recipe, 18), last).SerializeToString())
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, bands), np.uint8)
    values = 7000 + 8 * pixels.astype(np.float32)
    pixels[0, :3], values[0, :3] = [[0], [255], [0]], [[5], [60_000], [np.nan]]
    [deep], [plain] = session.run(None, {"values": values}), session.run(None, {"pixels": pixels.repeat(3 // bands, 2)})
    np.testing.assert_array_equal(deep, plain)


@pytest.mark.parametrize(
    ("kind", "method", "words"), [("images", "forest", "no ONNX form"), ("videos", None, "takes videos")]
)
def test_what_cannot_be_exported_is_refused(trained, tmp_path, kind, method, words):
    with pytest.raises(FramewakeError, match=words):
        onnx_file.export_onnx(chosen_run(Workspace(trained(kind)), "d", method), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_a_file_that_disagrees_is_not_written(trained, tmp_path, monkeypatch):
    def inverted(recipe, opset):
        return preprocessing(replace(recipe, backbone=recipe.backbone.model_copy(update={"std": (-0.5,) * 3})), opset)

    monkeypatch.setattr(onnx_file, "preprocessing", inverted)
    with pytest.raises(FramewakeError, match="differs from the predictor"):
        onnx_file.export_onnx(chosen_run(Workspace(trained("images")), "d", "logistic"), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
