"""Few-shot actions from what moves, with no gradient."""
