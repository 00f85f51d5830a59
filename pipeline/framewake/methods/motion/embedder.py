"""A clip as one vector, in coordinates that are fitted to the training classes in closed form."""

from collections.abc import Iterable, Mapping
from math import ceil

import faiss
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from framewake.methods.motion.descriptors import Moving, moving_patches
from framewake.methods.motion.spec import MotionSettings
from framewake.ops.covariance import Scatter
from framewake.recipe import Recipe
from framewake.store import FeatureSet

PARTS = ("feature", "moving_early", "moving_late", "words_early", "words_late", "spread", "change")
_MOST_CLIPS, _WORD_CLIPS = 2000, 256  # of the training split, that the whitening and the words are fitted to
_WORD_PATCHES, _WORD_WIDTH, _WORD_SHARPNESS = 6, 128, 12.0
_SMOOTHING = 1 / 8  # of a clip's length: the σ over which frames are averaged, as no two people keep the same time


class MotionEmbedder:
    """`embed` gives each of the `PARTS` at unit length, side by side: `(B, T, ΣD)`."""

    reads = ("features", "tokens", "outputs")

    def __init__(self, recipe: Recipe, weights: Mapping[str, Tensor]) -> None:
        self._recipe, self.weights = recipe, dict(weights)

    @classmethod
    def fit(cls, settings: MotionSettings, train: FeatureSet) -> "MotionEmbedder":
        embedder = cls(train.needs["tokens"].recipe, {})
        sample = train.take(range(min(len(train), _MOST_CLIPS)))  # the order is that of the hashes
        first = list(embedder._moving(sample.take(range(min(len(sample), _WORD_CLIPS)))))
        for block in ("early", "late"):
            patches = torch.cat([moving[block].patches[:, :, :_WORD_PATCHES].flatten(0, 2) for _, moving in first])
            embedder.weights |= {f"{block}/{name}": value for name, value in _words(patches, settings.words).items()}
        described = [embedder._descriptors(*each) for each in first]
        described += [
            embedder._descriptors(*each) for each in embedder._moving(sample.take(range(_WORD_CLIPS, len(sample))))
        ]
        targets = torch.from_numpy(sample.targets(sample.classes))
        for part in PARTS:
            frames = torch.cat([each[part] for each in described])
            steps = frames.shape[1]
            groups = (steps * targets[:, None] + torch.arange(steps)).flatten()  # a class at one time
            scatter = Scatter.of([frames.flatten(0, 1)], groups, steps * len(sample.classes))
            embedder.weights[f"{part}/centre"] = frames.mean(dim=0)
            embedder.weights[f"{part}/whitening"] = scatter.whitening(settings.shrinkage)
        return embedder

    @property
    def device(self) -> torch.device:
        return self.weights["feature/centre"].device

    @property
    def widths(self) -> list[int]:
        return [self.weights[f"{part}/centre"].shape[-1] for part in PARTS]

    def embed(self, clips: Mapping[str, Tensor], and_reversed: bool = False) -> Tensor:
        described, parts = self._descriptors(clips["features"], moving_patches(clips, self._recipe)), []
        for part in PARTS:
            frames = torch.cat([described[part], described[part].flip(1)]) if and_reversed else described[part]
            parts.append(unit_clips((frames - self.weights[f"{part}/centre"]) @ self.weights[f"{part}/whitening"]))
        return torch.cat(parts, dim=-1)

    def _moving(self, data: FeatureSet) -> Iterable[tuple[Tensor, dict[str, Moving]]]:
        for batch in data.batches(self.reads):
            clips = {name: torch.from_numpy(values) for name, values in batch.items()}
            yield clips["features"], moving_patches(clips, self._recipe)

    def _descriptors(self, features: Tensor, moving: Mapping[str, Moving]) -> dict[str, Tensor]:
        """`(B, T, D)` each, smoothed in time."""
        late = moving["late"]
        found = {"feature": functional.normalize(features, dim=-1), "change": late.mean(late.changes)}
        found["spread"] = (late.mean(late.changes.square()) + 1e-12).sqrt()
        for block, each in moving.items():
            centre, axes, words = (self.weights[f"{block}/{name}"] for name in ("centre", "axes", "words"))
            likeness = functional.normalize((each.patches - centre) @ axes, dim=-1) @ words.T
            found[f"moving_{block}"] = each.mean(each.patches)
            found[f"words_{block}"] = (each.mean((_WORD_SHARPNESS * likeness).softmax(dim=-1)) + 1e-12).sqrt()
        time = torch.arange(features.shape[1], device=features.device) / features.shape[1]
        smoothing = (-0.5 * ((time[:, None] - time) / _SMOOTHING).square()).softmax(dim=-1)
        return {part: smoothing @ frames for part, frames in found.items()}


def unit_clips(frames: Tensor) -> Tensor:
    """`(B, T, D)`, with each clip at unit length."""
    return functional.normalize(frames.flatten(1), dim=-1).view_as(frames)


def _words(patches: Tensor, count: int) -> dict[str, Tensor]:
    """Spherical k-means of patches `(n, W)`, in their half-whitened leading components."""
    centre = patches.mean(dim=0)
    variances, axes = torch.linalg.eigh((patches - centre).T @ (patches - centre) / len(patches))
    axes = (axes / (variances.clamp(min=0) + 0.5 * variances.mean() + 1e-12).sqrt())[:, -_WORD_WIDTH:]
    points = functional.normalize((patches - centre) @ axes, dim=-1).numpy()
    count = min(count, ceil(len(points) / 8))
    clusters = faiss.Kmeans(points.shape[1], count, niter=5, spherical=True, seed=0, min_points_per_centroid=1)
    clusters.train(points)
    return {"centre": centre, "axes": axes.contiguous(), "words": torch.from_numpy(np.array(clusters.centroids))}
