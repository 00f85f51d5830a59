"""A model of stills as one ONNX file: preprocessing, backbone and head."""

import json
import logging
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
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
from framewake.extract.outputs import forward
from framewake.files import refuse_occupied, replacing
from framewake.recipe import FeatureRequest
from framewake.tasks.answers import Options

_OPSET = 18  # the first whose Resize can smooth as Pillow's does
_LARGEST_FILE = 2**31 - 2**27  # of one protobuf message, less room for the head
# The predictor rounds tokens to 8 bits, and may multiply in 8 or 16. The file never does.
_TOLERANCE = 0.1
_AS_FOLDER = "Export it as a folder, by a name that does not end in .onnx."


class _Whole(nn.Module):
    def __init__(
        self, backbone: Backbone, needs: Mapping[str, FeatureRequest], head: Callable[[Mapping[str, Tensor]], Tensor]
    ) -> None:
        super().__init__()
        self.backbone, self._head = backbone, head
        self._needs = {name: need for name, need in needs.items() if need.is_input}

    def forward(self, normalised: Tensor) -> Tensor:
        arrays = forward(self.backbone, normalised, list({need.recipe.output: 0 for need in self._needs.values()}))
        named = {name: (need.recipe.output, need.array) for name, need in self._needs.items()}
        return self._head({name: arrays[key] for name, key in named.items()})[0]


def export_onnx(trained: Trained, target: Path, subset: str | None = None) -> None:
    """The file is written only once it agrees with the predictor."""
    refuse_occupied(target)
    trained, method = trained.on_cpu(), trained.run.record["method"]
    predictor, recipe = Predictor(trained), next(iter(trained.run.needs.values())).recipe
    if trained.run.record["medium"] != "image":
        raise FramewakeError(f"Only a model of stills can be one ONNX file, and this one takes videos. {_AS_FOLDER}")
    if recipe.backbone.width and getattr(recipe.sampling, "crop", None) != "whole":
        raise FramewakeError(f"ONNX has no centre crop that is not square. Set `crop: whole`. Or: {_AS_FOLDER}")
    head, backbone = predictor.head(subset), predictor.backbone()
    if sum(values.nbytes for values in backbone.state_dict().values()) > _LARGEST_FILE:
        raise FramewakeError(f"{recipe.backbone.name} is over the limit of 2 GB for one ONNX file. {_AS_FOLDER}")
    whole, example = _Whole(backbone, trained.run.needs, head.forward).eval(), torch.zeros(1, 3, *recipe.backbone.shape)
    try:
        with torch.no_grad():
            whole(example)  # a model builds its parts on first use, which tracing must not see
    except NotImplementedError:
        raise FramewakeError(
            f"The method {method} has no ONNX form. Use --method for another. Or: {_AS_FOLDER}"
        ) from None

    model = _joined(preprocessing(recipe, _OPSET), _traced(whole, example, head.output))
    about = {**head.metadata, "method": method, "backbone": recipe.backbone.name, "framewake": __version__}
    if value_range := getattr(recipe.sampling, "value_range", None):
        about["value_range"] = value_range[:2]
    onnx.helper.set_model_props(model, {k: v if isinstance(v, str) else json.dumps(v) for k, v in about.items()})
    content = model.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    pictures = calibration_pictures()
    ours = [session.run(None, {"pixels": picture})[0] for picture in pictures]
    answers = predictor.answers(pictures, Options(top_k=ours[0].size, subset=subset))
    gap = float(np.mean([head.gap(values, answer.rows) for values, answer in zip(ours, answers, strict=True)]))
    if not gap <= _TOLERANCE * (2 if recipe.backbone.int8 else 1):
        raise FramewakeError(
            f"The ONNX file differs from the predictor by {gap:.0%}, so it is not written. {_AS_FOLDER}"
        )
    with replacing(target) as partial:
        partial.write_bytes(content)
    say(f"Exported {method} to {target}. On {len(pictures)} pictures it differs from the predictor by {gap:.2%}.")
    if value_range:
        say("Give it a file of more than 8 bits as the input `values`: its own numbers, as float32 (H, W, 1 or 3).")


def _traced(whole: _Whole, example: Tensor, output: str) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the optional packages that are absent
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            names = {"input_names": ["normalised"], "output_names": [output]}
            program = torch.onnx.export(whole, (example,), opset_version=_OPSET, verbose=False, **names)  # type: ignore[arg-type]
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise FramewakeError(f"PyTorch cannot write this model as ONNX ({cause}). {_AS_FOLDER}") from error
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return model


def _joined(first: onnx.ModelProto, second: onnx.ModelProto) -> onnx.ModelProto:
    first.ir_version = second.ir_version
    first = onnx.compose.add_prefix(first, "preprocessing/", rename_inputs=False)
    return onnx.compose.merge_models(
        first, second, [(first.graph.output[0].name, "normalised")], producer_name="framewake"
    )
