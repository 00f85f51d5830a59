"""Validated settings. Each default has its one home in these classes."""

from framewake.params.augment import AugmentSettings
from framewake.params.dataset import Crop, DatasetParams, Medium, SplitSettings, Task
from framewake.params.encoding import ClipSettings, ExtractSettings, VideoSettings
from framewake.params.episodes import EpisodeSettings
from framewake.params.file import Params, load_params, read_yaml

__all__ = [
    "AugmentSettings",
    "ClipSettings",
    "Crop",
    "DatasetParams",
    "EpisodeSettings",
    "ExtractSettings",
    "Medium",
    "Params",
    "SplitSettings",
    "Task",
    "VideoSettings",
    "load_params",
    "read_yaml",
]
