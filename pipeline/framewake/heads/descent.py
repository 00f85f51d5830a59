"""What the heads that learn from tokens by gradient descent share: their training loop, and their inputs' scale."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from framewake.console import progress


def descend(
    title: str,
    optimizer: torch.optim.Optimizer,
    epochs: int,
    steps: int,
    losses: Callable[[], Iterable[Tensor]],
    clipped: Sequence[Tensor] = (),
) -> Iterator[float]:
    """Train, and pause after each epoch with its mean loss. `losses` yields one epoch's `steps` losses.

    The optimizer's rates are the peaks of one cycle. The gradient of the `clipped` weights has a norm of at most 1.
    """
    rates = [group["lr"] for group in optimizer.param_groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rates, max(epochs * steps, 20), pct_start=0.1)
    with progress(title, epochs * steps, "steps") as advance:
        for _ in range(epochs):
            total = torch.zeros(())
            for loss in losses():
                optimizer.zero_grad()
                loss.backward()
                if clipped:
                    torch.nn.utils.clip_grad_norm_(clipped, 1.0)
                optimizer.step()
                schedule.step()
                total = total + loss.detach()
                advance(1)
            yield float(total) / steps


def moments(values: Tensor) -> tuple[Tensor, Tensor]:
    """`(..., W)` → each layer-normed channel's mean and deviation. A small one is raised, or it would blow up noise."""
    normed = functional.layer_norm(values, values.shape[-1:])
    variance, mean = torch.var_mean(normed, dim=tuple(range(values.ndim - 1)), correction=0)
    return mean, (0.9 * variance + 0.1 * variance.mean() + 1e-8).sqrt()


def standardised(values: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    return (functional.layer_norm(values, values.shape[-1:]) - mean) / deviation
