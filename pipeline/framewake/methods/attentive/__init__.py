"""A probe that attends to cached patch tokens."""
