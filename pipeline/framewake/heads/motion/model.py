"""Few-shot matching by the cosine to each class's mean, over a mix of descriptors that validation classes chose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from framewake.heads.logistic import TEXT_SCALE
from framewake.heads.motion.embedder import PARTS, MotionEmbedder, unit_clips
from framewake.heads.motion.settings import MotionDesign
from framewake.store import FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import Embedded, Embedder, FewShotModel
from framewake.tasks.few_shot.validation import ValidationClasses, gain_noise
from framewake.tasks.model import Context

_DEFAULT_SCALE, _SCALES = 20.0, (1.0, 100.0)  # from a cosine to a logit
_TEXT_WEIGHTS = (0.5, 0.0, 0.2, 1.0)  # the first is the default


@dataclass(frozen=True)
class Mix:
    """The product of two clips' vectors is the weighted mean of their descriptors' cosines."""

    weights: Mapping[str, float]
    order: float = 1.0  # the factor on each time step's difference from the clip's mean
    emphasis: float = 0.0  # on what tells the training classes apart, which helps where new classes move as those do

    def with_feature(self, weight: float) -> "Mix":
        return replace(self, weights={**self.weights, "feature": weight})

    def vectors(self, frames: Tensor, embedder: MotionEmbedder) -> Tensor:
        """Embedded clips `(B, T, D)` → unit vectors `(B, D')`."""
        parts = embedder.parts(torch.lerp(frames.mean(dim=1, keepdim=True), frames, self.order))
        if self.emphasis:
            parts = {name: embedder.emphasised(name, parts[name], self.emphasis) for name in PARTS}
        scaled = [weight**0.5 * unit_clips(parts[name]).flatten(1) for name, weight in self.weights.items()]
        return functional.normalize(torch.cat(scaled, dim=1), dim=1)


_MOVEMENT = dict(zip(PARTS, (0.5, 1.0, 1.0, 1.5, 1.5, 1.0, 0.5), strict=True))
# The first is the default. `scene` is the feature as it is, for actions that their surroundings give away.
MIXES = {
    "movement": Mix(_MOVEMENT, emphasis=0.5),
    "movement, in little order": Mix(_MOVEMENT, 0.5, emphasis=0.5),
    "change": Mix(_MOVEMENT | {"change": 4.0}, 2.0),
    "movement and scene": Mix(_MOVEMENT | {"scene": 2.0}, 0.5),
    "scene": Mix(_MOVEMENT | {"scene": 10.0}, 0.5),
}


class MotionModel(FewShotModel):
    """`chosen` holds the name of the `mix`, the `scale` of its cosines and the `text_weight`."""

    Settings: ClassVar[type[MotionDesign]] = MotionDesign

    def __init__(self, descriptors: MotionEmbedder, chosen: Mapping[str, Any]) -> None:
        self.descriptors, self.chosen = descriptors, dict(chosen)
        self.mix, self.uses_text = MIXES[chosen["mix"]], chosen["text_weight"] > 0

    @classmethod
    @torch.no_grad()
    def fit(cls, settings: MotionDesign, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        descriptors = MotionEmbedder.fit(settings.motion, train)
        validation = ValidationClasses(val, settings.episodes)
        text_weight = _TEXT_WEIGHTS[0] * settings.motion.text
        chosen = {"mix": next(iter(MIXES)), "scale": _DEFAULT_SCALE, "text_weight": text_weight}
        if not validation.can_rank:
            model = cls(descriptors, chosen)
            model.notes = ["with the default mix, as choosing needs two validation classes of two clips"]
            return model

        [frames], episodes = validation.clips.encode(descriptors), validation.episodes(min(settings.episodes.shots))
        vectors = (MIXES[name].vectors(frames, descriptors) for name in MIXES)
        cosines = [episode_cosines(each, each, episodes) for each in vectors]
        scales = [_scale(each) for each in cosines]
        best = _clearly_best([scale * each for scale, each in zip(scales, cosines, strict=True)], validation, episodes)
        chosen |= {"mix": list(MIXES)[best], "scale": scales[best]}
        logits = scales[best] * cosines[best]
        if settings.motion.text:
            zero_shot = _episode_texts(descriptors.features(frames), validation.clips.text, episodes)
            fused = [logits + weight * zero_shot for weight in _TEXT_WEIGHTS]
            rescaled = [_scale(each / _DEFAULT_SCALE) * each / _DEFAULT_SCALE for each in fused]
            best = _clearly_best(rescaled, validation, episodes)
            chosen["text_weight"], logits = _TEXT_WEIGHTS[best], fused[best]
        model = cls(descriptors, chosen)
        model.validation = float(validation.by_clip(logits.argmax(-1).numpy(), episodes)[0].mean())
        return model

    @property
    def embedder(self) -> Embedder:
        return self.descriptors

    def vectors(self, frames: Tensor) -> Tensor:
        """Embedded clips `(B, T, D)` → the unit vectors that are matched, `(B, D')`."""
        return self.mix.vectors(frames, self.descriptors)

    @torch.no_grad()
    def predict(self, queries: Tensor, supports: Sequence[Tensor], text: Tensor | None) -> Tensor:
        prototypes = functional.normalize(torch.stack([self.vectors(shots).sum(0) for shots in supports]), dim=-1)
        zero_shot = None if text is None else TEXT_SCALE * self.descriptors.features(queries) @ text.T
        return self._fused(self.vectors(queries) @ prototypes.T, zero_shot, min(map(len, supports)))

    @torch.no_grad()
    def episode_logits(self, split: Embedded, episodes: Episodes, queries: Tensor) -> Tensor:
        cosines = episode_cosines(self.vectors(queries), self.vectors(split.frames), episodes)
        features = self.descriptors.features(queries)
        zero_shot = None if split.text is None else _episode_texts(features, split.text, episodes)
        return self._fused(cosines, zero_shot, episodes.support.shape[-1])

    def save(self) -> Saved:
        return Saved({name: value.cpu().numpy() for name, value in self.descriptors.weights.items()}, self.chosen)

    @classmethod
    def load(cls, settings: MotionDesign, saved: Saved, context: Context) -> Self:
        weights = {name: torch.tensor(value) for name, value in saved.weights.items()}
        return cls(MotionEmbedder(context.needs["tokens"].recipe, weights), saved.chosen)

    def _fused(self, cosines: Tensor, zero_shot: Tensor | None, shots: int) -> Tensor:
        """The text counts less as the shots grow."""
        logits = self.chosen["scale"] * cosines
        return logits if zero_shot is None else logits + self.chosen["text_weight"] / shots**0.5 * zero_shot


def episode_cosines(queries: Tensor, supports: Tensor, episodes: Episodes) -> Tensor:
    """Unit vectors `(clips, D)` → each query's cosine to each class's mean shot, `(episodes, n_way, n_way)`.

    It is worked out from the clips' pairwise products, so an episode's cost does not depend on D.
    """
    support, query = (torch.as_tensor(rows, device=queries.device) for rows in (episodes.support, episodes.query))
    products = (queries @ supports.T)[query[:, :, None, None], support[:, None]].sum(-1)
    lengths = (supports @ supports.T)[support[..., None], support[..., None, :]].sum((-2, -1)).clamp(min=1e-12).sqrt()
    return products / lengths[:, None]


def _episode_texts(features: Tensor, text: Tensor, episodes: Episodes) -> Tensor:
    query, classes = (torch.as_tensor(rows, device=features.device) for rows in (episodes.query, episodes.classes))
    return (TEXT_SCALE * features @ text.T)[query[:, :, None], classes[:, None]]


def _losses(logits: Tensor) -> np.ndarray:
    """`(episodes, n_way)`. Labels are smoothed, or a validation with no error would choose the largest scale."""
    log_probabilities = logits.log_softmax(-1)
    return -torch.lerp(log_probabilities.diagonal(dim1=1, dim2=2), log_probabilities.mean(-1), 0.01).numpy()


def _scale(cosines: Tensor) -> float:
    found = minimize_scalar(lambda scale: _losses(scale * cosines).mean(), bounds=_SCALES, options={"xatol": 0.1})
    return round(float(found.x), 1)


def _clearly_best(candidates: Sequence[Tensor], validation: ValidationClasses, episodes: Episodes) -> int:
    """The first, unless another's loss is lower by a standard error. A loss swings less than an accuracy."""
    losses, labels = zip(*(validation.clip_means(_losses(logits), episodes) for logits in candidates), strict=True)
    gains = [losses[0] - each for each in losses]
    return int(np.argmax([gain.mean() - gain_noise(gain, labels[0]) for gain in gains]))
