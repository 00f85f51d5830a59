"""A model of stills as one ONNX file: preprocessing, backbone and head."""

import json
import logging
import warnings
from collections.abc import Mapping
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from framewake import __version__
from framewake.api.onnx_preprocessing import preprocessing
from framewake.api.predictor import Predictor
from framewake.api.trained import Trained
from framewake.backbones.base import Backbone
from framewake.backbones.calibration import calibration_pictures
from framewake.console import say
from framewake.errors import FramewakeError
from framewake.extract.crops import decoded_size
from framewake.extract.outputs import forward
from framewake.files import refuse_occupied, replacing
from framewake.recipe import FeatureRequest
from framewake.runtime.onnx_predictor import OnnxPredictor
from framewake.tasks.answers import Head, Options

_OPSET = 18  # the first whose Resize can smooth as Pillow's does
_LARGEST_FILE = 2**31 - 2**27  # of one protobuf message, less room for the head
# The predictor rounds tokens to 8 bits, and may multiply in 8 or 16. The file never does.
_TOLERANCE = 0.1
_BATCHED, _LABEL = "batched_", itemgetter("label")
_AS_FOLDER = "Export it as a folder, by a name that does not end in .onnx."


class _Whole(nn.Module):
    def __init__(self, backbone: Backbone, needs: Mapping[str, FeatureRequest], head: Head) -> None:
        super().__init__()
        self.backbone, self._head = backbone, head
        self._needs = {name: need for name, need in needs.items() if need.is_input}

    def forward(self, normalised: Tensor) -> dict[str, Tensor]:
        arrays = forward(self.backbone, normalised, list({need.recipe.output: 0 for need in self._needs.values()}))
        named = {name: (need.recipe.output, need.array) for name, need in self._needs.items()}
        return self._head.forward({name: arrays[key] for name, key in named.items()})


def export_onnx(trained: Trained, target: Path, subset: str | None = None) -> None:
    """The file is written only once it agrees with the predictor."""
    refuse_occupied(target)
    trained, method = trained.on_cpu(), trained.run.record["method"]
    recipe = (predictor := Predictor(trained)).recipe()
    if trained.run.record["medium"] != "image":
        raise FramewakeError(f"Only a model of stills can be one ONNX file, and this one takes videos. {_AS_FOLDER}")
    if recipe.backbone.width and recipe.sampling.crop != "whole":
        raise FramewakeError(f"ONNX has no centre crop that is not square. Set `crop: whole`. Or: {_AS_FOLDER}")
    head, backbone = predictor.head(subset), predictor.backbone()
    if sum(values.nbytes for values in backbone.state_dict().values()) > _LARGEST_FILE:
        raise FramewakeError(f"{recipe.backbone.name} is over the limit of 2 GB for one ONNX file. {_AS_FOLDER}")
    whole, example = _Whole(backbone, trained.run.needs, head).eval(), torch.zeros(2, 3, *recipe.backbone.shape)
    try:
        with torch.no_grad():
            outputs = list(whole(example))  # a model builds its parts on first use, which tracing must not see
    except NotImplementedError:
        raise FramewakeError(
            f"The method {method} has no ONNX form. Use --method for another. Or: {_AS_FOLDER}"
        ) from None

    model = _joined(preprocessing(recipe, _OPSET), _traced(whole, example, outputs))
    (short_side, squeeze), value_range = decoded_size(recipe), recipe.sampling.value_range
    about = {**head.metadata, "method": method, "backbone": recipe.backbone.name, "framewake": __version__}
    about |= {"task": predictor.task, "tested": predictor.tested, "recipe": recipe.to_json()}
    about["decoding"] = short_side, recipe.backbone.interpolation, squeeze, value_range
    about |= {"value_range": value_range[:2]} if value_range else {}
    onnx.helper.set_model_props(model, {k: v if isinstance(v, str) else json.dumps(v) for k, v in about.items()})
    pictures = calibration_pictures()
    with replacing(target) as partial:
        partial.write_bytes(model.SerializeToString())
        gap = _gap(OnnxPredictor(partial), predictor, pictures, head.metadata, subset)
        if not gap <= _TOLERANCE * (2 if recipe.backbone.int8 else 1):
            raise FramewakeError(
                f"The ONNX file differs from the predictor by {gap:.0%}, so it is not written. {_AS_FOLDER}"
            )
    say(f"Exported {method} to {target}. On {len(pictures)} pictures it differs from the predictor by {gap:.2%}.")
    if value_range:
        say("Give it a file of more than 8 bits as the input `values`: its own numbers, as float32 (H, W, 1 or 3).")


def _traced(whole: _Whole, example: Tensor, outputs: list[str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the optional packages that are absent
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            names: dict[str, Any] = {
                "input_names": ["normalised"],
                "output_names": [_BATCHED + name for name in outputs],
            }
            names |= {"dynamic_shapes": [{0: "pictures"}]}
            program = torch.onnx.export(whole, (example,), opset_version=_OPSET, verbose=False, **names)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise FramewakeError(f"PyTorch cannot write this model as ONNX ({cause}). {_AS_FOLDER}") from error
    assert program is not None
    model = program.model_proto
    if not model.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        raise FramewakeError(f"PyTorch can write this model as ONNX only for a fixed batch size. {_AS_FOLDER}")
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return model


def _joined(first: onnx.ModelProto, model: onnx.ModelProto) -> onnx.ModelProto:
    """`model`, behind the preprocessing. Its outputs have a batch axis only where the input has one.

    onnx.compose would refuse inputs and outputs whose rank is open.
    """
    before = onnx.compose.add_prefix(first, "preprocessing/", rename_inputs=False, rename_outputs=False).graph
    graph, node = model.graph, onnx.helper.make_node
    nodes = [*before.node, *graph.node]
    for output in graph.output:
        batched, output.name = output.name, output.name.removeprefix(_BATCHED)
        output.type.tensor_type.ClearField("shape")
        nodes += [
            node("Shape", [batched], [f"{batched}/one"], start=1),
            node("Concat", ["batch_shape", f"{batched}/one"], [f"{batched}/all"], axis=0),
            node("Reshape", [batched, f"{batched}/all"], [output.name]),
        ]
    graph.value_info.append(graph.input[0])
    del graph.input[:], graph.node[:]
    graph.input.extend(before.input)
    graph.node.extend(nodes)
    model.producer_name = "framewake"
    return model


def _gap(
    file: OnnxPredictor, predictor: Predictor, pictures: list[np.ndarray], about: Mapping[str, Any], subset: str | None
) -> float:
    """From 0 to 1: how far the file's answers are from the predictor's."""
    file.decoding = []  # so the graph resizes, as it does for a program of the user's
    pictures, gaps = [pictures[0], *pictures], []  # the twins go as a batch
    options = Options(top_k=len(about.get("classes", ())) + 1)
    answerers = file.answerer(options), predictor.answerer(replace(options, subset=subset))
    pair: Any
    for pair in zip(file.each(pictures, answerers[0]), predictor.each(pictures, answerers[1]), strict=True):
        if "classes" in about:
            ours, theirs = np.array([[row["probability"] for row in sorted(rows, key=_LABEL)] for rows in pair])
            gaps.append(np.abs(ours - theirs).sum() / max((ours + theirs).sum(), 1))
        else:
            ours, theirs = (rows[0]["score"] for rows in pair)
            gaps.append(abs(ours - theirs) / max(abs(theirs), abs(about["threshold"])))
    return float(np.mean(gaps))
