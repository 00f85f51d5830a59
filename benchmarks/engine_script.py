"""The fastest peers of stage 1: a converted model in OpenVINO or ONNX Runtime, on all cores and with no PyTorch.

python engine_script.py MANIFEST MODEL.xml|MODEL.onnx PRECISION OUT.npy

Each core decodes a batch and runs it, which both engines do faster than sharing one batch among the cores.
"""

import csv
import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

BATCH, CORES = 4, len(os.sched_getaffinity(0))


def engine(model: Path, precision: str) -> Callable[[np.ndarray], np.ndarray]:
    if model.suffix == ".onnx":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options)
        return lambda pixels: session.run(None, {"pixels": pixels})[0]
    import openvino

    hints = {"NUM_STREAMS": CORES, "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32"}
    compiled = openvino.compile_model(model, "CPU", hints)
    return lambda pixels: compiled.create_infer_request().infer(pixels)[0]


def read(path: str, size: int, resize: int, resample: int, mean: list[float], std: list[float]) -> np.ndarray:
    image = Image.open(path).convert("RGB")
    image = image.resize([int(side * resize / min(image.size)) for side in image.size], resample)
    left, top = (round((side - size) / 2) for side in image.size)
    pixels = np.asarray(image.crop((left, top, left + size, top + size)), np.float32) / 255
    return ((pixels - np.float32(mean)) / np.float32(std)).transpose(2, 0, 1)


def main(manifest: str, model: Path, precision: str, out: str) -> None:
    run, settings = engine(model, precision), json.loads(model.with_name("preprocessing.json").read_text())
    with open(manifest, newline="") as file:
        paths = [row["path"] for row in csv.DictReader(file)]
    batches = [paths[first : first + BATCH] for first in range(0, len(paths), BATCH)]
    with ThreadPoolExecutor(CORES) as pool:
        features = pool.map(lambda batch: run(np.stack([read(path, **settings) for path in batch])), batches)
        np.save(out, np.concatenate(list(features)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
