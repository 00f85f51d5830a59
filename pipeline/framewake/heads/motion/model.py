"""Few-shot matching by the cosine to each class's mean, over a mix of descriptors that validation classes chose."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from framewake.heads.motion.embedder import MotionEmbedder
from framewake.heads.motion.mixes import MIXES
from framewake.heads.motion.settings import MotionDesign
from framewake.store import FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import Embedded, Embedder, FewShotModel
from framewake.tasks.few_shot.validation import ValidationClasses, gain_noise
from framewake.tasks.model import Context

_DEFAULT_SCALE, _SCALES = 20.0, (1.0, 100.0)  # from a cosine to a logit
_TEXT_SCALE = 100.0  # about what CLIP and SigLIP learned in pre-training
_TEXT_WEIGHTS = (0.5, 0.0, 0.2, 1.0)  # the first is the default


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
        chosen = {
            "mix": next(iter(MIXES)),
            "scale": _DEFAULT_SCALE,
            "text_weight": _TEXT_WEIGHTS[0] * settings.motion.text,
        }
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
            best = _clearly_best(
                [_scale(each / _DEFAULT_SCALE) * each / _DEFAULT_SCALE for each in fused], validation, episodes
            )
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
        zero_shot = None if text is None else _TEXT_SCALE * self.descriptors.features(queries) @ text.T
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
        """Each shot is further evidence, while the text stays one."""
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
    return (_TEXT_SCALE * features @ text.T)[query[:, :, None], classes[:, None]]


def _losses(logits: Tensor) -> np.ndarray:
    """`(episodes, n_way)`. A little doubt in the labels keeps a faultless validation from meaning certainty."""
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
