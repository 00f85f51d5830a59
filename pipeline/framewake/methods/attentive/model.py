"""Attentive pooling: each query weighs the tokens, and has a narrow projection of its own for what it gathers."""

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
from framewake.methods.attentive.spec import AttentiveSettings
from framewake.store import FeatureSet
from framewake.tasks.classify.calibration import Calibration, ranking_part
from framewake.tasks.classify.tensor_model import TensorClassifier, Tensors, tensor_batches
from framewake.tasks.classify.token_batches import TokenBatches, some_tokens
from framewake.tasks.model import Context

_FEWEST_STEPS, _FEWEST_EPOCHS, _VALUE_WIDTH, _SMOOTHING, _MEASURED_ITEMS = 200, 3, 48, 0.1, 128
_SHARPNESS = 8  # of attention, so that the queries learn as fast as the layers after them
# The pooled feature alone fits the training set, and would leave the queries nothing to learn.
_FEATURE_SCALE, _FEATURE_DROPOUT, _VALUE_DROPOUT = 0.4, 0.5, 0.3


class AttentiveModel(TensorClassifier):
    Settings = AttentiveSettings

    @classmethod
    def fit(cls, settings: AttentiveSettings, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        chosen: dict[str, Any] = {"classes": train.classes, "reads": ["features", "outputs"], "scale": 1.0}
        model = cls(settings, {}, chosen, context).refit(train)
        if known := ranking_part(val, train.classes):
            chosen["scale"] = Calibration.of(model.logits_of(known), known.targets(train.classes)).scale
        return model

    def logits(self, batch: Tensors) -> Tensor:
        pooled = batch["features"] if batch["features"].ndim == 2 else batch["features"].mean(dim=1)
        tokens = _standardised(self.weights, "token", batch["outputs"])
        return self.chosen["scale"] * _logits(self.weights, _standardised(self.weights, "feature", pooled), tokens)

    def refit(self, data: FeatureSet) -> Self:
        settings, shape = self.settings, data.shape("outputs")
        device = head_device(self.context.device, 2 * settings.batch_size * settings.queries * prod(shape))
        fixed = _moments(data.take(range(0, len(data), ceil(len(data) / _MEASURED_ITEMS))))
        batches = TokenBatches(data, "outputs", lambda tokens: _standardised(fixed, "token", tokens))
        features = _standardised(fixed, "feature", torch.from_numpy(data.vectors()))
        targets, generator = torch.from_numpy(data.targets(self.classes)), np.random.default_rng(settings.seed)
        learned = _first_weights(settings, shape, features.shape[1], len(self.classes))
        learned = {name: value.to(device).requires_grad_() for name, value in learned.items()}

        per_epoch = batches.steps_per_epoch(settings.batch_size)
        epochs = min(settings.epochs, max(settings.steps // per_epoch, _FEWEST_EPOCHS))
        epochs = max(epochs, ceil(_FEWEST_STEPS / per_epoch))
        optimizer = torch.optim.AdamW(
            learned.values(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        prefix = token_grid(self.context.needs["outputs"].recipe.backbone).prefix

        def losses() -> Iterator[Tensor]:
            for rows, tokens in batches.epoch(settings.batch_size, generator):
                tokens = tokens.index_select(-2, some_tokens(shape[-2], prefix, settings.kept_patches, generator))
                logits = _logits(learned, features[rows].to(device), tokens.to(device).float(), generator)
                yield functional.cross_entropy(logits, targets[rows].to(device), label_smoothing=_SMOOTHING)

        curve = list(descend(f"{data.name}: training {self.context.name}", optimizer, epochs, per_epoch, losses))
        weights = fixed | {name: value.detach().cpu() for name, value in learned.items()}
        model = type(self)(settings, weights, self.chosen, self.context)
        model.curves = {"training loss": list(enumerate(curve, start=1))}
        return model


def _logits(weights: Tensors, features: Tensor, tokens: Tensor, noise: np.random.Generator | None = None) -> Tensor:
    """Standardised features `(n, C)` and tokens `(n, N, W)` or `(n, T, N, W)` → `(n, classes)`. `noise` drops out."""
    scores = tokens @ weights["queries"].T * _SHARPNESS * tokens.shape[-1] ** -0.5
    if tokens.ndim == 4:  # each query has a learned bias for time and for motion
        movement = (tokens - tokens.mean(dim=1, keepdim=True)).square().mean(dim=-1, keepdim=True)
        scores = scores + weights["times"][:, None] + weights["movement"] * (movement + 1e-3).log()
    gathered = scores.flatten(1, -2).softmax(dim=1).mT @ tokens.flatten(1, -2)  # (n, queries, W)
    values = torch.einsum("nqw,qwv->nqv", gathered, weights["values"]).flatten(1)
    parts = [_dropped(_FEATURE_SCALE * features, _FEATURE_DROPOUT, noise), _dropped(values, _VALUE_DROPOUT, noise)]
    return functional.linear(torch.cat(parts, dim=1), weights["weight"], weights["bias"])


def _dropped(values: Tensor, share: float, noise: np.random.Generator | None) -> Tensor:
    if noise is None:
        return values
    return values * torch.tensor(noise.random(values.shape) >= share, device=values.device) / (1 - share)


def _standardised(weights: Tensors, kind: str, values: Tensor) -> Tensor:
    return standardised(values, weights[f"{kind}_mean"], weights[f"{kind}_deviation"])


def _moments(sample: FeatureSet) -> dict[str, Tensor]:
    tokens = [batch["outputs"].flatten(0, -2)[::7] for batch in tensor_batches(sample, ["outputs"])]
    found = {}
    for kind, values in (("feature", torch.from_numpy(sample.vectors())), ("token", torch.cat(tokens))):
        found[f"{kind}_mean"], found[f"{kind}_deviation"] = moments(values)
    return found


def _first_weights(
    settings: AttentiveSettings, shape: tuple[int, ...], channels: int, classes: int
) -> dict[str, Tensor]:
    generator, queries, width = torch.Generator().manual_seed(settings.seed), settings.queries, shape[-1]
    weights = {
        "queries": 0.1 * torch.randn(queries, width, generator=generator),
        "values": width**-0.5 * torch.randn(queries, width, _VALUE_WIDTH, generator=generator),
        "weight": torch.zeros(classes, channels + queries * _VALUE_WIDTH),
        "bias": torch.zeros(classes),
    }
    if len(shape) == 3:  # the queries start spread over the clip
        gaps = torch.linspace(0, 1, shape[0])[:, None] - torch.linspace(0, 1, queries)
        weights |= {"times": -4 * gaps.square(), "movement": torch.linspace(0, 2, 4).repeat(queries)[:queries].clone()}
    return weights
