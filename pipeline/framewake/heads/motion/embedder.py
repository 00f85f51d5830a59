"""A clip as one vector, in coordinates that are fitted to the training classes in closed form."""

from collections.abc import Iterable, Mapping
from itertools import chain
from math import ceil

import torch
from torch import Tensor
from torch.nn import functional

from framewake.heads.covariance import Scatter
from framewake.heads.motion.appearance import appearance, class_means, fit_appearance
from framewake.heads.motion.descriptors import Moving, moving_patches
from framewake.heads.motion.settings import MotionSettings
from framewake.recipe import Recipe
from framewake.store import FeatureSet
from framewake.tasks.classify.tensor_model import tensor_batches

PARTS = ("feature", "moving_early", "moving_late", "words_early", "words_late", "spread", "change")
_MOST_CLIPS, _WORD_CLIPS = 2000, 256  # of the training split, that the whitening and the words are fitted to
_APPEARANCE_CLIPS, _CLASS_AXES = 1000, 64  # the model keeps a vector for each
_WORD_PATCHES, _WORD_WIDTH, _WORD_SHARPNESS, _WORD_ROUNDS = 6, 128, 12.0, 5
_STEPS = 4  # in time, that are kept of a clip
_SMOOTHING = 1 / 8  # of a clip's length: the σ over which frames are averaged, as no two people keep the same time


class MotionEmbedder:
    """`embed` gives each of the whitened `PARTS`, and then the plain feature, side by side: `(B, T, ΣD)`."""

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
        rest = embedder._moving(sample.take(range(_WORD_CLIPS, len(sample))))
        described = [embedder._descriptors(*each) for each in chain(first, rest)]
        targets = torch.from_numpy(sample.targets(sample.classes))
        joined = {part: torch.cat([each[part] for each in described]) for part in PARTS}
        for part, frames in joined.items():
            steps = frames.shape[1]
            groups = (steps * targets[:, None] + torch.arange(steps)).flatten()  # a class at one time
            scatter = Scatter.of([frames.flatten(0, 1).numpy()], groups.numpy(), steps * len(sample.classes))
            embedder.weights[f"{part}/centre"] = frames.mean(dim=0)
            embedder.weights[f"{part}/whitening"] = torch.from_numpy(scatter.whitening(settings.shrinkage))
        embedder._fit_joint({part: frames[:_APPEARANCE_CLIPS] for part, frames in joined.items()}, targets)
        return embedder

    def _fit_joint(self, described: Mapping[str, Tensor], targets: Tensor) -> None:
        """What is fitted to all whitened parts at once."""
        whitened, looks = self._whitened(described), self._looks(described)
        known, coefficients = fit_appearance(looks, whitened, targets := targets[: len(looks)])
        self.weights |= {"appearance/known": known, "appearance/coefficients": coefficients}
        cleaned = whitened - appearance(looks, known, coefficients)
        for part, frames in zip(PARTS, cleaned.split(self._widths, dim=-1), strict=True):
            means = class_means(unit_clips(frames).flatten(1), targets)
            axes = torch.linalg.svd(means - means.mean(dim=0), full_matrices=False).Vh
            self.weights[f"{part}/class_axes"] = axes[: max(min(len(means) - 1, _CLASS_AXES), 1)].contiguous()

    @property
    def device(self) -> torch.device:
        return self.weights["feature/centre"].device

    def to(self, device: torch.device) -> "MotionEmbedder":
        self.weights = {name: value.to(device) for name, value in self.weights.items()}
        return self

    def parts(self, frames: Tensor) -> dict[str, Tensor]:
        """What `embed` gave, by name. `scene` is the feature, centred and not whitened."""
        *whitened, plain = frames.split([*self._widths, self._widths[0]], dim=-1)
        return dict(zip(PARTS, whitened, strict=True)) | {"scene": plain - self.weights["feature/centre"]}

    def emphasised(self, part: str, frames: Tensor, gain: float) -> Tensor:
        """A part `(B, T, D)`, with `gain` times more of the directions in which the training classes differ."""
        axes = self.weights[f"{part}/class_axes"]
        return frames + gain * (frames.flatten(1) @ axes.T @ axes).view_as(frames)

    def features(self, frames: Tensor) -> Tensor:
        """Each embedded clip's unit mean feature `(B, C)`, which class texts can be compared with."""
        return functional.normalize(frames[..., -self.weights["feature/centre"].shape[-1] :].mean(dim=1), dim=-1)

    def embed(self, clips: Mapping[str, Tensor], and_reversed: bool = False, *, keep_looks: bool = False) -> Tensor:
        described = self._descriptors(clips["features"], moving_patches(clips, self._recipe))
        if and_reversed:
            described = {part: torch.cat([frames, frames.flip(1)]) for part, frames in described.items()}
        whitened = self._whitened(described)
        if not keep_looks:
            fitted = (self.weights[f"appearance/{name}"] for name in ("known", "coefficients"))
            whitened = whitened - appearance(self._looks(described), *fitted)
        return torch.cat([whitened, described["feature"]], dim=-1)

    @staticmethod
    def smoothed(frames: Tensor) -> Tensor:
        """`(B, T, D)` → `(B, steps, D)`: weighted means around evenly spaced times."""
        counts = frames.shape[1], min(frames.shape[1], _STEPS)
        times, steps = ((torch.arange(count, device=frames.device) + 0.5) / count for count in counts)
        return (-0.5 * ((steps[:, None] - times) / _SMOOTHING).square()).softmax(dim=-1) @ frames

    @property
    def _widths(self) -> list[int]:
        return [self.weights[f"{part}/centre"].shape[-1] for part in PARTS]

    def _whitened(self, described: Mapping[str, Tensor]) -> Tensor:
        """Each part at unit length, side by side."""
        centred = {part: described[part] - self.weights[f"{part}/centre"] for part in PARTS}
        return torch.cat([unit_clips(centred[part] @ self.weights[f"{part}/whitening"]) for part in PARTS], dim=-1)

    def _looks(self, described: Mapping[str, Tensor]) -> Tensor:
        return (described["feature"] - self.weights["feature/centre"]).mean(dim=1)

    def _moving(self, data: FeatureSet) -> Iterable[tuple[Tensor, dict[str, Moving]]]:
        for clips in tensor_batches(data, self.reads):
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
        return {part: self.smoothed(frames) for part, frames in found.items()}


def unit_clips(frames: Tensor) -> Tensor:
    """`(B, T, D)`, with each clip at unit length."""
    return functional.normalize(frames.flatten(1), dim=-1).view_as(frames)


def _words(patches: Tensor, count: int) -> dict[str, Tensor]:
    """Spherical k-means of patches `(n, W)`, in their half-whitened leading components."""
    centre = patches.mean(dim=0)
    variances, axes = torch.linalg.eigh((patches - centre).T @ (patches - centre) / len(patches))
    axes = (axes / (variances.clamp(min=0) + 0.5 * variances.mean() + 1e-12).sqrt())[:, -_WORD_WIDTH:]
    points = functional.normalize((patches - centre) @ axes, dim=-1)
    first = torch.randperm(len(points), generator=torch.Generator().manual_seed(1))
    words = points[first[: min(count, ceil(len(points) / 8))]]
    for _ in range(_WORD_ROUNDS):  # a word that no patch is nearest to stays where it is
        words = functional.normalize((1e-6 * words).index_add(0, (points @ words.T).argmax(dim=1), points), dim=-1)
    return {"centre": centre, "axes": axes.contiguous(), "words": words}
