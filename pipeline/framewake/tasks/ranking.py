"""ROC AUC and average precision of scores that each stand for several frames, with replicates that resample videos."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from framewake.intervals import resample_counts, seed_weights, widened
from framewake.kernels import compiler


@dataclass(frozen=True)
class FrameLabelCounts:
    """What each of n scores stands for: some anomalous and some normal frames of one video, or the video itself."""

    anomalous: np.ndarray  # (n,)
    normal: np.ndarray  # (n,)
    video: np.ndarray  # (n,) numbered from 0, with none left out

    @property
    def has_both_classes(self) -> bool:
        return bool(self.anomalous.any() and self.normal.any())

    def of_videos(self, chosen: np.ndarray) -> "FrameLabelCounts":
        """`chosen` is a mask over the videos."""
        kept = chosen[self.video]
        return FrameLabelCounts(self.anomalous[kept], self.normal[kept], (np.cumsum(chosen) - 1)[self.video[kept]])

    def auc(self, scores: np.ndarray) -> np.ndarray:
        """`(..., n)` → `(...)`, in percent."""
        return np.apply_along_axis(self._weighted, -1, scores, roc_auc_score)

    def average_precision(self, scores: np.ndarray) -> np.ndarray:
        """`(..., n)` → `(...)`, in percent."""
        return np.apply_along_axis(self._weighted, -1, scores, average_precision_score)

    def cross_entropy(self, scores: np.ndarray) -> np.ndarray:
        """`(..., n)` → `(...)`."""
        anomalous, normal = (np.log(likelihood.clip(min=1e-12)) for likelihood in (scores, 1 - scores))
        return -(anomalous @ self.anomalous + normal @ self.normal) / (self.anomalous.sum() + self.normal.sum())

    def replicates(self, scores: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """`(seeds, n)` → `(2, REPLICATES)`: AUC and average precision in percent, NaN where a draw has one class.

        `groups` names each video's group.
        """
        counts, by_seed = _counts(int(self.video.max()) + 1, None if groups is None else tuple(groups)), []
        anomalous, normal = self.anomalous.astype(np.float64), self.normal.astype(np.float64)
        for values in scores:
            order = np.argsort(-values, kind="stable")  # once: a draw changes the weights and not the order
            ends_tie, sums = np.diff(values[order], append=-np.inf) != 0, np.zeros((6, counts.shape[1]))
            _sweep(ends_tie, anomalous[order], normal[order], self.video[order], counts, sums)
            area, precision, hits, misses = sums[:4]
            hits[hits * misses == 0] = np.nan
            by_seed.append([area / (hits * misses), precision / hits])
        return 100 * widened(np.einsum("smr,rs->mr", by_seed, seed_weights(len(scores))), groups)

    def _weighted(self, scores: np.ndarray, metric: Callable[..., float]) -> float:
        weights = np.concatenate([self.anomalous, self.normal])
        kept, truth = weights > 0, np.arange(len(weights)) < len(scores)
        return 100 * metric(truth[kept], np.tile(scores, 2)[kept], sample_weight=weights[kept])


@lru_cache(maxsize=4)
def _counts(videos: int, groups: tuple[str, ...] | None) -> np.ndarray:
    """`(videos, REPLICATES)`, so that the compiled loop runs along the replicates."""
    draws = resample_counts(videos, None if groups is None else np.array(groups))
    return np.stack([counts.astype(np.float32) for counts in draws], axis=1)


@compiler(fastmath=False)
def _sweep(
    ends_tie: np.ndarray,
    anomalous: np.ndarray,
    normal: np.ndarray,
    video: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Lower the threshold through scores in falling order, for all replicates at once."""
    area, precision, hits, misses, tied_hits, tied_misses = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    for n in range(len(video)):
        drawn, hit, miss = counts[video[n]], anomalous[n], normal[n]
        for r in range(len(drawn)):
            tied_hits[r] += hit * drawn[r]
            tied_misses[r] += miss * drawn[r]
        if ends_tie[n]:
            for r in range(len(drawn)):
                area[r] += tied_misses[r] * (hits[r] + 0.5 * tied_hits[r])
                hits[r] += tied_hits[r]
                misses[r] += tied_misses[r]
                precision[r] += tied_hits[r] * hits[r] / max(hits[r] + misses[r], 1.0)
                tied_hits[r] = tied_misses[r] = 0.0
