import csv
import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

from framewake import FramewakeError, load_predictor, read_image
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
from framewake.runtime.answers import Options
from support.answers import close_to, rows
from support.media import picture, write_image
from support.stores import INFO

_BY_MODEL = {method.model: name for name, method in methods_for("images").items() if name != "estimator"}
CASES = [("images", name) for name in _BY_MODEL.values()]
CASES += [("anomalous_stills", name) for name in ("baseline", "nearest", "patches", "combined")]
CASES += [("tags", "best")]


@pytest.fixture
def exported(trained, once):
    def file(kind, method):
        def make(folder):
            onnx_file.export_onnx(chosen_run(Workspace(trained(kind)), "d", method), folder / "model.onnx")

        return once(f"onnx-{kind}-{method}", make) / "model.onnx"

    return file


@pytest.mark.parametrize(("kind", "method"), CASES)
def test_the_file_answers_as_the_predictor_does(trained, exported, kind, method):
    run, file = chosen_run(Workspace(trained(kind)), "d", method), exported(kind, method)
    session = onnxruntime.InferenceSession(file)
    about, files = session.get_modelmeta().custom_metadata_map, sorted(trained(kind).glob("media/**/[89].png"))
    assert str(trained(kind).parent).encode() not in file.read_bytes()
    together = session.run(None, {"pixels": np.stack([read_image(path) for path in files])})
    for n, answer in enumerate(Predictor(run).predict(files, top_k=9)):
        outputs = session.run(None, {"pixels": read_image(files[n])})
        for alone, batch in zip(outputs, together, strict=True):
            assert alone.shape == batch.shape[1:] and alone == pytest.approx(batch[n], rel=1e-3, abs=1e-3)
        if "classes" in about:
            expected = {row["label"]: row["probability"] for row in answer.rows}
            assert dict(zip(json.loads(about["classes"]), outputs[0], strict=True)) == pytest.approx(expected, abs=0.03)
        else:
            assert outputs[0] == pytest.approx(answer.rows[0]["score"], rel=0.05, abs=0.01)
            assert float(about["threshold"]) == run.run.record["chosen"]["threshold"]
    ours, theirs = (rows(each.predict(files)) for each in (load_predictor(file), Predictor(run)))
    assert ours == close_to(theirs, 0.05, 0.03)
    assert load_predictor(file).columns(Options()) == Predictor(run).columns(Options())


@pytest.mark.parametrize("options", [{}, {"keep": 0.5, "unknown": True}])
def test_the_file_tells_the_same_pictures_unfamiliar(trained, exported, options):
    run, file = chosen_run(Workspace(trained("images")), "d", "ensemble"), exported("images", "ensemble")
    pictures = [*map(read_image, sorted(trained("images").glob("media/train/*/0.png"))), *map(picture, range(9, 14))]
    pictures += [np.full_like(picture(), colour) for colour in ((0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 0, 255))]
    ours, theirs = (rows(each.predict(pictures, **options)) for each in (load_predictor(file), Predictor(run)))
    assert ours == close_to(theirs, 0, 0.03) and {row["unfamiliar"] for row in ours} == {0, 1}
    [marks] = onnxruntime.InferenceSession(file).run(["unfamiliar"], {"pixels": np.stack(pictures)})
    assert marks.tolist() == [row["unfamiliar"] for row in rows(Predictor(run).predict(pictures))]


@pytest.mark.parametrize("method", ["patches", "combined"])
def test_the_file_draws_the_predictor_s_heat_map(trained, exported, tmp_path, method):
    root = trained("anomalous_stills")
    models = load_predictor(exported("anomalous_stills", method)), Predictor(chosen_run(Workspace(root), "d", method))
    ours, theirs = (
        read_image(rows(each.predict(root / "media/9.png", maps=tmp_path / str(n)))[0]["map"])[: 5 * 32].astype(int)
        for n, each in enumerate(models)
    )
    plain = read_image(root / "media/9.png").repeat(5, axis=0).repeat(5, axis=1)
    assert np.abs(ours - theirs).mean() < 0.1 * np.abs(theirs - plain).mean()


def test_many_files_of_mixed_sizes_and_bad_ones_are_answered_in_order_without_torch(exported, tmp_path):
    for n in range(40):
        write_image(tmp_path / f"{n}.png", picture(n)[: 20 + n // 3])
    (tmp_path / "7.png").write_text("<html>")
    file = exported("images", "ensemble")
    command = [sys.executable, "-X", "importtime", "-m", "framewake", "predict", file, tmp_path, "absent.png"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 1 and "7.png: it is a web page" in ended.stderr and "absent.png: no such" in ended.stderr
    assert " onnxruntime\n" in ended.stderr and not re.search(r" (torch|zarr)\n", ended.stderr)
    printed, model = list(csv.DictReader(ended.stdout.splitlines())), load_predictor(file)
    alone = [row for n in range(40) for row in rows(model.predict(tmp_path / f"{n}.png"))]
    assert [row["path"] for row in printed] == [row["path"] for row in alone] and len(alone) == 39
    assert [float(row["probability"]) for row in printed] == pytest.approx([r["probability"] for r in alone], abs=1e-4)


def test_a_file_that_is_no_export_is_refused(tmp_path):
    onnx.save(preprocessing(Recipe(INFO, Stills()), 18), tmp_path / "other.onnx")
    (tmp_path / "cut.onnx").write_bytes((tmp_path / "other.onnx").read_bytes()[:200])
    for name, words in {"other": "not written by framewake", "cut": "Export it again", "none": "is no file"}.items():
        with pytest.raises(FramewakeError, match=words):
            load_predictor(tmp_path / f"{name}.onnx")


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
        '<ir_version: 8, opset_import: ["" : 18]> g (float[?, ?, ?, ?] normalised) => (float[?, ?, ?, ?] batched_same)'
        "{ batched_same = Identity (normalised) }"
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
