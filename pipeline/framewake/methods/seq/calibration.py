"""Platt scaling of an anomaly head, so that a threshold on its scores means something.

A head that is chosen by AUC is often stopped early. It ranks frames well, but its probabilities are still near the
share of anomalies in training, and may never reach 0.5.
"""

from collections.abc import Iterable

import numpy as np
from sklearn.linear_model import LogisticRegression

from framewake.methods.seq.head import Head


def calibrated(
    head: Head, chunks: Iterable[np.ndarray], targets: np.ndarray, lengths: np.ndarray, top_k: int | None
) -> Head:
    """Each seed's head, with its logit stretched and shifted to fit the training frames. Its ranking is unchanged.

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
