"""Ten times the rows, in each step. The features are synthetic, with 384 channels in 100 classes."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.commands import DINO, Cost, timed, workspace
from benchmarks.trials import Line
from framewake.plan.resolve import saved_dataset
from framewake.plan.stores import wanted_stores
from framewake.plan.workspace import Workspace
from framewake.store import Rows, StoreWriter
from framewake.store.exchange import Record, write_hdf5

CHANNELS, CLASSES = 384, 100
PARAMS = {"seq": {"seeds": 1, "epochs": 1, "learning_rates": [0.01]}}


def synthetic_features(count: int) -> Iterator[np.ndarray]:
    generator = np.random.default_rng(0)
    centres = generator.normal(size=(CLASSES, CHANNELS))
    return ((0.3 * centres[n % CLASSES] + generator.normal(size=CHANNELS)).astype(np.float32) for n in range(count))


def _imported(count: int) -> dict[str, Cost]:
    with workspace(PARAMS) as folder:
        records = (
            Record(f"{n}.jpg", {"clean": row}, {"label": str(n % CLASSES)})
            for n, row in enumerate(synthetic_features(count))
        )
        write_hdf5(folder / "rows.h5", records, {})
        steps = {
            "import": ("import", "d", "rows.h5", "--task", "images"),
            "scan": ("step", "scan"),
            "extract": ("step", "extract", "d"),
            "train": ("step", "train", "d"),
            "table": ("step", "table"),
            "plan": ("plan",),
        }
        return {name: timed(folder, "framewake", *words) for name, words in steps.items()}


def _audited(count: int) -> dict[str, Cost]:
    """The files are placeholders, and their rows are written here. The backbone is real, for the query."""
    entry = {"task": "images", "path": "media", "backbone": DINO, "methods": ["baseline"], "augment": {"schedules": 0}}
    with workspace(PARAMS | {"datasets": {"d": entry}}) as folder:
        for n in range(count):
            (folder / f"media/{n % CLASSES}").mkdir(parents=True, exist_ok=True)
            (folder / f"media/{n % CLASSES}/{n}.jpg").write_bytes(b"\xff\xd8\xff%d" % n)
        timed(folder, "framewake", "step", "scan")
        resolved = saved_dataset(Workspace(folder), "d")
        [store] = wanted_stores(Workspace(folder), resolved)
        with StoreWriter(store.path, store.recipe) as writer:
            items = sorted(resolved.manifest.items, key=lambda item: int(Path(item.id).stem))
            for item, row in zip(items, synthetic_features(count), strict=True):
                writer.add(Rows(item.hash, {"features": row[None]}))
        for step in ("extract", "train"):
            timed(folder, "framewake", "step", step, "d")
        Image.new("RGB", (320, 240), "teal").save(folder / "query.png")
        return {
            "audit": timed(folder, "framewake", "audit", "d"),
            "encode": timed(
                folder, "python", "-c", f"import framewake; framewake.encode('query.png', {json.dumps(DINO)})"
            ),
            "search": timed(folder, "framewake", "search", "d", "query.png"),
        }


def _ratios(small: dict[str, Cost], large: dict[str, Cost], count: int) -> Iterator[Line]:
    for name, cost in large.items():
        line = {"rows": count, "seconds": cost.seconds, "peak_megabytes": cost.peak_megabytes}
        yield f"rows_{name}", line | {"time_ratio": cost.seconds / small[name].seconds}


def measure_imported(count: int = 1_000_000) -> Iterator[Line]:
    return _ratios(_imported(count // 10), _imported(count), count)


def measure_audited(count: int = 100_000) -> Iterator[Line]:
    return _ratios(_audited(count // 10), _audited(count), count)
