"""Logits of many episodes, from clips that were each encoded once."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from framewake.methods.tsam.network import Network
from framewake.methods.tsam.settings import Choice
from framewake.tasks.few_shot.episodes import Episodes
from framewake.tasks.few_shot.model import Embedded

_CHUNK_VALUES = {"cpu": 2**21, "mps": 2**24, "cuda": 2**26}  # in the largest tensor of a chunk


@dataclass(frozen=True)
class Logits:
    """The two predictions of eq. 9, each `(..., queries, classes)`."""

    few_shot: Tensor
    zero_shot: Tensor | None

    def fused(self, fusion_weight: float) -> Tensor:
        """Eq. 9: the softmax of the result is the renormalised product of the two predictions' powers."""
        return self.few_shot if self.zero_shot is None else torch.lerp(self.zero_shot, self.few_shot, fusion_weight)


@torch.no_grad()
def all_pairs_logits(model: Network, queries: Tensor, supports: Tensor, text: Tensor | None, choice: Choice) -> Tensor:
    """Few-shot logits `(Q, N)` of clips `(Q, T, C)` against each class's mean shot `(N, T, C)` and text `(N, C)`."""
    prototypes = model.prepare(supports, choice, text)[None]
    size = max(_CHUNK_VALUES[model.device.type] // (len(supports) * supports.shape[1] ** 2), 1)
    chunks = (model.prepare(chunk, choice)[None] for chunk in queries.split(size))
    return torch.cat([model.few_shot_logits(chunk, prototypes, choice)[0] for chunk in chunks])


@torch.no_grad()
def episode_logits(
    model: Network, split: Embedded, episodes: Episodes, choice: Choice, queries: Tensor | None = None
) -> Logits:
    """`(episodes, n_way, n_way)`: each query against each class. `queries` replaces the frames on the query's side."""
    queries = split.frames if queries is None else queries
    classes, support, query, labels = (
        torch.as_tensor(rows, device=model.device)
        for rows in (episodes.classes, episodes.support, episodes.query, split.labels)
    )
    zero_shot = None
    if split.text is not None:
        zero_shot = model.text_logits(queries, split.text)[query[:, :, None], classes[:, None]]
        if model.design.matcher == "text":
            return Logits(zero_shot, None)

    n_episodes, n_way, n_shot = support.shape
    if n_shot == 1 and len(queries) ** 2 < n_episodes * n_way**2:  # there are fewer pairs of clips than matches
        text = None if split.text is None else split.text[labels]
        table = all_pairs_logits(model, queries, split.frames, text, choice)
        return Logits(table[query[:, :, None], support[:, None, :, 0]], zero_shot)

    prepared, (_, frames, channels) = model.prepare(queries, choice), split.frames.shape
    size = max(_CHUNK_VALUES[model.device.type] // (n_way * frames * max(channels, n_way * frames)), 1)
    few_shot = []
    for start in range(0, n_episodes, size):
        chunk = slice(start, start + size)
        shots = F.embedding_bag(support[chunk].flatten(0, 1), split.frames.flatten(1), mode="mean")
        text = None if split.text is None else split.text[classes[chunk]]
        prototypes = model.prepare(shots.view(-1, n_way, frames, channels), choice, text)
        few_shot.append(model.few_shot_logits(prepared[query[chunk]], prototypes, choice))
    return Logits(torch.cat(few_shot), zero_shot)
