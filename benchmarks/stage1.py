"""Stage 1 as a whole command, against a plain script and against our own backbone alone. Wall time, all cores."""

import csv
import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.ceilings import backbone_rate, rate_at_matmul_peak
from benchmarks.commands import DINO, VIT, timed, workspace
from benchmarks.trials import Line
from framewake import open_dataset, read_image
from framewake.backbones import hierarchical
from framewake.backbones.describe import describe
from framewake.backbones.load import load_backbone
from framewake.device import autocast, pick_device, pick_precision
from framewake.files import HashCache

CLIP_FRAMES = 4
CASES = {  # the backbone, its size, the frames, and whether they come from videos
    "dinov2_small": (DINO, 112, 4000, False),
    "vit_base": (VIT, 224, 1000, False),
    "dinov2_small_video": (DINO, 112, 1200, True),
}
LOWEST_COSINE = {"int8": 0.99}
HIERARCHICAL = ("timm:resnet50.a1_in1k", "timm:swin_tiny_patch4_window7_224.ms_in1k")


def _files(data: Path, frames: int, is_video: bool) -> list[Path]:
    patterns = ["fights/*/*.mp4"] if is_video else ["flowers102/jpg/*.jpg", "dogs/*/*/*.jpg", "cars/*/*/*.jpg"]
    files = sorted(file for pattern in patterns for file in data.glob(pattern))
    return [files[n] for n in np.linspace(0, len(files) - 1, frames // (CLIP_FRAMES if is_video else 1)).astype(int)]


def _write_list(folder: Path, files: list[Path]) -> None:
    with (folder / "files.csv").open("w", newline="") as file:  # the labels only satisfy the checks
        csv.writer(file).writerows([("path", "label"), *((f, ("normal", "x")[n % 2]) for n, f in enumerate(files))])


def _ours(files: list[Path], entry: dict[str, Any], precision: str) -> tuple[float, float, np.ndarray]:
    """The command's seconds, the encoding loop's, and the features."""
    settings = {"extract": {"precision": "fp32" if precision == "int8" else precision}, "augment": {"schedules": 0}}
    with workspace(settings | {"datasets": {"d": entry | {"int8": precision == "int8"}}}) as folder:
        _write_list(folder, files)
        cost = timed(folder, "framewake", "run", "extract")
        dataset = open_dataset("d", folder)
        features = np.concatenate([dataset.frames(str(file)) for file in files])
    return cost.seconds, float(re.findall(r"frames in ([\d.]+) s", cost.output)[0]), features


def _plain(files: list[Path], *arguments: object) -> tuple[float, np.ndarray]:
    with workspace({}) as folder:
        _write_list(folder, files)
        cost = timed(folder, "python", Path(__file__).with_name("plain_script.py"), "files.csv", *arguments, "out.npy")
        return cost.seconds, np.load(folder / "out.npy")


def measure_case(data: Path, case: str, repeats: int) -> Iterator[Line]:
    """In fp32, in the hardware's faster type if it has one, and on a CPU in int8. The peer is always fp32."""
    (spec, size, frames, is_video), device = CASES[case], pick_device("auto")
    precisions = dict.fromkeys(["fp32", pick_precision("auto", device), *["int8"] * (device.type == "cpu")])
    files, info = _files(data, frames, is_video), describe(spec, size, HashCache(), Path.cwd())
    entry = {"task": "anomaly" if is_video else "images", "path": "files.csv", "backbone": spec, "size": size}
    entry |= {"video": {"frames": CLIP_FRAMES}} if is_video else {}
    # First, so that no timed command downloads the weights.
    alone, at_peak = backbone_rate(spec, info, "fp32"), rate_at_matmul_peak(info, "fp32")
    plain, ours = [], {precision: [] for precision in precisions}
    for _ in range(repeats):
        plain.append(_plain(files, spec.removeprefix("hf:"), size, info.resize, CLIP_FRAMES * is_video))
        for precision, found in ours.items():
            found.append(_ours(files, entry, precision))
    peer_seconds = median(seconds for seconds, _ in plain)
    for precision, found in ours.items():
        seconds, encoding = (median(each[n] for each in found) for n in (0, 1))
        cosine = torch.cosine_similarity(torch.from_numpy(found[0][2]), torch.from_numpy(plain[0][1])).min().item()
        line = {"frames": frames, "seconds": seconds, "encoding_seconds": encoding, "peer_seconds": peer_seconds}
        line |= {"ratio": peer_seconds / seconds, "over_fp32": median(each[0] for each in ours["fp32"]) / seconds}
        line |= {"lowest_cosine": cosine, "agrees": cosine >= LOWEST_COSINE.get(precision, 0.999)}
        if precision == "fp32":
            line |= {"backbone_frames_a_second": alone, "command_share_of_backbone": frames / seconds / alone}
            line |= {"backbone_share_of_matmul_peak": alone / at_peak}
        yield f"{case}_{precision}", line


def measure(data: Path, repeats: int) -> Iterator[Line]:
    return (line for case in CASES for line in measure_case(data, case, repeats))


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
