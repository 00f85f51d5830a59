"""SEQ's trial on Cars: a search at 112 px within the training folder, then the verdict at 224 px."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import framewake
from benchmarks.commands import timed, workspace
from benchmarks.trials import Line, datasets, few_a_class, gain, score, scores, trial, with_interval
from framewake.intervals import mean_replicates
from framewake.plan.runs import DatasetBackbone
from framewake.seq import SeqClassifier

SEARCH_SIZE = 112
CONVERGED = {"epochs": 60, "learning_rates": (0.03, 0.1, 0.01)}
BANKS = {name: {"strength": name} for name in ("mild", "medium", "strong")} | {
    "authors_code": {"kind": "authors_code", "schedules": 3}  # one of its schedules moves one operation
}
WEIGHTS = ({"ce_weight": 0.1}, {"ce_weight": 10}, {"smooth_weight": 1}, {"gamma": 0.01}, {"gamma": 1}, {"supports": 1})


def search(data: Path) -> Iterator[Line]:
    """The training folder is split again, so all that is called test data here is validation data of the verdict."""
    entry = {
        "task": "images",
        "path": str(data / "cars/train"),
        "size": SEARCH_SIZE,
        "methods": ["baseline", "views", "seq"],
    }
    entries = {name: entry | {"augment": {"schedules": 1, "steps": 3} | bank} for name, bank in BANKS.items()}
    with workspace({"seq": CONVERGED | {"seeds": 1}, "datasets": entries}) as folder:
        timed(folder, "framewake", "run", "extract")
        for name, pair in datasets(folder, *BANKS):
            with trial(pair) as runs:
                yield f"bank_{name}", {row: _held_out(run) for row, run in runs.items() if row != "best"}
            for weights in WEIGHTS if name == "mild" else ():
                with trial(pair, methods=["seq"], seq=weights) as runs:
                    yield f"weights_{name}", weights | {"seq": _held_out(runs["seq"])}
            if name == "mild":
                yield "crops_at_test_time", several_crops(pair)


def _held_out(run) -> float:
    return round((run.record["validation"] + score(run)) / 2, 1)


def verdict(pair: DatasetBackbone) -> Iterator[Line]:
    for count in (None, 4, 1):
        items = few_a_class(pair.manifest.items, count) if count else ()
        with trial(pair, items, "parts", seq=CONVERGED) as runs:
            gains = {f"seq_over_{row}": gain(runs["seq"], runs[row]) for row in ("baseline", "views", "seq_shuffled")}
            yield f"parts_{count or 'all'}", scores(runs) | gains


def several_crops(pair: DatasetBackbone) -> dict[str, object]:
    """A linear head on the mean feature of the centre and the corners, and of those mirrored too."""
    data, root = pair.pooled(), pair.workspace.root / pair.manifest.root
    train, held = data.split("train"), replace(data, items=[item for item in data.items if item.split != "train"])
    head = SeqClassifier(supports=0, epochs=CONVERGED["epochs"], learning_rate=0.03, normalize=True, random_state=0)
    head.fit(train.vectors(), train.targets(train.classes))
    crops = np.stack([framewake.encode(_ten_crops(root / item.id), size=SEARCH_SIZE) for item in held.items])
    features = {f"{count}_crops": crops[:, :count].mean(axis=1) for count in (1, 5, 10)}
    return _compared(
        {name: head.predict(each) == held.targets(train.classes) for name, each in features.items()}, "1_crops"
    )


def _ten_crops(path: Path) -> list[Image.Image]:
    """Squares whose middles, which `encode` keeps, are the centre crop and the four corner crops."""
    image = Image.open(path).convert("RGB")
    side = min(image.size)
    margin = round(side / 16)  # what the centre crop cuts off
    centre, across, down = (
        ((length - side) // 2 for length in image.size),
        image.width - side + margin,
        image.height - side + margin,
    )
    corners = [tuple(centre), (-margin, -margin), (across, -margin), (-margin, down), (across, down)]
    crops = [image.crop((left, top, left + side, top + side)) for left, top in corners]
    return crops + [crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for crop in crops]


def _compared(right: dict[str, np.ndarray], control: str) -> dict[str, object]:
    line: dict[str, object] = {name: 100 * each.mean() for name, each in right.items()}
    for name in right.keys() - {control}:
        gains = 100 * (right[name].astype(float) - right[control])
        line[f"{name}_gain"] = with_interval(gains.mean(), mean_replicates(gains[None]))
    return line


def measure(work: Path) -> Iterator[Line]:
    for _, pair in datasets(work, "cars"):
        yield from verdict(pair)
