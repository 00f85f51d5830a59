"""Fine-tuning, from a head that is already fitted to the frozen features, so that its first errors spoil nothing."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from math import isfinite
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from framewake.backbones.base import Backbone
from framewake.backbones.fused_linear import make_plain
from framewake.backbones.geometry import token_grid
from framewake.device import pick_device
from framewake.errors import FramewakeError
from framewake.heads.descent import descend
from framewake.heads.logistic import Regression
from framewake.methods.tuned.spec import TunedSettings
from framewake.recipe import Tokens
from framewake.store import FeatureSet
from framewake.store.runs import Saved
from framewake.tasks.classify.calibration import UNRANKED_NOTE, Calibration, ranking_part
from framewake.tasks.classify.tensor_model import TensorClassifier, Tensors
from framewake.tasks.classify.token_batches import TokenBatches, some_tokens
from framewake.tasks.model import Context

_HEAD_PENALTY, _HEAD_RATE, _SMOOTHING = 0.1, 1e-2, 0.1


class _Tail(nn.Module):
    """The blocks after the cut, and the read-out. It shares the backbone's tensors, and never changes them."""

    def __init__(self, backbone: Backbone, cut: int) -> None:
        super().__init__()
        self.backbone = deepcopy(backbone, {id(each): each for each in [*backbone.parameters(), *backbone.buffers()]})
        make_plain(self.backbone)
        self.backbone.requires_grad_(False)
        self._cut = cut

    def tunable(self) -> dict[str, Tensor]:
        blocks = tuple(f"backbone.layers.{index}." for index in range(self._cut, len(self.backbone.layers)))
        return {name: value for name, value in self.named_parameters() if name.startswith(blocks)}

    def forward(self, tokens: Tensor) -> Tensor:
        return self.backbone.features_from(tokens, self._cut)


class TunedModel(TensorClassifier):
    """`weights` holds the head, and what is added to each parameter: whole, or as LoRA's two factors."""

    Settings = TunedSettings

    @classmethod
    def fit(cls, settings: TunedSettings, train: FeatureSet, val: FeatureSet, context: Context) -> Self:
        chosen: dict[str, Any] = {"classes": train.classes, "reads": ["cut_tokens"], "scale": 1.0}
        model, known = cls(settings, {}, chosen | {"epoch": settings.epochs}, context), ranking_part(val, train.classes)
        if known is None:
            model = model.refit(train)
            model.notes = [UNRANKED_NOTE]
            return model
        losses: list[float] = []
        for epoch in model._epochs(train):
            calibration = Calibration.of(model.logits_of(known), known.targets(train.classes))
            if calibration.losses.mean() < min(losses, default=np.inf):
                weights = {name: value.detach().clone() for name, value in model.weights.items()}
                best = cls(settings, weights, chosen | {"epoch": epoch, "scale": calibration.scale}, context)
            losses.append(float(calibration.losses.mean()))
        best.curves = {"validation loss": list(enumerate(losses))}
        best.notes = [] if best.chosen["epoch"] else ["epoch 0 is kept, as tuning raised the validation loss"]
        return best

    @classmethod
    def load(cls, settings: TunedSettings, saved: Saved, context: Context) -> Self:
        model = super().load(settings, saved, context)
        model.weights = {name: value.to(pick_device(context.device)) for name, value in model.weights.items()}
        return model

    def refit(self, data: FeatureSet) -> Self:
        model = type(self)(self.settings, {}, self.chosen | {"scale": 1.0}, self.context)
        next(epoch for epoch in model._epochs(data) if epoch == self.chosen["epoch"])
        model.chosen = self.chosen
        return model

    def logits(self, batch: Tensors) -> Tensor:
        changed = {}
        for name, value in self._tail.tunable().items():
            if f"{name}.up" in self.weights:
                changed[name] = value + (self.weights[f"{name}.up"] @ self.weights[f"{name}.down"]).view_as(value)
            elif name in self.weights:
                changed[name] = value + self.weights[name]
        tokens = batch["cut_tokens"].to(self.weights["bias"].device)
        features = functional.normalize(torch.func.functional_call(self._tail, changed, (tokens,)), dim=-1)
        logits = self.chosen["scale"] * functional.linear(features, self.weights["weight"], self.weights["bias"])
        return logits.to(batch["cut_tokens"].device)

    @cached_property
    def _tail(self) -> _Tail:
        output = self.context.needs["cut_tokens"].recipe.output
        assert isinstance(output, Tokens)
        return _Tail(self.context.backbone().to(pick_device(self.context.device)), output.cut)

    def _epochs(self, data: FeatureSet) -> Iterator[int]:
        """Train `weights` in place, and pause before the first epoch and after each."""
        settings, device = self.settings, pick_device(self.context.device)
        head = Regression(data, self.classes, from_text=False).solve(_HEAD_PENALTY)
        first = self._no_change() | {"weight": torch.tensor(head[0]), "bias": torch.tensor(head[1])}
        self.weights = {name: value.float().to(device).requires_grad_() for name, value in first.items()}
        yield 0
        *changes, weight, bias = self.weights.values()
        batches, generator = TokenBatches(data, "cut_tokens"), np.random.default_rng(settings.seed)
        rate = settings.learning_rate or (2e-3 if settings.lora_rank else 1e-4)
        groups: Any = [{"params": changes, "lr": rate}, {"params": [weight, bias], "lr": _HEAD_RATE}]
        optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=True)
        info, targets = self.context.needs["cut_tokens"].recipe.backbone, torch.from_numpy(data.targets(self.classes))

        def losses() -> Iterator[Tensor]:
            for rows, tokens in batches.epoch(settings.batch_size, generator):
                if self._tail.backbone.takes_any_tokens:
                    kept = some_tokens(tokens.shape[1], token_grid(info).prefix, settings.kept_patches, generator)
                    tokens = tokens[:, kept]
                logits = self.logits({"cut_tokens": tokens.to(device).float()})
                yield functional.cross_entropy(logits, targets[rows].to(device), label_smoothing=_SMOOTHING)

        title, steps = f"{data.name}: training {self.context.name}", batches.steps_per_epoch(settings.batch_size)
        for epoch, loss in enumerate(descend(title, optimizer, settings.epochs, steps, losses, changes), start=1):
            if not isfinite(loss):
                raise FramewakeError(f"{data.name}: tuning diverged in epoch {epoch}. Lower tuned.learning_rate.")
            yield epoch

    def _no_change(self) -> dict[str, Tensor]:
        rank, generator = self.settings.lora_rank, torch.Generator().manual_seed(self.settings.seed)
        changes = {}
        for name, value in self._tail.tunable().items():
            if not rank:
                changes[name] = torch.zeros(value.shape)
            elif value.ndim > 1:
                inputs = value[0].numel()
                changes[f"{name}.down"] = inputs**-0.5 * torch.randn(rank, inputs, generator=generator)
                changes[f"{name}.up"] = torch.zeros(len(value), rank)
        return changes
