"""A linear probe on every patch, added to one on the pooled feature.

A photo's score for a tag is the mean of its patches' scores, weighted by their own softmax. So a few patches can
decide, and a small object counts. Only the photos' tags are needed, as in multiple-instance learning.
"""

from collections.abc import Iterator
from math import ceil, prod
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from framewake.backbones.geometry import token_grid
from framewake.device import head_device
from framewake.heads.descent import descend
from framewake.heads.one_against_rest import OneAgainstRest
from framewake.methods.tagging.linear import layer_weights, pooled_scores
from framewake.params.base import Section
from framewake.store import FeatureSet
from framewake.tasks.classify.calibration import least_loss
from framewake.tasks.classify.tensor_model import Tensors, tensor_batches
from framewake.tasks.classify.token_batches import TokenBatches, some_tokens
from framewake.tasks.model import Context
from framewake.tasks.tags.calibration import TagCalibration, usual_logits
from framewake.tasks.tags.model import Tagger
from framewake.tasks.tags.scores import marks_of

_EPOCHS, _FEWEST_EPOCHS, _FEWEST_STEPS, _MOST_STEPS, _BATCH = 8, 2, 300, 3000, 32
_RATE, _WEIGHT_DECAY, _SHARPNESS, _KEPT_PATCHES, _PENALTY = 0.01, 1.0, 3.0, 0.25, 0.1
_POOLED_SHARES = (0.25, 0.0, 0.5, 0.75)  # of the pooled feature in the sum; the first is the default
_MEASURED_ITEMS = 64


class PatchTagger(Tagger):
    Settings = Section

    @classmethod
    def learn(cls, settings: Any, train: FeatureSet, val: FeatureSet, chosen: dict[str, Any], context: Context) -> Self:
        model = cls(settings, {}, chosen | {"pooled_share": _POOLED_SHARES[0]}, context).refit(train)
        if val:
            parts = [torch.stack(model._parts(batch)) for batch in tensor_batches(val, chosen["reads"])]
            (patches, pooled), marks = torch.cat(parts, dim=1), marks_of(val.items, model.classes)
            tried = [TagCalibration.of(patches.lerp(pooled, share).T.numpy(), marks) for share in _POOLED_SHARES]
            model.chosen["pooled_share"] = _POOLED_SHARES[least_loss([each.losses for each in tried])]
        return model

    def scores(self, batch: Tensors) -> Tensor:
        patches, pooled = self._parts(batch)
        return patches + self.chosen["pooled_share"] * (pooled - patches)

    def refit(self, data: FeatureSet) -> Self:
        marks, (count, width) = marks_of(data.items, self.classes), data.shape("outputs")
        fixed = self._moments(data) | layer_weights(*OneAgainstRest(data.vectors(), marks).solve(_PENALTY))
        batches = TokenBatches(data, "outputs", lambda tokens: _standardised(fixed, tokens), evens_classes=False)
        device = head_device(self.context.device, _BATCH * len(marks) * prod((count, width)))
        weight = torch.zeros(len(marks), width, device=device, requires_grad=True)
        bias = torch.tensor(usual_logits(marks), dtype=torch.float32, device=device, requires_grad=True)

        per_epoch, generator = batches.steps_per_epoch(_BATCH), np.random.default_rng(0)
        epochs = max(min(_EPOCHS, _MOST_STEPS // per_epoch), _FEWEST_EPOCHS, ceil(_FEWEST_STEPS / per_epoch))
        groups: Any = [{"params": weight, "weight_decay": _WEIGHT_DECAY}, {"params": bias, "weight_decay": 0}]
        # Adam moves every weight alike, so wider tokens need a lower rate to move their scores as far.
        optimizer = torch.optim.AdamW(groups, _RATE * 384 / width, fused=True)

        def losses() -> Iterator[Tensor]:
            for rows, tokens in batches.epoch(_BATCH, generator):
                kept = some_tokens(count, self._prefix, _KEPT_PATCHES, generator)[self._prefix :]
                scores = _patch_scores(tokens.index_select(1, kept).to(device).float(), weight, bias)
                yield functional.binary_cross_entropy_with_logits(scores, scores.new_tensor(marks[:, rows].T))

        curves = descend(f"{data.name}: training {self.context.name}", optimizer, epochs, per_epoch, losses)
        learned = {"patch_weight": weight.detach().cpu(), "patch_bias": bias.detach().cpu()}
        model = type(self)(self.settings, fixed | learned, self.chosen, self.context)
        model.curves = curves
        return model

    @property
    def _prefix(self) -> int:
        return token_grid(self.context.needs["outputs"].recipe.backbone).prefix

    def _parts(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        """The scores of the patches and of the pooled feature, `(n, tags)` each."""
        weights, patches = self.weights, _standardised(self.weights, batch["outputs"][:, self._prefix :])
        return _patch_scores(patches, weights["patch_weight"], weights["patch_bias"]), pooled_scores(weights, batch)

    def _moments(self, data: FeatureSet) -> dict[str, Tensor]:
        """Each channel's mean and deviation. A small deviation is raised, or it would blow up noise."""
        sample = data.take(range(0, len(data), ceil(len(data) / _MEASURED_ITEMS)))
        patches = torch.cat(
            [_normed(each["outputs"][:, self._prefix :]) for each in tensor_batches(sample, ["outputs"])]
        )
        variance, mean = torch.var_mean(patches, dim=(0, 1), correction=0)
        return {"mean": mean, "deviation": (0.9 * variance + 0.1 * variance.mean() + 1e-8).sqrt()}


def _patch_scores(patches: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`(n, N, W)` → `(n, tags)`."""
    scores = patches @ weight.T
    return ((_SHARPNESS * scores).softmax(dim=1) * scores).sum(dim=1) + bias


def _normed(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:])


def _standardised(weights: Tensors, tokens: Tensor) -> Tensor:
    return (_normed(tokens) - weights["mean"]) / weights["deviation"]
