"""The demo's datasets. They are seeded, and made from what scikit-learn and scikit-image install.

The libraries are imported inside the functions, since every run reads DEMOS and few write a dataset.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from framewake.errors import FramewakeError, suggest

DEMOS: dict[str, Literal["images", "actions", "anomaly"]] = {
    "digits": "images",
    "zooms": "actions",
    "intruders": "anomaly",
    "scratches": "anomaly",
}

_DIGITS_PER_CLASS = 30
_ZOOM_PHOTOS = {
    "train": (
        *("astronaut.png", "brick.png", "coins.png", "grass.png"),
        *("hubble_deep_field.jpg", "ihc.png", "moon.png", "page.png"),
    ),
    "val": ("camera.png", "motorcycle_left.png", "retina.jpg"),
    "test": ("chelsea.png", "coffee.png", "rocket.jpg"),
}
_SCENARIOS = {"yard": ("brick.png", (1.15, 0.9, 0.8)), "lawn": ("grass.png", (0.7, 1.05, 0.6))}  # photo, tint
_INTRUDER_FRAMES = 48
_SCRATCHED = {("train", "good"): 30, ("test", "good"): 16, ("test", "scratch"): 8, ("test", "stain"): 8}


def write_demo(name: str, folder: Path) -> Path:
    """Write one of DEMOS into `folder`. Returns the folder or the manifest to scan."""
    if name not in DEMOS:
        raise FramewakeError(f"There is no demo dataset '{name}'. {suggest(name, DEMOS)}")
    return {"digits": _digits, "zooms": _zooms, "intruders": _intruders, "scratches": _scratches}[name](folder)


def _digits(folder: Path) -> Path:
    """Handwritten digits of 8 x 8 pixels (Alpaydin and Kaynak), as class folders."""
    from sklearn.datasets import load_digits

    from framewake.media.overlays import write_picture

    digits, generator = load_digits(), np.random.default_rng(0)
    for label in digits.target_names:
        for row in generator.choice(np.flatnonzero(digits.target == label), _DIGITS_PER_CLASS, replace=False):
            write_picture(folder / f"{label}/{row:04}.png", np.rint(digits.images[row] * 255 / 16).astype(np.uint8))
    return folder


def _zooms(folder: Path) -> Path:
    """Synthetic zooms into and out of photos."""
    from framewake.media.synthetic import CLIP_FRAMES, View, write_motions

    def zoom_in(generator: np.random.Generator) -> list[View]:
        wide = generator.uniform(0.75, 1.0)
        close = wide / generator.uniform(2.0, 3.0)
        target = generator.uniform(0.35, 0.65, 2)
        views = []
        for side in np.geomspace(wide, close, CLIP_FRAMES):
            x, y = target + (0.5 - target) * side  # the target keeps its place in the frame
            views.append((x, y, side))
        return views

    return write_motions(folder, _ZOOM_PHOTOS, ("in", "out"), zoom_in, seed=1)


def _intruders(folder: Path) -> Path:
    """Synthetic surveillance videos. Balls roll through every scene; a cat or a cloud of smoke is the anomaly."""
    from framewake.media.synthetic import film, load_photo, write_manifest, write_video

    generator = np.random.default_rng(2)
    cat = film(load_photo("chelsea.png"), (0.5, 0.5, 1.0))
    grounds = {scenario: load_photo(photo) for scenario, (photo, _) in _SCENARIOS.items()}
    rows = []
    for split, scenario, label in product(("train", "val", "test"), _SCENARIOS, ("normal", "cat", "smoke")):
        x, y = generator.uniform(0.4, 0.6, 2)
        light = np.array(_SCENARIOS[scenario][1]) * generator.uniform(0.85, 1.15)
        frames = list(_rolling_balls(film(grounds[scenario], (x, y, 0.7)) * light, generator))
        interval: tuple[int | str, int | str] = ("", "")
        if label != "normal":
            start, length = int(generator.integers(6, 22)), int(generator.integers(14, 22))
            _intrude(frames[start : start + length], label, cat, generator)
            interval = (start + 1, start + length)
        path = f"{split}/{scenario}_{label}.mp4"
        write_video(folder / path, frames)
        rows.append((path, label, split, scenario, *interval))
    return write_manifest(folder, ("path", "label", "split", "scenario", "anomaly_start", "anomaly_end"), rows)


def _scratches(folder: Path) -> Path:
    """Pieces of a photo of bricks, in MVTec AD's layout. The faults are synthetic, and only the test split has any."""
    from framewake.media.overlays import write_picture
    from framewake.media.synthetic import SIDE, film, load_photo

    generator, wall = np.random.default_rng(3), load_photo("brick.png")
    for (split, label), count in _SCRATCHED.items():
        for number in range(count):
            view = generator.uniform(0.3, 0.7), generator.uniform(0.3, 0.7), 0.45
            pixels, mask = film(wall, view) * generator.uniform(0.9, 1.1), Image.new("L", (SIDE, SIDE))
            (x, y), (across, down) = generator.uniform(0.25, 0.75, 2) * SIDE, generator.uniform(-20, 20, 2)
            if label == "scratch":
                ImageDraw.Draw(mask).line((x - 18, y - down, x + 18, y + down), 255, 3)
            elif label == "stain":
                ImageDraw.Draw(mask).circle((x, y), 7 + abs(across) / 4, 255)
            marked = np.asarray(mask)[..., None] > 0
            pixels = np.where(marked, 235 if label == "scratch" else pixels * (0.7, 0.55, 0.4), pixels)
            write_picture(folder / f"{split}/{label}/{number:02}.png", pixels.clip(0, 255).astype(np.uint8))
            if marked.any():
                write_picture(folder / f"ground_truth/{label}/{number:02}_mask.png", np.asarray(mask))
    return folder


def _rolling_balls(ground: np.ndarray, generator: np.random.Generator) -> Iterator[np.ndarray]:
    starts, speeds = generator.uniform(0, 1, (3, 2)), generator.uniform(-0.02, 0.02, (3, 2))
    colours = generator.uniform(30, 230, (3, 3))
    for time in range(_INTRUDER_FRAMES):
        frame = ground.astype(np.float32)
        for centre, colour in zip((starts + speeds * time) % 1, colours, strict=True):
            frame[_distance(len(frame), centre) < 0.06] = colour
        yield frame


def _intrude(frames: list[np.ndarray], kind: str, cat: np.ndarray, generator: np.random.Generator) -> None:
    """Paint an intruder that crosses all these frames, in place."""
    side = len(cat)
    start, end = generator.uniform(0.3, 0.7, (2, 2))
    for frame, centre in zip(frames, np.linspace(start, end, len(frames)), strict=True):
        distance = _distance(side, centre)[..., None]
        if kind == "cat":
            half = np.tile(cat[::2, ::2], (2, 2, 1))  # the face at half size, repeated so that it can be rolled
            face = np.roll(half, np.rint(centre[::-1] * side - side / 4).astype(int), axis=(0, 1))
            frame += (distance < 0.24) * (face - frame)
        else:
            frame += np.exp(-((distance / 0.3) ** 2)) * (225 - frame)


def _distance(side: int, centre: np.ndarray) -> np.ndarray:
    """`(side, side)`: each pixel's distance from `centre` (x, y), as a share of the side."""
    axis = (np.arange(side) + 0.5) / side
    return np.hypot(axis - centre[0], axis[:, None] - centre[1])
