"""What `framewake plan` gives for each complete benchmark under the paper preset. It needs no data and no weights.

python -m benchmarks.estimates
"""

from functools import cache
from pathlib import Path

import framewake
from framewake.backbones.describe import describe
from framewake.datasets.published import BENCHMARKS
from framewake.files import HashCache
from framewake.methods.base import PlanningContext
from framewake.methods.registry import main_variants, schema
from framewake.params import load_params
from framewake.recipe import BackboneInfo
from framewake.store.schema import table_of

VIDEO_FRAMES = 100_000  # a video set's length is known only from its files


@cache
def _shapes(spec: str, size: int | None) -> BackboneInfo:
    return describe(f"{spec.partition('=')[0]}@random", size, HashCache(), Path.cwd())


preset = load_params(Path(framewake.__file__).with_name("presets") / "paper.yaml", schema()[0])
for name, dataset in preset.datasets.items():
    items = BENCHMARKS[name].items
    training = items["train"] if "val" in items else round(items["train"] * (1 - dataset.split.val))
    rows = {
        "clean": sum(items.values()),
        "trajectories": training * dataset.augment.schedules,
        "frames": VIDEO_FRAMES // dataset.video.stride,
        "clips": sum(items.values()),
    }
    for spec in dataset.backbone:
        setup = PlanningContext(dataset, _shapes(spec, dataset.size), [])
        table = table_of(main_variants(setup)[0].needs.get("features", setup.pooled).recipe)
        frames, gigabytes = rows[table.name] * table.frames_per_row, table.size(rows[table.name]) / 1e9
        print(f"| {name} | `{spec.partition('=')[0]}` | {sum(items.values()):,} | {frames:,} | {gigabytes:,.2f} |")
