"""Linear probes for tags: on the pooled feature, and on every patch."""

from collections.abc import Iterator
from math import ceil, prod
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from framewake.backbones.geometry import token_grid
from framewake.device import head_device
from framewake.heads.descent import descend, moments, standardised
from framewake.heads.one_against_rest import OneAgainstRest
from framewake.params.base import Section
from framewake.store import FeatureSet
from framewake.tasks.classify.calibration import least_loss
from framewake.tasks.classify.tensor_model import Tensors, tensor_batches
from framewake.tasks.classify.token_batches import TokenBatches, some_tokens
from framewake.tasks.model import Context
from framewake.tasks.tags.calibration import TagCalibration, usual_logits
from framewake.tasks.tags.model import Tagger
from framewake.tasks.tags.scores import marks_of
from framewake.vectors import unit_length

_PENALTIES = (0.1, 1.0, 0.3, 0.03, 0.01, 0.001)  # of the control; the first is the default
_EPOCHS, _FEWEST_EPOCHS, _FEWEST_STEPS, _MOST_STEPS, _BATCH = 8, 2, 300, 3000, 32
_RATE, _WEIGHT_DECAY, _SHARPNESS, _KEPT_PATCHES, _PENALTY = 0.01, 1.0, 3.0, 0.25, 0.1
_POOLED_SHARES = (0.25, 0.0, 0.5, 0.75)  # of the pooled feature in the sum; the first is the default
_MEASURED_ITEMS = 64


class LinearTagger(Tagger):
    """The control: a logistic regression for each tag, on the pooled feature."""

    Settings = Section

    @classmethod
    def learn(cls, settings: Any, train: FeatureSet, val: FeatureSet, chosen: dict[str, Any], context: Context) -> Self:
        problem, penalty = OneAgainstRest(train.vectors(), marks_of(train.items, chosen["classes"])), _PENALTIES[0]
        # From the strongest penalty down, each solution is a good start for the next.
        layers = {each: problem.solve(each) for each in sorted(_PENALTIES if val else [penalty], reverse=True)}
        if val:
            features, marks = unit_length(val.vectors()), marks_of(val.items, chosen["classes"])
            scores = (layers[each][0] @ features.T + layers[each][1][:, None] for each in _PENALTIES)
            penalty = _PENALTIES[least_loss([TagCalibration.of(each, marks).losses for each in scores])]
        return cls(settings, _layer_weights(*layers[penalty]), chosen | {"penalty": penalty}, context)

    def refit(self, data: FeatureSet) -> Self:
        layer = OneAgainstRest(data.vectors(), marks_of(data.items, self.classes)).solve(self.chosen["penalty"])
        return type(self)(self.settings, _layer_weights(*layer), self.chosen, self.context)

    def scores(self, batch: Tensors) -> Tensor:
        return _pooled_scores(self.weights, batch)


class PatchTagger(Tagger):
    """A linear probe on every patch, added to one on the pooled feature.

    A photo's score for a tag is the mean of its patches' scores, weighted by their own softmax. So a few patches can
    decide, and a small object counts. Only the photos' tags are needed, as in multiple-instance learning.
    """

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
        sample = tensor_batches(data.take(range(0, len(data), ceil(len(data) / _MEASURED_ITEMS))), ["outputs"])
        mean, deviation = moments(torch.cat([batch["outputs"][:, self._prefix :] for batch in sample]))
        pooled = _layer_weights(*OneAgainstRest(data.vectors(), marks).solve(_PENALTY))
        batches = TokenBatches(data, "outputs", lambda each: standardised(each, mean, deviation), evens_classes=False)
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

        curve = list(descend(f"{data.name}: training {self.context.name}", optimizer, epochs, per_epoch, losses))
        learned = {"patch_weight": weight.detach().cpu(), "patch_bias": bias.detach().cpu()}
        weights = {"mean": mean, "deviation": deviation} | pooled | learned
        model = type(self)(self.settings, weights, self.chosen, self.context)
        model.curves = {"training loss": list(enumerate(curve, start=1))}
        return model

    @property
    def _prefix(self) -> int:
        return token_grid(self.context.needs["outputs"].recipe.backbone).prefix

    def _parts(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        """The scores of the patches and of the pooled feature, `(n, tags)` each."""
        weights = self.weights
        patches = standardised(batch["outputs"][:, self._prefix :], weights["mean"], weights["deviation"])
        return _patch_scores(patches, weights["patch_weight"], weights["patch_bias"]), _pooled_scores(weights, batch)


def _pooled_scores(weights: Tensors, batch: Tensors) -> Tensor:
    return functional.linear(functional.normalize(batch["features"], dim=-1), weights["weight"], weights["bias"])


def _layer_weights(weight: np.ndarray, bias: np.ndarray) -> dict[str, Tensor]:
    return {"weight": torch.tensor(weight).float(), "bias": torch.tensor(bias).float()}


def _patch_scores(patches: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`(n, N, W)` → `(n, tags)`."""
    scores = patches @ weight.T
    return ((_SHARPNESS * scores).softmax(dim=1) * scores).sum(dim=1) + bias
