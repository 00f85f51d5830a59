"""From a head's output to anomaly scores between 0 and 1."""

from collections.abc import Iterable

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from framewake.methods.seq.head import Head
from framewake.ops import soft_dtw_barycenter
from framewake.ops.dtw import expected_alignment
from framewake.ops.dtw_torch import squared_distances

_CELLS = 2**19  # of cost matrices that are held at once


def anomaly_probabilities(head: Head, chunks: Iterable[np.ndarray]) -> np.ndarray:
    """`(n, C)` chunks → each frame's probability of the abnormal class, `(..., frames)`."""
    return np.concatenate([np.exp(head.log_probabilities(chunk)[..., 1]) for chunk in chunks], axis=-1)


def calibrated(
    head: Head, chunks: Iterable[np.ndarray], targets: np.ndarray, lengths: np.ndarray, top_k: int | None
) -> Head:
    """Platt scaling of each seed's head on the training frames, so that a threshold on its scores means something.

    A head that is chosen by AUC is often stopped early. It ranks frames well, but its probabilities are still near the
    share of anomalies in training, and may never reach 0.5. Scaling leaves its ranking unchanged.

    `chunks` and `targets` hold videos of these `lengths` end to end, and each video counts equally. With `top_k`, only
    each video's highest frames count.
    """
    margins = np.concatenate([np.diff(head.log_probabilities(chunk))[..., 0] for chunk in chunks], axis=-1)
    video = np.arange(len(lengths)).repeat(lengths)
    weight, bias = head.weight.copy(), head.bias.copy()
    for seed, margin in enumerate(margins):
        kept = np.lexsort((-margin, video))
        if top_k:
            kept = kept[np.arange(len(kept)) - (np.cumsum(lengths) - lengths)[video] < top_k]
        centre, spread = margin[kept].mean(), max(margin[kept].std(), 1e-12)
        shares = len(kept) / len(lengths) / np.bincount(video[kept])[video[kept]]
        # The penalty keeps the slope finite where the head separates its training frames.
        line = LogisticRegression(C=1000 / len(kept)).fit((margin[kept, None] - centre) / spread, targets[kept], shares)
        slope = line.coef_.item() / spread
        if slope > 0:  # turning a head round would lend it what it did not learn
            weight[seed] *= slope
            bias[seed] = slope * bias[seed] + [0, line.intercept_.item() - slope * centre]
    return Head(weight, bias, head.normalize)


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
