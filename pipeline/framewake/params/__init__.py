"""Validated settings. Each default has its one home in these classes."""

from framewake.params.augment import AugmentSettings
from framewake.params.dataset import DatasetParams, Medium, SplitSettings, Task
from framewake.params.encoding import ClipSettings, ExtractSettings, VideoSettings
from framewake.params.file import Params, load_params, read_yaml
from framewake.params.seq import SeqSettings
from framewake.params.tsam import TsamSettings

__all__ = [
    "AugmentSettings",
    "ClipSettings",
    "DatasetParams",
    "ExtractSettings",
    "Medium",
    "Params",
    "SeqSettings",
    "SplitSettings",
    "Task",
    "TsamSettings",
    "VideoSettings",
    "load_params",
    "read_yaml",
]
