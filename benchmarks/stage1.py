"""Stage 1 as a whole command, against scripts on PyTorch, OpenVINO and ONNX Runtime. Wall time, on all cores."""

import csv
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.commands import DINO, VIT, timed, workspace
from benchmarks.engine_models import MODELS, convert
from benchmarks.trials import Line
from framewake import open_dataset, read_image
from framewake.backbones import hierarchical
from framewake.backbones.describe import describe
from framewake.backbones.load import load_backbone
from framewake.device import autocast, pick_device
from framewake.files import HashCache

CLIP_FRAMES = 4
CASES = {  # the backbone, its size, the frames, and whether they come from videos
    "dinov2_small": (DINO, 224, 600, False),
    "vit_base": (VIT, 224, 240, False),
    "dinov2_small_video": (DINO, 112, 1200, True),
}
LOWEST_COSINE = 0.99  # a peer that falls under it on a few photos is not timed
_FEW_PHOTOS = 24
HIERARCHICAL = ("timm:resnet50.a1_in1k", "timm:swin_tiny_patch4_window7_224.ms_in1k")


def _files(data: Path, frames: int, is_video: bool) -> list[Path]:
    patterns = ["fights/*/*.mp4"] if is_video else ["flowers102/jpg/*.jpg", "dogs/*/*/*.jpg", "cars/*/*/*.jpg"]
    files = sorted(file for pattern in patterns for file in data.glob(pattern))
    return [files[n] for n in np.linspace(0, len(files) - 1, frames // (CLIP_FRAMES if is_video else 1)).astype(int)]


def _write_list(folder: Path, files: list[Path]) -> None:
    with (folder / "files.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path"], *([each] for each in files)])


def _ours(files: list[Path], entry: dict[str, Any]) -> tuple[float, np.ndarray]:
    with workspace({"datasets": {"d": entry | {"task": "none", "path": "files.csv", "crop": "centre"}}}) as folder:
        _write_list(folder, files)
        cost = timed(folder, "framewake", "run", "extract")
        dataset = open_dataset("d", folder)
        return cost.seconds, np.concatenate([dataset.frames(str(file)) for file in files])


def _script(files: list[Path], script: str, *arguments: object) -> tuple[float, np.ndarray]:
    with TemporaryDirectory() as folder:
        _write_list(Path(folder), files)
        cost = timed(Path(folder), "python", Path(__file__).with_name(script), "files.csv", *arguments, "out.npy")
        return cost.seconds, np.load(Path(folder, "out.npy"))


def _lowest_cosine(features: np.ndarray, exact: np.ndarray) -> float:
    return torch.cosine_similarity(torch.tensor(features).double(), torch.tensor(exact).double()).min().item()


def measure_case(data: Path, scratch: Path, case: str, repeats: int) -> Iterator[Line]:
    """Cosines are to the PyTorch script's fp32. A ratio is how many times as fast as that script a command is."""
    (spec, size, frames, is_video), device = CASES[case], pick_device("auto")
    files, info = _files(data, frames, is_video), describe(spec, size, HashCache(), Path.cwd())
    name, entry = spec.removeprefix("hf:"), {"backbone": spec, "size": size, "clips": {"frames": CLIP_FRAMES}}
    plain = ("plain_script.py", name, size, info.resize, CLIP_FRAMES * is_video)
    ways = {"pytorch": partial(_script, files, *plain), "framewake": partial(_ours, files, entry)}
    if device.type == "cpu" and not is_video:
        ways["framewake_int8"] = partial(_ours, files, entry | {"int8": True})
        convert(name, info, files, scratch / case)
        few = files[:: len(files) // _FEW_PHOTOS][:_FEW_PHOTOS]
        _, exact = _script(few, *plain)
        with_bf16 = {"openvino_bf16": MODELS["openvino"]} if torch.cpu._is_avx512_bf16_supported() else {}
        for peer, file in (MODELS | with_bf16).items():
            arguments = "engine_script.py", scratch / case / file, peer.rpartition("_")[2]
            if "_" in peer and (cosine := _lowest_cosine(_script(few, *arguments)[1], exact)) < LOWEST_COSINE:
                yield f"{case}_{peer}", {"frames": len(few), "lowest_cosine": cosine}
            else:
                ways[peer] = partial(_script, files, *arguments)
    rounds = [{way: run() for way, run in ways.items()} for _ in range(repeats)]
    seconds = {way: median(each[way][0] for each in rounds) for way in ways}
    for way, (_, features) in rounds[0].items():
        cosine = _lowest_cosine(features, rounds[0]["pytorch"][1])
        line = {"frames": frames, "seconds": seconds[way], "ratio": seconds["pytorch"] / seconds[way]}
        yield f"{case}_{way}", line | {"lowest_cosine": cosine, "agrees": way != "framewake" or cosine >= 0.999}


def measure(data: Path, scratch: Path, repeats: int) -> Iterator[Line]:
    return (line for case in CASES for line in measure_case(data, scratch, case, repeats))


@torch.inference_mode()
def measure_bf16(data: Path, photos: int = 48) -> Iterator[Line]:
    """What ResNets and Swins would lose in bf16, which they avoid, and in a GPU's fp16. A CPU emulates both."""
    pictures = [torch.tensor(read_image(file)).permute(2, 0, 1)[None] / 255 for file in _files(data, photos, False)]
    for spec in HIERARCHICAL:
        backbone = load_backbone(spec, info := describe(spec, None, HashCache(), Path.cwd()))
        mean, std = torch.tensor([info.mean, info.std])[..., None, None]
        resized = (
            torch.nn.functional.interpolate(each, info.shape, mode="bilinear", antialias=True) for each in pictures
        )
        batches = ((torch.cat(list(resized)) - mean) / std).split(8)
        exact = torch.cat([backbone.features(batch) for batch in batches])
        line = {}
        for precision in ("bf16", "fp16"):
            with (
                autocast(torch.device("cpu"), precision),
                patch.object(hierarchical, "finer_than_bf16", nullcontext),
            ):
                rounded = torch.cat([backbone.features(batch) for batch in batches]).float()
            line[f"lowest_cosine_{precision}"] = torch.cosine_similarity(exact, rounded).min().item()
        yield f"half_{info.name}", line | {"agrees": line["lowest_cosine_fp16"] >= 0.999}
