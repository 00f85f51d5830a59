"""Small copies of the test masks beside the stores, so that stage 2 needs no media."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from framewake.files import replacing

STILL_SIDE, VIDEO_SIDE = 256, 128


@dataclass(frozen=True)
class MaskFolder:
    """`<hash of the mask>.npz`, with `bits` (frames, side, side / 8) and the pictures' `aspect`."""

    path: Path

    def file(self, content: str) -> Path:
        return self.path / f"{content}.npz"

    def has(self, content: str) -> bool:
        return is_zipfile(self.file(content))

    def write(self, content: str, mask: np.ndarray, aspect: float) -> None:
        with replacing(self.file(content)) as partial, open(partial, "wb") as file:
            np.savez_compressed(file, bits=np.packbits(mask, axis=-1), aspect=aspect)

    def read(self, content: str, frames: np.ndarray) -> tuple[np.ndarray, float]:
        with np.load(self.file(content)) as file:
            bits = file["bits"].take(frames, axis=0, mode="clip")
            return np.unpackbits(bits, axis=-1).astype(bool), float(file["aspect"])
