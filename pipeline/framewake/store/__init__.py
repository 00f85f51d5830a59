"""Feature stores and trained runs on disk. features/README.md specifies the format."""

from framewake.store.feature_set import Batch, FeatureSet
from framewake.store.jobs import Job, Rows, Skipped, row_key, text_key
from framewake.store.quantise import as_stored
from framewake.store.reader import FeatureStore
from framewake.store.writer import StoreWriter

__all__ = [
    "Batch",
    "FeatureSet",
    "FeatureStore",
    "Job",
    "Rows",
    "Skipped",
    "StoreWriter",
    "as_stored",
    "row_key",
    "text_key",
]
