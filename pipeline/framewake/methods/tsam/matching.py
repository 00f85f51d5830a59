"""Distances between clips, from the similarities of their frames (eq. 5-7)."""

import torch
from torch import Tensor
from torch.nn import functional as F

from framewake.methods.tsam.settings import Design
from framewake.ops.otam import otam_distance
from framewake.ops.sinkhorn import unbalanced_sinkhorn

_TINY = 1e-6  # keeps the gradients of roots and logarithms finite


def clip_distances(queries: Tensor, prototypes: Tensor, design: Design, order_weight: float) -> Tensor:
    """Unit frames `(E, Q, T, C)` and `(E, N, T, C)` → `(E, Q, N)`."""
    similarity = torch.einsum("eqic,enjc->eqnij", queries, prototypes)
    if design.matcher == "transport":
        return transport(similarity, design, order_weight)[1]
    if design.matcher == "otam":
        return otam_distance(1 - similarity)
    return 1 - similarity.mean((-2, -1))


def transport(similarity: Tensor, design: Design, order_weight: float) -> tuple[Tensor, Tensor]:
    """Cosines of frames `(..., T, T)` → the plan `(..., T, T)`, and the whole objective of eq. 6 `(...)`."""
    time = torch.linspace(0, 1, similarity.shape[-1], device=similarity.device)
    cost = (2 - 2 * similarity).clamp_min(_TINY).sqrt() + order_weight * (time[:, None] - time).square()
    a, b = _mass(similarity.mean(-1), design), _mass(similarity.mean(-2), design)
    # The plan minimises the objective, so the objective's gradient needs none through the solver.
    with torch.no_grad():
        plan = unbalanced_sinkhorn(
            cost, a, b, design.entropy, design.marginal_penalty, iterations=design.sinkhorn_iterations
        )
        rows, columns = plan.sum(-1), plan.sum(-2)
        plan_log_plan = (plan * plan.clamp_min(1e-30).log()).sum((-2, -1))
    log_masses = (rows * a.log() + columns * b.log()).sum(-1)
    to_product = plan_log_plan - log_masses - rows.sum(-1) + 1  # KL(plan ‖ a bᵀ), as each mass sums to 1
    to_masses = (rows.xlogy(rows) + columns.xlogy(columns) - rows - columns).sum(-1) - log_masses + 2
    return plan, (cost * plan).sum((-2, -1)) + design.entropy * to_product + design.marginal_penalty * to_masses


def _mass(similarity_to_mean: Tensor, design: Design) -> Tensor:
    if design.mass == "uniform":
        return torch.full_like(similarity_to_mean, 1 / similarity_to_mean.shape[-1])
    return F.normalize(similarity_to_mean.clamp_min(_TINY), p=1, dim=-1)
