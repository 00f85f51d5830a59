"""Features of pictures and videos, with no workspace."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from framewake.api.live import encoded_arrays
from framewake.backbones.describe import describe, resolve_spec
from framewake.datasets.filenames import is_video_file
from framewake.errors import FramewakeError
from framewake.files import HashCache
from framewake.media.in_memory import PictureLike
from framewake.methods.training import backbone_loader
from framewake.params import ClipSettings, ExtractSettings
from framewake.params.dataset import DEFAULT_BACKBONE
from framewake.recipe import BackboneInfo, Clips, FeatureRequest, Recipe, Stills
from framewake.runtime.new_files import as_list, is_path

if TYPE_CHECKING:
    from framewake.backbones.base import Backbone


def encode(
    items: PictureLike | Iterable[PictureLike],
    backbone: str = DEFAULT_BACKBONE,
    size: int | None = None,
    *,
    crop: Literal["centre", "whole"] | None = None,
) -> np.ndarray:
    """The backbone's features, `(N, C)` float32, as a dataset with the same settings stores them.

    An item is a path, a file's bytes, a Pillow image or a uint8 array. The path of a video, or of a folder of frames,
    gives the mean of 8 evenly spaced frames. Raises FramewakeError where an item cannot be read.
    """
    if crop not in (None, "centre", "whole"):
        raise FramewakeError(f"There is no crop {crop!r}. Give 'centre' or 'whole'.")
    spec = resolve_spec(backbone, Path.cwd())
    info, load = _loaded(spec, size)
    vectors = [np.empty((0, info.channels), np.float32)]
    for are_videos, some in groupby(as_list(items), is_video):
        clips, stills = Clips(ClipSettings().frames, crop=crop or "focus"), Stills(crop=crop or "whole")
        need = FeatureRequest(Recipe(info, clips if are_videos else stills), "features")
        for found in encoded_arrays(load, need, list(some), ExtractSettings(), "Encoding"):
            vectors.append(found.mean(axis=1) if are_videos else found)
    return np.concatenate(vectors)


@lru_cache(maxsize=1)
def _loaded(spec: str, size: int | None) -> tuple[BackboneInfo, Callable[[], "Backbone"]]:
    """The last backbone stays loaded, so that a loop over items does not load it each time."""
    info = describe(spec, size, HashCache(), Path.cwd())
    return info, backbone_loader(spec, info)


def is_video(item: PictureLike) -> bool:
    return is_path(item) and (Path(item).is_dir() or is_video_file(Path(item)))
