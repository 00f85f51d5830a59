"""Warm and cold predictions, the ONNX file in an environment with nothing of ours, and the server."""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import psutil
from PIL import Image

from benchmarks.commands import ENVIRONMENT, timed
from benchmarks.trials import Line, datasets, main_runs
from framewake.api.models import open_model
from framewake.api.predictor import Predictor
from framewake.api.trained import chosen_run
from framewake.plan.runs import DatasetBackbone
from framewake.runtime.answers import Options

PHOTOS, SERVED, CLIENTS = 40, 200, 8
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
    import torch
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


def onnx_agreement(pair: DatasetBackbone, file: Path) -> dict[str, float]:
    """Against the evaluation's labels, which are the predictor's."""
    best, root = main_runs(pair)["best"], pair.workspace.root / pair.manifest.root
    with TemporaryDirectory() as scratch:
        python = Path(scratch, "env/bin/python")
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "onnxruntime", "numpy", "pillow"], check=True)
        paths, start = json.dumps([str(root / item) for item in best.prediction("id")]), time.perf_counter()
        labels = subprocess.check_output([python, "-I", "-c", ONNX_SCRIPT], input=paths.encode(), cwd=file.parent)
        seconds, megabytes = time.perf_counter() - start, file.stat().st_size / 1e6
    same = np.array(json.loads(labels)) == best.prediction("classes")[best.prediction("predicted")[0]]
    return {"same_label": 100 * same.mean(), "seconds_a_photo": seconds / len(same), "megabytes": megabytes}


@contextmanager
def serving(folder: Path, model: object) -> Iterator[tuple[psutil.Process, Callable[[bytes], tuple[int, list]]]]:
    """The server's process, and what posts a body to it."""
    command = [sys.executable, "-m", "framewake", "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        address = urlsplit(process.stdout.readline()).netloc

        def post(body: bytes) -> tuple[int, list]:
            with closing(HTTPConnection(address)) as connection:
                connection.request("POST", "/predict", body)
                answer = connection.getresponse()
                return answer.status, json.load(answer)

        try:
            yield psutil.Process(process.pid), post
        finally:
            process.terminate()


def _cpu_seconds(process: psutil.Process) -> float:
    """With its decoders'."""
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))


def served_rate(folder: Path, model: object, photos: Sequence[Path]) -> dict[str, float]:
    """Against a bulk prediction. Both are warm, and both encode every photo."""
    with serving(folder, model) as (process, post), ThreadPoolExecutor(CLIENTS) as clients:
        bodies = [photo.read_bytes() for photo in photos]
        start, used = time.perf_counter(), _cpu_seconds(process)
        served = [rows[0] for _, rows in clients.map(post, bodies)]
        seconds, cpu = time.perf_counter() - start, _cpu_seconds(process) - used
    with chdir(folder):
        predictor = open_model(str(model), reads_stores=False)
    list(predictor.each(photos[:CLIENTS], predictor.answerer(Options()), apart=True))
    start, used = time.perf_counter(), _cpu_seconds(psutil.Process())
    bulk = [answer.rows[0] for answer in predictor.predict(photos)]
    bulk_seconds, bulk_cpu = time.perf_counter() - start, _cpu_seconds(psutil.Process()) - used
    gap = max(abs(ours["probability"] - theirs["probability"]) for ours, theirs in zip(served, bulk, strict=True))
    return {
        "photos_a_second": len(photos) / seconds,
        "share_of_bulk": bulk_seconds / seconds,
        "share_of_bulk_by_cpu_time": bulk_cpu / cpu,
        "largest_gap": gap,
        "agrees": [row["label"] for row in served] == [row["label"] for row in bulk],
    }


def served_memory(folder: Path, model: object, photos: Sequence[Path], requests: int = 10_000) -> dict[str, object]:
    """The megabytes of the server and its decoders after each tenth of the requests, of which a tenth are bad."""
    bodies = [photo.read_bytes() for photo in photos]
    bad = [b"", b"<html>", bodies[0][: len(bodies[0]) // 3], bytes(5000)]
    sent = [bad[n // 10 % len(bad)] if n % 10 == 0 else bodies[n % len(bodies)] for n in range(requests // 10)]
    statuses, megabytes = Counter(), []
    with serving(folder, model) as (process, post), ThreadPoolExecutor(CLIENTS) as clients:
        for _ in range(10):
            statuses.update(status for status, _ in clients.map(post, sent))
            megabytes.append(round(sum(each.memory_info().rss for each in (process, *process.children())) / 1e6, 1))
    return {"megabytes": megabytes, "agrees": statuses == {200: 0.9 * requests, 422: 0.1 * requests}}


def cold_prediction(folder: Path, models: dict[str, object], photo: Path) -> dict[str, float]:
    """The whole command's seconds for each model, at best of three."""
    return {
        name: min(timed(folder, sys.executable, "-m", "framewake", "predict", model, photo).seconds for _ in range(3))
        for name, model in models.items()
    }


def measure(work: Path) -> Iterator[Line]:
    for name, pair in datasets(work, "cars"):
        yield from ((f"warm_{method}", warm_prediction(pair, method)) for method in ("baseline", "best"))
        photos = [work / pair.manifest.root / item.id for item in pair.manifest.split("test")[:SERVED]]
        with TemporaryDirectory() as scratch:
            models = {"folder": Path(scratch, "model"), "onnx": Path(scratch, "model.onnx")}
            for model in models.values():
                timed(work, "framewake", "export", name, model, "--run")
            yield "onnx", onnx_agreement(pair, models["onnx"])
            yield "cold", cold_prediction(work, models, photos[0])
            yield from ((f"serve_{kind}", served_rate(work, model, photos)) for kind, model in models.items())
            yield "serve_memory", served_memory(work, models["onnx"], photos)
