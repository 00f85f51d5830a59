"""What passes between an encoder and a store."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from framewake.files import hash_value


@dataclass(frozen=True)
class Job:
    """What a store lacks of one file."""

    hash: str
    path: Path
    clean: bool = False  # images: the row of the unchanged image
    views: tuple[int, ...] = ()  # images: schedules; clips: views, of which 0 is centred
    present: frozenset[int] = frozenset()  # frames: the positions that are stored already
    length: int = 0  # frames: the video's number of frames


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of one key. Only a video has more than one; `last` marks the piece that holds its end."""

    table: str
    key: str
    arrays: dict[str, np.ndarray]  # each has a leading row axis
    first: int = 0
    last: bool = True


@dataclass(frozen=True)
class Skipped:
    """Content that cannot be decoded."""

    hash: str
    reason: str


def row_key(content_hash: str, view: int) -> str:
    return f"{content_hash}/{view}"


def text_key(text: str) -> str:
    return hash_value(text)
