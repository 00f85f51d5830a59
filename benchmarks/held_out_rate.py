"""python benchmarks/held_out_rate.py DATASET, in a workspace: the rate for SEQ where there is no validation split.

Each row is scored after its last epoch, on a held-out fifth of the training images. No test image is read.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from framewake import open_dataset
from framewake.methods.base import PlanningContext
from framewake.methods.registry import main_variants
from framewake.methods.training import fit_variants

RATES, SEEDS = (0.03, 0.01, 0.003, 0.001), 2

pair, seen, items = open_dataset(sys.argv[1]).pair, Counter(), []
for item in sorted(pair.manifest.items, key=lambda item: (item.label, item.hash)):
    if item.split == "train":
        items.append(replace(item, split="train" if seen[item.label] % 5 else "val"))
        seen[item.label] += 1
data = replace(pair.data, manifest=replace(pair.manifest, items=tuple(items)))
rows = [
    replace(row, settings=row.settings.model_copy(update={"learning_rates": (rate,), "seeds": SEEDS}))
    for row in main_variants(PlanningContext.of(data.dataset, pair.info, data.manifest))
    for rate in RATES
]
for each in fit_variants(data, rows, lambda row: Path(), {}.__getitem__):  # SEQ writes no checkpoint
    _, accuracy = each.model.curves["validation"][-1]
    print(f"{each.variant.name},{each.variant.settings.learning_rates[0]},{accuracy:.2f}")
