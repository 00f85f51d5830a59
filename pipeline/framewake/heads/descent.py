"""The training loop of the heads that learn by gradient descent."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from framewake.console import progress


def descend(
    title: str, optimizer: torch.optim.Optimizer, epochs: int, steps: int, losses: Callable[[], Iterable[Tensor]]
) -> dict[str, list[tuple[float, float]]]:
    """`losses` yields one epoch's `steps` losses. The optimizer's rate is the peak of one cycle. Gives the curves."""
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, optimizer.defaults["lr"], epochs * steps, pct_start=0.1)
    curve: list[tuple[float, float]] = []
    with progress(title, epochs, "epochs") as advance:
        for epoch in range(1, epochs + 1):
            total = torch.zeros(())
            for loss in losses():
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
                total = total + loss.detach()
            curve.append((epoch, float(total) / steps))
            advance(1)
    return {"training loss": curve}
