"""A warm prediction against plain transformers, and the ONNX file in an environment with nothing of ours."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image

from benchmarks.commands import timed
from benchmarks.trials import Line, datasets, main_runs
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.plan.runs import DatasetBackbone

PHOTOS = 40
ONNX_SCRIPT = """
import json, sys, numpy as np, onnxruntime
from PIL import Image, ImageOps
session = onnxruntime.InferenceSession("model.onnx")
classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
pictures = (np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB")) for path in json.load(sys.stdin))
print(json.dumps([classes[session.run(None, {"pixels": pixels})[0].argmax()] for pixels in pictures]))
"""


def warm_prediction(pair: DatasetBackbone, method: str) -> dict[str, float]:
    """The median over single photos, taken in turns."""
    from transformers import AutoImageProcessor, AutoModel

    name, root = pair.spec.removeprefix("hf:"), pair.workspace.root / pair.manifest.root
    model, processor = AutoModel.from_pretrained(name).eval(), AutoImageProcessor.from_pretrained(name)
    predictor = Predictor(chosen_run(pair.workspace, pair.resolved.name, method))
    ways = {
        "seconds": lambda path: list(predictor.predict([path])),
        "peer_seconds": torch.inference_mode()(lambda path: model(**processor(Image.open(path), return_tensors="pt"))),
    }
    seconds = {name: [] for name in ways}
    for item in pair.manifest.split("test")[:PHOTOS]:
        for name, way in ways.items():
            start = time.perf_counter()
            way(root / item.id)
            seconds[name].append(time.perf_counter() - start)
    line = {name: median(values[1:]) for name, values in seconds.items()}
    return line | {"ratio": line["peer_seconds"] / line["seconds"]}


def onnx_agreement(pair: DatasetBackbone) -> dict[str, float]:
    """Against the evaluation's labels, which are the predictor's."""
    best, root = main_runs(pair)["best"], pair.workspace.root / pair.manifest.root
    with TemporaryDirectory() as scratch:
        python, file = Path(scratch, "env/bin/python"), Path(scratch, "model.onnx")
        timed(pair.workspace.root, "framewake", "export", pair.resolved.name, file, "--run")
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "onnxruntime", "numpy", "pillow"], check=True)
        paths, start = json.dumps([str(root / item) for item in best.prediction("id")]), time.perf_counter()
        labels = subprocess.check_output([python, "-I", "-c", ONNX_SCRIPT], input=paths.encode(), cwd=scratch)
        seconds, megabytes = time.perf_counter() - start, file.stat().st_size / 1e6
    same = np.array(json.loads(labels)) == best.prediction("classes")[best.prediction("predicted")[0]]
    return {"same_label": 100 * same.mean(), "seconds_a_photo": seconds / len(same), "megabytes": megabytes}


def measure(work: Path) -> Iterator[Line]:
    for _, pair in datasets(work, "cars"):
        yield from ((f"warm_{method}", warm_prediction(pair, method)) for method in ("baseline", "best"))
        yield "onnx", onnx_agreement(pair)
