"""A threshold from the scores of ordinary files that a model has not seen."""

import numpy as np


def threshold_at(normal_scores: np.ndarray, rate: float) -> float:
    """The score that this share of new normal files or frames reaches.

    A new score is as likely to fall into any of the n + 1 gaps between the known ones. Where even the last gap holds
    more than `rate`, the tail is continued as an exponential.
    """
    scores = np.sort(normal_scores.astype(np.float64))[::-1]
    gaps = rate * (len(scores) + 1)
    if gaps >= 1:
        threshold = scores[min(int(gaps), len(scores)) - 1]
    else:
        tail = scores[: len(scores) // 4 + 2]
        threshold = scores[0] - np.log(gaps) * (np.mean(tail[:-1] - tail[-1]) if len(tail) > 1 else abs(scores[0]) / 4)
    return float(np.nextafter(np.float32(threshold), np.float32(np.inf)))  # equal scores raise no alarm
