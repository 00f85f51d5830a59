"""The training loop, and the choice of a setting and an epoch on validation data."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from framewake.console import progress
from framewake.device import head_device
from framewake.errors import FramewakeError
from framewake.methods.seq.batches import TrajectorySampler, WindowSampler
from framewake.methods.seq.feature_matrix import FeatureMatrix
from framewake.methods.seq.head import Head, Scaler
from framewake.methods.seq.head_stack import HeadStack, Inputs
from framewake.methods.seq.settings import Training
from framewake.tasks.model import Fit

_DEFAULTS_NOTE = "default settings and the last epoch, as validation data cannot rank them"

# Heads (H, S) → each grid point's figure in percent and its loss, both (H,) and both means over the seeds.
Validate = Callable[[Head, Training], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class TrainingSet:
    """Scaled features, and how batches are drawn from them."""

    rows: FeatureMatrix
    scaler: Scaler
    sampler: TrajectorySampler | WindowSampler
    classes: int


@dataclass(frozen=True)
class Fitted:
    """The chosen heads of one variant, one for each seed."""

    head: Head
    chosen: dict[str, Any]
    curves: dict[str, list[tuple[float, float]]]
    notes: list[str]


def fit_rows(
    fits: Sequence[Fit],
    epoch_size: Callable[[Training], int],
    training_set: Callable[[Training], TrainingSet],
    validate: Validate | None,
) -> Iterator[tuple[Fit, Fitted, TrainingSet]]:
    """One dataset's rows. Those that see the same batches share a pass, and those with the same head share that."""
    heads, passes = {each: each.settings.of_head() for each in fits}, defaultdict(list)
    for training in dict.fromkeys(heads.values()):
        passes[training.batching()].append(training)
    steps = sum(training.total_steps(epoch_size(training)) for training in set(heads.values()))
    with progress(f"Training {fits[0].train.name}", steps, "steps") as advance:
        for trainings in passes.values():
            data = training_set(trainings[0])
            results = fit(trainings, data, validate, fits[0].context.device, advance)
            for training, fitted in zip(trainings, results, strict=True):
                yield from ((each, fitted, data) for each in fits if heads[each] == training)


def fit(
    trainings: Sequence[Training],
    data: TrainingSet,
    validate: Validate | None,
    device_setting: str,
    advance: Callable[[int], None] = lambda steps: None,
) -> list[Fitted]:
    """Train variants that agree in `batching()`, in one pass over the features.

    Each has tensors of its own, so its result does not depend on the others. Without `validate`, the result is the
    grid's first point after the last epoch.
    """
    shared = trainings[0]
    per_epoch = shared.total_steps(data.sampler.epoch_size) // shared.epochs
    streams = [data.sampler.batches(shared, shared.first_seed + seed) for seed in range(shared.seeds)]
    shares = data.sampler.class_shares(data.classes)
    sequences = shared.seeds * shared.batch_size * (1 + shared.supports)  # the same whichever variants share the pass
    device = head_device(device_setting, sequences * shared.steps * data.rows.channels * len(shares))
    stacks = [HeadStack(training, shares, data.rows.channels, device) for training in trainings]
    selections = [_Selection(training, validate) for training in trainings]
    for epoch in range(shared.epochs):
        totals = [torch.zeros((), device=device) for _ in stacks]
        for step in range(epoch * per_epoch, (epoch + 1) * per_epoch):
            inputs = Inputs.gather([next(stream) for stream in streams], data.rows, device)
            done = step / (shared.epochs * per_epoch)
            totals = [total + stack.step(inputs, done) for total, stack in zip(totals, stacks, strict=True)]
            advance(len(stacks))
        for selection, stack, total in zip(selections, stacks, totals, strict=True):
            selection.consider(data.scaler.fold(*stack.layers()), total.mean(dim=0).cpu().numpy() / per_epoch)
    return [selection.result() for selection in selections]


@dataclass
class _Selection:
    """Keeps the best heads so far: by the validation figure, and by the validation loss among equal figures."""

    training: Training
    validate: Validate | None
    history: list[dict[str, np.ndarray]] = field(default_factory=list)  # for each epoch, (H,) values by name
    best: tuple[tuple[float, float], int, int, Head] | None = None  # rank, grid point, epoch, heads

    def consider(self, heads: Head, train_loss: np.ndarray) -> None:
        if not np.isfinite(heads.weight).all():
            raise FramewakeError("Training diverged. Lower seq.learning_rates or seq.weight_decays.")
        epoch = len(self.history) + 1
        if self.validate is None:
            self.history.append({"training loss": train_loss})
            self.best = ((0.0, 0.0), 0, epoch, heads[0])
            return
        figures, losses = self.validate(heads, self.training)
        self.history.append({"training loss": train_loss, "validation": figures, "validation loss": losses})
        for point, (figure, loss) in enumerate(zip(figures.tolist(), losses.tolist(), strict=True)):
            rank = (round(figure, 9), -loss)  # equal counts can differ in the last bit of their mean
            if self.best is None or rank > self.best[0]:
                self.best = (rank, point, epoch, heads[point])

    def result(self) -> Fitted:
        assert self.best is not None
        _, point, epoch, head = self.best
        rate, decay = self.training.grid[point]
        curves = {
            name: [(float(n), float(values[name][point])) for n, values in enumerate(self.history, start=1)]
            for name in self.history[0]
        }
        chosen = {"learning_rate": rate, "weight_decay": decay, "epoch": epoch}
        return Fitted(head, chosen, curves, [] if self.validate else [_DEFAULTS_NOTE])
