"""Ten times the items, in each stage: time and peak memory. Synthetic media, and DINOv2-small at 28 px."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import av
import numpy as np
from PIL import Image

from benchmarks.commands import Cost, timed, workspace

CLASSES = 20
SIZES = {"images": 400, "actions": 160, "anomaly": 6, "normal": 6}  # files, or the minutes of one video
FRAME_RATE = 30
PARAMS = {
    "augment": {"schedules": 1, "steps": 3},
    "clips": {"frames": 2, "cached_blocks": 2},
    "seq": {"seeds": 1},
    "tsam": {"methods": ["frozen", "tsam", "tsam_side"], "steps": 10, "validate_every": 5},
}


def _write(folder: Path, task: str, items: int) -> None:
    generator = np.random.default_rng(0)
    for n in range(items):
        item = folder / f"class{n % CLASSES}" / str(n)
        for path in [item.with_suffix(".png")] if task == "images" else [item / "1.png", item / "2.png"]:
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(generator.integers(0, 256, (32, 32, 3), dtype=np.uint8)).save(path)


def _write_videos(folder: Path, minutes: int, *, normal_only: bool) -> None:
    """Four short videos to train on, and a long one to test; or a long normal one to train on."""
    folder.mkdir()
    rows = ["path,label,split,anomaly_start,anomaly_end", "long.mp4,fall,test,1000,2000"]
    rows += [f"{n}.mp4,{'fall,train,100,200' if n % 2 else 'normal,train,,'}" for n in range(4)]
    if normal_only:
        rows[1:] = ["long.mp4,normal,train,,", "0.mp4,normal,test,,", "1.mp4,fall,test,100,200"]
    (folder / "manifest.csv").write_text("\n".join(rows))
    generator = np.random.default_rng(0)
    for name, seconds in (("long", 60 * minutes), *((n, 10) for n in range(4))):
        scene = generator.integers(0, 256, (15, 20), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
        with av.open(str(folder / f"{name}.mp4"), "w") as video:
            stream = video.add_stream("libx264", FRAME_RATE, {"preset": "ultrafast"}, width=160, height=120)
            for n in range(seconds * FRAME_RATE):
                video.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(scene, n, axis=1), "gray")))
            video.mux(stream.encode())


def _stages(task: str, size: int) -> dict[str, Cost]:
    entry = {"task": task, "path": "media", "size": 28}
    if is_video := task in ("anomaly", "normal"):
        entry |= {"task": "anomaly", "path": "media/manifest.csv"}
        entry |= {"methods": ["nearest", "nearest_smoothed", "seq_normal", "patches"]} if task == "normal" else {}
    with workspace(PARAMS | {"datasets": {"d": entry}}) as folder:
        media = folder / "media"
        _write_videos(media, size, normal_only=task == "normal") if is_video else _write(media, task, size)
        timed(folder, "framewake", "step", "scan")
        return {stage: timed(folder, "framewake", "step", stage, "d") for stage in ("extract", "train")}


def measure(repeats: int) -> Iterator[tuple[str, dict[str, Any]]]:
    for task, size in SIZES.items():
        runs = [(_stages(task, size), _stages(task, 10 * size)) for _ in range(repeats)]
        for stage in ("extract", "train"):
            pairs = [(small[stage], large[stage]) for small, large in runs]
            line = {
                "size": size,
                "seconds": median(small.seconds for small, _ in pairs),
                "time_ratio": median(large.seconds / small.seconds for small, large in pairs),
                "peak_megabytes": median(small.peak_megabytes for small, _ in pairs),
                "memory_ratio": median(large.peak_megabytes / small.peak_megabytes for small, large in pairs),
            }
            yield f"ten_times_{task}_{stage}", line
