"""Pixel AUC: whether the heat maps rank the pixels of the masks above all others."""

import numpy as np

from framewake.runtime.over_picture import over_picture
from framewake.store.masks import STILL_SIDE, VIDEO_SIDE
from framewake.store.runs import Score
from framewake.tasks.anomaly.videos import Videos
from framewake.tasks.ranking import FrameLabelCounts

_LEVELS = 512  # scores are counted in this many steps, half by rank and half evenly


def pixel_auc(videos: Videos, heat: np.ndarray | None) -> list[Score]:
    """Over the stored frames of the normal items and of those with a mask. Nothing where there is no mask."""
    data, masked = videos.data, np.array([bool(item.mask) for item in videos.items]) & videos.abnormal
    if not masked.any():
        return []
    rows = np.flatnonzero(masked | ~videos.abnormal).tolist()
    if heat is None:
        return [Score("pixel_auc", None, 0, 0, note="it gives no heat map")]
    sample = heat.ravel()[:: heat.size // 10**6 + 1].astype(np.float32)
    levels = np.unique(
        [np.quantile(sample, np.linspace(0, 1, _LEVELS // 2)), np.linspace(sample.min(), sample.max(), _LEVELS // 2)]
    )
    counts, starts = np.zeros((len(rows), 2, len(levels) + 1), np.int64), np.cumsum(videos.lengths) - videos.lengths
    recipe = data.needs[data.inputs[0]].recipe
    side, aspect = STILL_SIDE if videos.are_stills else VIDEO_SIDE, 1.0
    for place, row in sorted(enumerate(rows), key=lambda pair: not masked[pair[1]]):  # masks tell the proportions
        masks = np.zeros((videos.lengths[row], 1, 1), bool)
        if masked[row]:
            masks, aspect = data.masks.read(videos.items[row].mask_hash, videos.frames[row])
        for mask, values in zip(masks, heat[starts[row] :], strict=False):
            drawn = np.nan_to_num(over_picture(values, recipe, aspect, (side, side)), nan=-np.inf)
            codes = np.searchsorted(levels, drawn) + mask * counts.shape[2]
            counts[place] += np.bincount(codes.ravel(), minlength=counts[place].size).reshape(2, -1)
    item, level = np.nonzero(counts.sum(axis=1))
    pixels = FrameLabelCounts(counts[item, 1, level], counts[item, 0, level], item)
    scores = level[None].astype(np.float64)
    if not pixels.has_both_classes:
        return [Score("pixel_auc", None, 1, len(rows), note="undefined, as the masks mark nothing or everything")]
    left_out = len(videos.items) - len(rows)
    note = f"without {left_out} abnormal files that have no mask" if left_out else ""
    replicates = pixels.replicates(scores, videos.groups[rows])[0] if len(rows) > 1 else None
    return [Score("pixel_auc", float(pixels.auc(scores)[0]), 1, len(rows), replicates, note)]
