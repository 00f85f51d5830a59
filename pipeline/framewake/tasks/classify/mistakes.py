"""A classifier's worst mistakes."""

import numpy as np

from framewake.store.runs import Run
from framewake.tasks.mistakes import Mistake, saved_arrays, worst


def confident_mistakes(run: Run) -> list[Mistake]:
    """The items that are wrong most often and most confidently."""
    if not (arrays := saved_arrays(run, "id", "classes", "label", "predicted", "probability")):
        return []
    ids, classes, label, predicted, probability = arrays
    wrong = predicted != label
    mistakes = []
    for n in worst((wrong * probability).mean(axis=0)):
        answer = np.bincount(predicted[wrong[:, n], n]).argmax()
        detail = f"{probability[predicted[:, n] == answer, n].mean():.0%} sure"
        detail += f"; wrong with {wrong[:, n].sum()} of {len(wrong)} seeds" if len(wrong) > 1 else ""
        mistakes.append(Mistake(str(ids[n]), str(classes[label[n]]), f"taken for {classes[answer]}", detail))
    return mistakes
