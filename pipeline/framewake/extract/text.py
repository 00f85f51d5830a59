"""Texts to the rows of a store."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from framewake.backbones.base import TextTower
from framewake.errors import FramewakeError
from framewake.store import Rows, text_key

_BATCH_TEXTS = 16


def encode_texts(tower: TextTower, texts: Iterable[str]) -> Iterator[Rows]:
    """One row for each distinct text, with the number of its tokens that the tower had no room for."""
    distinct = list(dict.fromkeys(texts))
    for start in range(0, len(distinct), _BATCH_TEXTS):
        batch = distinct[start : start + _BATCH_TEXTS]
        with torch.inference_mode():
            features, cut_tokens = tower.encode(batch)
        if not features.isfinite().all():
            raise FramewakeError(
                "The text tower gave features that are not finite. "
                "Its weights are probably damaged: download or export them again."
            )
        for text, feature, cut in zip(batch, features.cpu().numpy(), cut_tokens, strict=True):
            yield Rows(text_key(text), {"features": feature[None], "cut_tokens": np.array([cut], np.int32)})
