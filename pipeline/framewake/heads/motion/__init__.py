"""Descriptors of what moves in a clip, and few-shot matching with them."""
