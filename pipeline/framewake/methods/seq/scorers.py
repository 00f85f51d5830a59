"""From a head's output to anomaly scores between 0 and 1."""

from collections.abc import Iterable

import numpy as np
import torch

from framewake.methods.seq.head import Head
from framewake.ops import soft_dtw_barycenter
from framewake.ops.dtw import expected_alignment
from framewake.ops.dtw_torch import squared_distances

_CELLS = 2**19  # of cost matrices that are held at once


def anomaly_probabilities(head: Head, chunks: Iterable[np.ndarray]) -> np.ndarray:
    """`(n, C)` chunks → each frame's probability of the abnormal class, `(..., frames)`."""
    return np.concatenate([np.exp(head.log_probabilities(chunk)[..., 1]) for chunk in chunks], axis=-1)


def normal_exemplar(windows: np.ndarray, gamma: float) -> np.ndarray:
    """The barycenter of normal windows' anomaly probabilities: `(seeds, N, T)` → `(seeds, T, 2)`."""
    return soft_dtw_barycenter(_both_classes(windows), gamma).float().numpy()


def deviations(probabilities: np.ndarray, exemplars: np.ndarray, gamma: float) -> np.ndarray:
    """Appendix B's score for one video: `(seeds, frames)` and exemplars `(seeds, T, 2)` → `(seeds, frames)`.

    A frame's score is the root-mean-square gap between the window around it and the normal exemplar, along their
    expected alignment. Soft-DTW itself has an offset that depends on γ and T, so no one threshold would suit it.
    """
    frames = probabilities.shape[1]
    steps = min(exemplars.shape[1], frames)
    windows = np.lib.stride_tricks.sliding_window_view(probabilities, steps, axis=1)
    scores, size = np.empty(windows.shape[:2]), _CELLS // exemplars.shape[1] ** 2
    for seed, exemplar in enumerate(torch.tensor(exemplars, dtype=torch.float64)):
        for start in range(0, windows.shape[1], size):
            queries = _both_classes(windows[seed, start : start + size])
            cost = squared_distances(queries, exemplar.expand(len(queries), -1, -1))
            _, alignment = expected_alignment(cost, gamma)
            # The two classes' gaps are equal, hence the 2.
            squared_gap = (alignment * cost).sum(dim=(1, 2)) / (2 * alignment.sum(dim=(1, 2)))
            scores[seed, start : start + size] = squared_gap.sqrt().numpy()
    return scores[:, (np.arange(frames) - steps // 2).clip(0, frames - steps)]


def _both_classes(anomaly: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.stack([1 - anomaly, anomaly], axis=-1))
