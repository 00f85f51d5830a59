"""The arrays that a run saves for TSAM's figures."""

import numpy as np
import torch
from torch import Tensor

from framewake.methods.tsam.design import Choice
from framewake.methods.tsam.matching import transport
from framewake.methods.tsam.network import Network
from framewake.methods.tsam.scoring import all_pairs_logits
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import Embedded

_SAMPLE_CLASSES, _SAMPLE_CLIPS = 10, 20  # the most classes in the t-SNE figure, and the most clips of each


def sample_distances(model: Network, split: Embedded, choice: Choice) -> dict[str, np.ndarray]:
    """How far the matcher finds some clips from each other, without text, and from the nearest pair up (Fig. 6)."""
    classes = np.random.default_rng(0).permutation(split.labels.max() + 1)[:_SAMPLE_CLASSES]
    rows = np.concatenate([np.flatnonzero(split.labels == label)[:_SAMPLE_CLIPS] for label in classes])
    logits = all_pairs_logits(model, split.frames[rows.tolist()], split.frames[rows.tolist()], None, choice)
    return {"sample_rows": rows, "sample_distance": (logits.max() - logits).cpu().numpy()}


@torch.no_grad()
def example_plans(
    model: Network, split: Embedded, backwards: Tensor, episodes: Episodes, choice: Choice
) -> dict[str, np.ndarray]:
    """The first episode's first support clip, against its query, that query reversed, and another class's query."""
    forwards, support, (own, other) = split.frames, episodes.support[0, 0, 0], episodes.query[0, :2]
    text = None if split.text is None else split.text[episodes.classes[0, 0]][None]
    prototype = model.prepare(forwards[support][None], choice, text)
    queries = model.prepare(torch.stack([forwards[own], backwards[own], forwards[other]]), choice)
    plans, distances = transport(queries @ prototype.mT, model.design, choice.order_weight)
    return {
        "transport_plan": plans.cpu().numpy(),
        "transport_distance": distances.cpu().numpy(),
        "transport_rows": np.array([support, own, other]),
    }
