"""The augmented sequences as pictures, to look at before encoding (SEQ Fig. 2)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from framewake.errors import UnreadableFileError
from framewake.extract.augment import augment as apply_step
from framewake.extract.crops import centre_crop
from framewake.extract.schedules import schedule
from framewake.files import hash_file
from framewake.media.pool import decode_all
from framewake.media.requests import ImageRequest
from framewake.params import AugmentSettings


def augmented_sheet(paths: Sequence[Path], augment: AugmentSettings, size: int, timeout: float) -> np.ndarray:
    """(images, schedules, steps, size, size, 3) uint8, by the code that feeds the backbone."""
    sheet = np.empty((len(paths), augment.schedules, augment.steps, size, size, 3), np.uint8)
    requests = [ImageRequest(path, short_side=size) for path in paths]
    for row, decoded in decode_all(requests, workers=1, timeout=timeout):
        if isinstance(decoded, UnreadableFileError):
            raise decoded
        image = centre_crop(decoded.pixels, (size, size)) / 255
        for index in range(augment.schedules):
            steps = schedule(augment, index, hash_file(paths[row]))
            sequence = torch.cat([apply_step(image, step) for step in steps])
            sheet[row, index] = (255 * sequence).round().byte().permute(0, 2, 3, 1).numpy()
    return sheet
