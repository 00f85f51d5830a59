"""Few-shot recognition of clips, on classes that training never saw."""
