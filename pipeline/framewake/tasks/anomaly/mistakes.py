"""An anomaly scorer's worst mistakes."""

from itertools import pairwise

import numpy as np

from framewake.datasets import NORMAL
from framewake.store.runs import Run
from framewake.tasks.mistakes import WORST, Mistake, saved_arrays, worst


def costly_videos(run: Run) -> list[Mistake]:
    """The videos or stills that cost the most AUC: ranks need no threshold, so they suit every scorer."""
    if not (arrays := saved_arrays(run, "id", "label", "offsets", "score")):
        return []
    ids, labels, offsets, score = arrays
    marked = run.prediction("truth")
    truth = np.repeat(labels != NORMAL, np.diff(offsets)) if marked is None else marked.astype(bool)
    if truth.all() or not truth.any():
        return []
    normal, anomalous = np.sort(score[~truth]), np.sort(score[truth])
    outranked = 1 - np.searchsorted(normal, score, side="right") / len(normal)
    outranking = np.searchsorted(anomalous, score, side="left") / len(anomalous)
    scaled = (score - score.min()) / (np.ptp(score) or 1)
    videos = [slice(start, stop) for start, stop in pairwise(offsets)]
    are_stills = run.record["medium"] == "image"
    units, usual = ("pictures", "normal picture") if are_stills else ("frames", "normal frames")
    kinds = (
        (truth, outranked, "anomaly scored too low", f"{{:.0%}} of normal {units} score higher"),
        (~truth, outranking, f"{usual} scored too high", f"{{:.0%}} of anomalous {units} score lower"),
    )
    mistakes = []
    for frames, share, answer, detail in kinds:
        severity = np.array([share[video][frames[video]].sum() / max(frames[video].sum(), 1) for video in videos])
        for n in worst(severity.round(2), WORST // 2):
            curve = None if are_stills else (scaled[videos[n]], truth[videos[n]])
            mistakes.append(Mistake(str(ids[n]), str(labels[n]), answer, detail.format(severity[n]), curve))
    return mistakes
