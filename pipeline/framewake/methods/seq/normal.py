"""SEQ with no anomaly to learn from: a window's soft-DTW distance to exemplars of normal feature trajectories."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from framewake.methods.seq.spec import NormalWindows
from framewake.ops import soft_dtw_barycenter
from framewake.ops.dtw import expected_alignment
from framewake.store import Batch
from framewake.tasks.anomaly.normal import NormalFrames, NormalScorer

_ALIGNED = 16  # the exemplars nearest frame by frame; only these are aligned with a window
_CANDIDATES = 4  # normal windows for each exemplar, among which it finds its supports


class NormalSeqScorer(NormalScorer):
    """Features are scaled so that neighbouring normal windows are about 1 apart a frame. γ is relative to that."""

    Settings = NormalWindows
    guessed_threshold = 4.0

    @classmethod
    def learn(cls, settings: NormalWindows, normal: NormalFrames) -> dict[str, np.ndarray]:
        count = max(settings.pictures // settings.window, 1)
        windows = torch.from_numpy(_normal_windows(normal, settings.window, _CANDIDATES * count))
        windows = functional.normalize(windows, dim=-1)
        flat = windows.flatten(1)
        seeds = torch.linspace(0, len(flat) - 1, min(count, len(flat))).long()
        gaps, supports = torch.cdist(flat[seeds], flat).topk(min(settings.supports + 1, len(flat)), largest=False)
        scale = settings.window**0.5 / max(float(gaps[:, -1].median()), 1e-2)
        exemplars = soft_dtw_barycenter(scale * windows[supports[:, : settings.supports]], settings.gamma, iterations=5)
        return {"exemplars": exemplars.numpy(), "scale": np.array(scale, np.float32)}

    def predict(self, pieces: Iterable[Batch]) -> np.ndarray:
        """A frame gets the score of the window around it."""
        exemplars, window = torch.tensor(self.weights["exemplars"]), self.settings.window
        scores, recent, frames = [], torch.empty(0, exemplars.shape[1] * len(exemplars)), 0
        for piece in pieces:
            features = float(self.weights["scale"]) * functional.normalize(torch.tensor(piece["features"]), dim=-1)
            costs = torch.cdist(features.double(), exemplars.flatten(0, 1).double()).square()
            recent, frames = torch.cat([recent[max(len(recent) - window + 1, 0) :], costs]), frames + len(costs)
            if len(recent) >= window:
                scores.append(self._distances(recent))
        if not scores:  # a video shorter than a window repeats its last frame
            scores = [self._distances(recent[torch.arange(window).clamp(max=frames - 1)])]
        by_window = torch.cat(scores).float().numpy()
        return by_window.take(np.arange(frames) - window // 2, mode="clip")[None]

    def _distances(self, costs: Tensor) -> Tensor:
        """Frames' costs to all exemplars' steps `(n, K · T)` → each window's distance a frame, `(n − T + 1,)`."""
        window = self.settings.window
        costs = costs.unflatten(1, (-1, window)).unfold(0, window, 1)  # (windows, K, T, T)
        near = costs.diagonal(dim1=2, dim2=3).sum(dim=-1).topk(min(_ALIGNED, costs.shape[1]), largest=False).indices
        aligned = costs[torch.arange(len(costs))[:, None], near].flatten(0, 1).contiguous()
        return expected_alignment(aligned, self.settings.gamma)[0].view(near.shape).amin(dim=1) / window


def _normal_windows(normal: NormalFrames, window: int, most: int) -> np.ndarray:
    """`(n, window, C)`. A window that would leave its normal stretch repeats the stretch's last frame."""
    places = normal.places("features")
    stretch = np.cumsum((np.diff(places, axis=0, prepend=-2) != (0, 1)).any(axis=1))
    last = np.searchsorted(stretch, stretch, side="right") - 1
    whole = np.flatnonzero(np.arange(len(places)) + window - 1 <= last)
    starts = whole if len(whole) else np.arange(len(places))
    starts = starts[np.linspace(0, len(starts) - 1, min(most, len(starts))).astype(np.int64)]
    needed, back = np.unique(np.minimum(starts[:, None] + np.arange(window), last[starts, None]), return_inverse=True)
    return normal.read("features", places[needed])[back.reshape(-1, window)]
