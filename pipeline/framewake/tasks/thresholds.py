"""Moved to the runtime."""

from framewake.runtime.thresholds import threshold_at

__all__ = ["threshold_at"]
