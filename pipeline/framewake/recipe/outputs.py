"""What is kept of the backbone's pass over one picture."""

from dataclasses import dataclass
from typing import Literal

Storage = Literal["int8", "fp16"]


@dataclass(frozen=True)
class Pooled:
    """`features` (C,): the backbone's own read-out."""


@dataclass(frozen=True)
class Tokens:
    """`tokens` (N, W) after `cut` blocks. At the backbone's depth they leave the last block."""

    cut: int
    storage: Storage = "int8"


@dataclass(frozen=True)
class BlockSummaries:
    """`blocks` (count, 2, W): of each of the last blocks' layer-normed tokens, the first and the mean of the rest."""

    count: int


@dataclass(frozen=True)
class Speeds:
    """`speeds` (rows, columns) of a video's patches since the stored frame before, in patches. It needs no backbone."""


Output = Pooled | Tokens | BlockSummaries | Speeds
