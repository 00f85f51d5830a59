"""Converting a transformers model for engine_script.py. It is done once, and is no part of a peer's time."""

import json
import os
from pathlib import Path

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModel

from benchmarks.engine_script import BATCH, read
from framewake.recipe import BackboneInfo

_CALIBRATION_BATCHES = 8
MODELS = {"openvino": "fp32.xml", "openvino_int8": "int8.xml", "ort": "fp32.onnx", "ort_int8": "int8.onnx"}


class _ClassToken(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(name)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.model(pixels).last_hidden_state[:, 0]


def convert(name: str, info: BackboneInfo, photos: list[Path], folder: Path) -> None:
    """Write MODELS. Each engine's int8 is the one that its makers recommend for transformers."""
    if all((folder / file).exists() for file in MODELS.values()):
        return
    os.environ["CI"] = "true"  # turns off the telemetry of OpenVINO and NNCF
    import nncf
    import openvino
    from onnxruntime.quantization import quantize_dynamic

    folder.mkdir(parents=True, exist_ok=True)
    resample = int(AutoImageProcessor.from_pretrained(name).resample)
    settings = {"size": info.size, "resize": info.resize, "resample": resample, "mean": info.mean, "std": info.std}
    (folder / "preprocessing.json").write_text(json.dumps(settings))
    some = photos[:: len(photos) // (BATCH * _CALIBRATION_BATCHES)][: BATCH * _CALIBRATION_BATCHES]
    batches = np.split(np.stack([read(str(photo), **settings) for photo in some]), _CALIBRATION_BATCHES)
    model, example = _ClassToken(name).eval().requires_grad_(False), torch.from_numpy(batches[0])

    converted = openvino.convert_model(model, example_input=example, input=list(example.shape))
    openvino.save_model(converted, folder / "fp32.xml", compress_to_fp16=False)
    quantised = nncf.quantize(converted, nncf.Dataset(batches), model_type=nncf.ModelType.TRANSFORMER)
    openvino.save_model(quantised, folder / "int8.xml", compress_to_fp16=False)

    torch.onnx.export(model, (example,), folder / "fp32.onnx", input_names=["pixels"], dynamo=False)
    # Without VNNI, 8-bit weights overflow its kernel.
    narrow = not torch.cpu._is_vnni_supported()
    quantize_dynamic(folder / "fp32.onnx", folder / "int8.onnx", ["MatMul"], per_channel=True, reduce_range=narrow)
