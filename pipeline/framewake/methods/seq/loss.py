"""The objective (eq. 11-15). Leading axes `...` are heads that train side by side; K is the number of classes."""

import math

import torch
from torch import Tensor

from framewake.methods.seq.settings import Training
from framewake.ops import soft_dtw, soft_dtw_barycenter


def seq_loss(
    queries: Tensor, clean: Tensor, supports: Tensor, targets: Tensor, aligned: Tensor, training: Training
) -> Tensor:
    """Eq. 15 for each head, `(...)`.

    `queries` `(..., B, T, K)`, `clean` `(..., B, 0 or 1, K)` and `supports` `(..., B, N, T, K)` are logits.
    `targets` `(..., B, T)` and `aligned` `(..., B)` are as in a Batch, and broadcast over the heads.
    """
    log_probabilities = queries.log_softmax(dim=-1)
    if training.supervision == "mil":
        cross_entropy = _top_k_cross_entropy(log_probabilities, targets, training)
    else:
        cross_entropy = _cross_entropy(_of_targets(log_probabilities, targets), training).mean(dim=-1)
    if training.include_clean:
        cross_entropy = cross_entropy - _of_targets(clean.log_softmax(dim=-1), targets[..., :1]).mean(dim=(-2, -1))
    loss = training.ce_weight * cross_entropy
    if training.inputs != "ordered":
        return loss

    probabilities = log_probabilities.exp()
    per_query = training.smooth_weight * smoothness(probabilities)
    if training.supports:
        per_query = per_query + aligned * _exemplar_loss(probabilities, supports.softmax(dim=-1), targets, training)
    return loss + per_query.mean(dim=-1)


def smoothness(probabilities: Tensor) -> Tensor:
    """Eq. 14 for each sequence: `(..., T, K)` → `(...)`. It is 0 for a single step."""
    changes = probabilities.diff(dim=-2)
    return (changes * changes).sum(dim=(-2, -1)) / max(changes.shape[-2], 1)


def _of_targets(values: Tensor, targets: Tensor) -> Tensor:
    return values.gather(-1, targets.expand(values.shape[:-1])[..., None])[..., 0]


def _cross_entropy(log_likelihoods: Tensor, training: Training) -> Tensor:
    """`(..., T)` → `(...)`: of the time-averaged probability for an image's trajectory (eq. 13), else eq. 12."""
    if training.inputs == "ordered" and training.supervision is None:
        return math.log(log_likelihoods.shape[-1]) - log_likelihoods.logsumexp(dim=-1)
    return -log_likelihoods.mean(dim=-1)


def _top_k_cross_entropy(log_probabilities: Tensor, targets: Tensor, training: Training) -> Tensor:
    """Eq. 12 on the most anomalous frames of each bag, which is `bag_windows` consecutive queries."""
    bags = (*log_probabilities.shape[:-3], -1, training.bag_windows * log_probabilities.shape[-2])
    margins = log_probabilities.detach().diff(dim=-1).reshape(bags)
    top = margins.topk(min(training.top_k, bags[-1]), dim=-1).indices
    return -_of_targets(log_probabilities, targets).reshape(bags).gather(-1, top).mean(dim=(-2, -1))


def _exemplar_loss(queries: Tensor, supports: Tensor, targets: Tensor, training: Training) -> Tensor:
    """Eq. 10-11 for each query, with its exemplar's own terms. All sequences are probabilities here."""
    exemplars = soft_dtw_barycenter(supports.flatten(0, -4), training.gamma, iterations=training.barycenter_iterations)
    loss = soft_dtw(queries.flatten(0, -3), exemplars, training.gamma).view(queries.shape[:-2])
    if not training.exemplar_terms:
        return loss
    exemplars = exemplars.view(queries.shape)
    log_likelihoods = _of_targets(exemplars, targets).clamp_min(torch.finfo(queries.dtype).tiny ** 0.5).log()
    cross_entropy = _cross_entropy(log_likelihoods, training)
    return loss + training.ce_weight * cross_entropy + training.smooth_weight * smoothness(exemplars)
