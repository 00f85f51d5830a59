"""The network: an encoder, text-enhanced prototypes and a matcher (eq. 4 and 7-10)."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framewake.device import pick_device
from framewake.heads.logistic import TEXT_SCALE
from framewake.methods.tsam.encoders import BlockAdapters, Frozen, SideAdapter, zero_linear
from framewake.methods.tsam.matching import clip_distances
from framewake.methods.tsam.settings import Choice, Design
from framewake.recipe import Recipe
from framewake.tasks.model import Context

if TYPE_CHECKING:
    from framewake.backbones.base import Backbone

_MERGE_WIDTH = 64


def unit(vectors: Tensor) -> Tensor:
    return F.normalize(vectors, dim=-1)


class MergeBlock(nn.Module):
    """The transformer block that prototypes and queries share. It starts as the identity, and ignores order.

    It is narrow because each of the 50,000 prototypes of a 5-shot test passes through it.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.rms = channels**-0.5  # of a unit vector
        self.down = nn.Linear(channels, _MERGE_WIDTH)
        self.block = nn.TransformerEncoderLayer(
            _MERGE_WIDTH, nhead=4, dim_feedforward=2 * _MERGE_WIDTH, dropout=0, batch_first=True, norm_first=True
        )
        self.up = zero_linear(_MERGE_WIDTH, channels)

    def forward(self, frames: Tensor) -> Tensor:
        mixed = self.block(self.down(frames.flatten(0, -3)) / self.rms)
        return frames + self.up(self.rms * mixed).view_as(frames)


class Network(nn.Module):
    """`Network(design)` is step 0 of any design: it reads the stored features, and needs no backbone."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.encoder: Frozen | BlockAdapters | SideAdapter = Frozen()
        self.merge: nn.Module = nn.Identity()
        self.loss_sharpness = 1.0  # a further factor on the few-shot logits, in the loss alone
        self.log_scale = nn.Parameter(torch.tensor(math.log(design.logit_scale)))
        self.log_text_scale = nn.Parameter(torch.tensor(math.log(TEXT_SCALE)))

    @classmethod
    def adapted(cls, design: Design, recipe: Recipe, backbone: Callable[[], "Backbone"], seed: int = 0) -> Self:
        """The model with its trainable parts. `backbone` is called only for adapters inside the blocks."""
        model = cls(design)
        frozen = backbone() if design.encoder == "blocks" else None
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            model.encoder = SideAdapter(design, recipe) if frozen is None else BlockAdapters(design, recipe, frozen)
            model.merge = MergeBlock(recipe.backbone.channels)
        return model

    @classmethod
    def for_run(cls, design: Design, context: Context, seed: int = 0) -> Self:
        """The same for a run's tokens, on its device."""
        device, recipe = pick_device(context.device), context.needs["tokens"].recipe
        return cls.adapted(design, recipe, lambda: context.backbone().to(device), seed).to(device)

    def with_weights(self, weights: Mapping[str, np.ndarray]) -> Self:
        """Take what `weights()` gave."""
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return self

    def weights(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    @property
    def device(self) -> torch.device:
        return self.log_scale.device

    @property
    def reads(self) -> tuple[str, ...]:
        return self.encoder.reads

    def embed(self, clips: Mapping[str, Tensor], and_reversed: bool = False) -> Tensor:
        """A store's arrays → unit frames `(B, T, C)`, or `(2B, T, C)` with the reversed clips."""
        return unit(self.encoder(clips, and_reversed))

    def prepare(self, frames: Tensor, choice: Choice, text: Tensor | None = None) -> Tensor:
        """What is matched, `(..., T, C)`: a query's frames, or the mean of a class's shots with its text `(..., C)`."""
        if choice.motion_weight != 1:
            frames = torch.lerp(frames.mean(-2, keepdim=True), frames, choice.motion_weight)
        if text is not None:
            frames = frames + text[..., None, :]  # eq. 4
        if self.design.matcher == "mean":
            frames = frames.mean(-2, keepdim=True)
        return unit(self.merge(frames))

    def few_shot_logits(self, queries: Tensor, prototypes: Tensor, choice: Choice) -> Tensor:
        """Prepared `(E, Q, T, C)` and `(E, N, T, C)` → `(E, Q, N)`. The nearest class scores highest (eq. 8)."""
        return -self.log_scale.exp() * clip_distances(queries, prototypes, self.design, choice.order_weight)

    def text_logits(self, frames: Tensor, text: Tensor) -> Tensor:
        """Clips `(B, T, C)` against class texts `(K, C)` → `(B, K)`."""
        return self.log_text_scale.exp() * unit(frames.mean(1)) @ text.T

    def loss(self, frames: Tensor, classes: Tensor, text: Tensor | None, choice: Choice) -> Tensor:
        """Eq. 10 for `frames` (n_way, clips, T, C) of `classes` (n_way,). `text` (K, C) covers all training classes.

        Clip j of every class forms one 1-shot support set, and all the other clips are its queries.
        """
        n_way, clips = frames.shape[:2]
        queries = self.prepare(frames, choice)
        prototypes = queries if text is None else self.prepare(frames, choice, text[classes, None])
        logits = self.few_shot_logits(queries.flatten(0, 1)[None], prototypes.flatten(0, 1)[None], choice)
        logits = self.loss_sharpness * logits
        log_right = logits.reshape(n_way, clips, n_way, clips).log_softmax(2).diagonal(dim1=0, dim2=2).mean(-1)
        loss = (log_right.diagonal().sum() - log_right.sum()) / (clips * (clips - 1))
        if text is None:
            return loss
        labels = classes[:, None].expand(-1, clips).flatten()
        return loss + F.cross_entropy(self.text_logits(frames.flatten(0, 1), text), labels)
