"""Moved to the runtime."""

from framewake.runtime.heat_maps import heat_picture

__all__ = ["heat_picture"]
