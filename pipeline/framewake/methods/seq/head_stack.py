"""A variant's heads in training: one for each seed and each point of the grid, advanced by one matrix product."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from framewake.methods.seq.batches import Batch
from framewake.methods.seq.feature_matrix import FeatureMatrix
from framewake.methods.seq.loss import seq_loss
from framewake.methods.seq.settings import Training

_BETAS, _EPSILON = (0.9, 0.999), 1e-8
_START = 1e-4  # the spread of the first weights; at exactly 0, alignment and smoothness would have no gradient


@dataclass(frozen=True)
class Inputs:
    """One batch for each of S seeds, on the device."""

    features: Tensor  # (S, rows, C): the queries' rows, then the clean ones, then the supports'
    shapes: list[tuple[int, ...]]  # of those three
    targets: Tensor  # (S, 1, B, T)
    aligned: Tensor  # (S, 1, B)

    @classmethod
    def gather(cls, batches: Sequence[Batch], rows: FeatureMatrix, device: torch.device) -> "Inputs":
        def send(array: np.ndarray) -> Tensor:
            tensor = torch.from_numpy(array)
            return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)

        parts = [(batch.queries, batch.clean, batch.supports) for batch in batches]
        return cls(
            features=send(rows.take(np.stack([np.concatenate(three, axis=None) for three in parts]))),
            shapes=[part.shape for part in parts[0]],
            targets=send(np.stack([batch.targets for batch in batches])[:, None]),
            aligned=send(np.stack([batch.aligned for batch in batches])[:, None]),
        )


class HeadStack:
    """Layers for S seeds and H points of the grid, trained by AdamW. The points of one seed start alike."""

    def __init__(self, training: Training, shares: np.ndarray, channels: int, device: torch.device) -> None:
        """`shares` is how often each class comes up in training, `(classes,)`."""
        self.training, classes = training, len(shares)
        seeds = range(training.first_seed, training.first_seed + training.seeds)
        start = np.stack([np.random.default_rng(seed).normal(0, _START, (channels, 1, classes)) for seed in seeds])
        start = start.repeat(len(training.grid), axis=2)
        # (S, C, H, classes) is the layout that the product reads and that its gradient comes in.
        self.weight = torch.tensor(start, dtype=torch.float32, device=device, requires_grad=True)
        # On centred features only the bias can say that a class is rare, and it moves too slowly to learn that.
        prior = np.broadcast_to(np.log(shares.clip(min=1e-6)), start[:, :1].shape).copy()
        self.bias = torch.tensor(prior, dtype=torch.float32, device=device, requires_grad=True)
        self._rates, self._decays = torch.tensor(training.grid, device=device).T[:, :, None]
        self._moments = [(torch.zeros_like(values), torch.zeros_like(values)) for values in (self.weight, self.bias)]
        self._steps = 0

    def loss(self, inputs: Inputs) -> Tensor:
        """`(S, H)`."""
        seeds, _, points, classes = self.weight.shape
        logits = torch.baddbmm(self.bias.flatten(2), inputs.features, self.weight.flatten(2))
        parts = logits.split([math.prod(shape) for shape in inputs.shapes], dim=1)
        queries, clean, supports = (
            part.view(seeds, *shape, points, classes).movedim(-2, 1)
            for part, shape in zip(parts, inputs.shapes, strict=True)
        )
        return seq_loss(queries, clean, supports, inputs.targets, inputs.aligned, self.training)

    def step(self, inputs: Inputs, progress: float) -> Tensor:
        """Take one step, at a rate that falls along a cosine as `progress` goes from 0 to 1. Returns the loss."""
        with torch.enable_grad():
            loss = self.loss(inputs)
            gradients = torch.autograd.grad(loss.sum(), (self.weight, self.bias))
        self._update(gradients, self._rates * (0.5 + 0.5 * math.cos(math.pi * progress)))
        return loss.detach()

    @torch.no_grad()
    def _update(self, gradients: Sequence[Tensor], rates: Tensor) -> None:
        # torch.optim takes one rate for a whole tensor, and its first use spends seconds importing the compiler.
        self._steps += 1
        first, second = (1 - beta**self._steps for beta in _BETAS)
        self.weight.mul_(1 - rates * self._decays)
        for values, gradient, (mean, square) in zip((self.weight, self.bias), gradients, self._moments, strict=True):
            mean.lerp_(gradient, 1 - _BETAS[0])
            square.mul_(_BETAS[1]).addcmul_(gradient, gradient, value=1 - _BETAS[1])
            values.addcdiv_(mean * rates, square.sqrt().add_(_EPSILON * second**0.5), value=-(second**0.5) / first)

    def layers(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights `(H, S, classes, C)` and biases `(H, S, classes)`, on the host."""
        weight, bias = (values.detach().permute(2, 0, 3, 1).cpu().numpy() for values in (self.weight, self.bias))
        return weight, bias[..., 0]
